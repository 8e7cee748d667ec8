package render

import (
	"context"
	"slices"

	"github.com/kdeploy/kdeploy/config"
	"github.com/kdeploy/kdeploy/internal/source/fetch"
)

// Fetch gets all the remote inputs of a source. It renders, decrypts and substitutes nothing, and reads no values.
func Fetch(ctx context.Context, env Env, src config.Source) (err error) {
	for _, location := range slices.Concat(src.Files, src.ValuesPaths()) {
		if fetch.IsHTTP(location) {
			if _, err := env.Fetcher.File(ctx, location, env.inputAuth(src, location)); err != nil {
				return err
			}
		}
	}
	switch src.Kind() {
	case config.ChartSource:
		// Values cannot change what is fetched: a dependency that they disable is fetched too.
		_, err = LoadChart(ctx, env, config.Source{Name: src.Name, Release: src.Release, Chart: src.Chart, Repo: src.Repo, Version: src.Version, Auth: src.Auth})
	case config.KustomizeSource:
		_, err = newKustomizeTree(env, src).root(ctx, src.Kustomize)
	}
	return err
}
