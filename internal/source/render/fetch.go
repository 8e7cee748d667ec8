package render

import (
	"context"
	"path/filepath"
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
		_, err = OutlineOf(ctx, env, src)
	}
	return err
}

// Outline is what a kustomization shows without being built.
type Outline struct {
	// Releases are those of its helmCharts, as namespace/name.
	Releases []string
	// Folders are its own and those of its bases and components.
	Folders []string
}

// OutlineOf reads as much of a kustomization as Fetch does.
func OutlineOf(ctx context.Context, env Env, src config.Source) (outline Outline, _ error) {
	tree := newKustomizeTree(env, src)
	tree.onlyFetches = true
	k, err := tree.load(ctx)
	if err != nil {
		return outline, err
	}
	for _, c := range k.charts {
		outline.Releases = append(outline.Releases, c.release)
	}
	for file := range tree.files {
		if isKustomization(file) {
			outline.Folders = append(outline.Folders, filepath.Dir(file))
		}
	}
	return outline, nil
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
