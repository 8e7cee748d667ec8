package helmimport

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kdeploy/kdeploy/internal/release/helmstore"
	"github.com/kdeploy/kdeploy/internal/source/fetch"
)

// chartLocation holds a source's chart, repo and version.
type chartLocation struct {
	chart, repo, version string
	// absolute is set for a local chart, whose path in chart starts at the config.
	absolute  string
	isUnknown bool
}

func (im *importer) locateChart(ctx context.Context, r *helmstore.Release) (chartLocation, error) {
	at := chartLocation{chart: r.Chart.Name(), version: r.Chart.Metadata.Version}
	switch ref := im.opts.Charts[r.Name]; {
	case fetch.IsOCI(ref):
		at.chart = ref
		if strings.ContainsAny(ref[strings.LastIndex(ref, "/"):], ":@") {
			at.version = ""
		}
	case fetch.IsHTTP(ref) && strings.Contains(ref, ".tgz"):
		at.chart, at.version = ref, ""
	case fetch.IsHTTP(ref):
		at.repo = ref
	case ref == "":
		at.repo, at.version = im.findRepo(ctx, r)
		at.isUnknown = at.repo == ""
	default:
		if _, err := os.Stat(ref); err == nil {
			return localChart(ref, im.target.dir())
		}
		alias, name, _ := strings.Cut(ref, "/")
		if at.chart, at.repo = name, im.repos.URL(alias); at.repo == "" || name == "" {
			return at, errors.New("its --chart is no folder or file, no URL, and not REPO/CHART of a repository that Helm knows")
		}
	}
	return at, nil
}

func (im *importer) findRepo(ctx context.Context, r *helmstore.Release) (repo, version string) {
	// Flux adds a digest to the version.
	plain, _, _ := strings.Cut(r.Chart.Metadata.Version, "+")
	for _, version := range slices.Compact([]string{r.Chart.Metadata.Version, plain}) {
		urls, err := im.repos.WithChart(ctx, r.Chart.Name(), version)
		if len(urls) > 1 {
			im.warn(r, "its chart is also in %s; check that repo is the right one", strings.Join(urls[1:], ", "))
		}
		if len(urls) > 0 {
			return urls[0], version
		}
		if err != nil && version == plain {
			im.warn(r, "%v", err)
		}
	}
	return "", r.Chart.Metadata.Version
}

func localChart(path, configDir string) (chartLocation, error) {
	dir, dirErr := filepath.Abs(configDir)
	absolute, pathErr := filepath.Abs(path)
	at := chartLocation{absolute: absolute}
	switch relative, err := filepath.Rel(dir, absolute); {
	case err != nil || filepath.IsAbs(path) && !filepath.IsLocal(relative):
		at.chart = absolute
	case filepath.IsLocal(relative):
		at.chart = "./" + relative
	default:
		at.chart = relative
	}
	return at, errors.Join(dirErr, pathErr)
}
