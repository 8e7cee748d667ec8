package render

import (
	"context"
	"slices"

	"github.com/kdeploy/kdeploy/config"
	"github.com/kdeploy/kdeploy/internal/source/fetch"
)

// Fetch gets all the remote inputs of a source. It renders nothing, and reads no values. It decrypts only
// what can name a further input: a kustomization file, or the config of a generator.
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
		tree := newKustomizeTree(env, src)
		tree.onlyFetches = true
		_, err = tree.load(ctx)
	}
	return err
}

// fetchValues gets a chart's values files, which may be URLs or in a submodule. A missing one may be in the chart.
func (t *kustomizeTree) fetchValues(ctx context.Context, at folder, spec helmChart) error {
	for _, location := range slices.Concat([]string{spec.ValuesFile}, spec.AdditionalValuesFiles) {
		if location == "" {
			continue
		}
		if _, _, err := t.read(ctx, at, location); err != nil && !isMissing(err) {
			return err
		}
	}
	return nil
}
