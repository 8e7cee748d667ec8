package testserver

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	chart "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"
	"sigs.k8s.io/yaml"
)

// ChartRepo is a Helm repository at its URL.
type ChartRepo struct {
	*Files
	entries map[string][]indexEntry
}

type indexEntry struct {
	*chart.Metadata
	URLs   []string `json:"urls"`
	Digest string   `json:"digest"`
}

// NewChartRepo starts an empty repository.
func NewChartRepo(t testing.TB, login Login) *ChartRepo {
	return &ChartRepo{NewFiles(t, t.TempDir(), login), map[string][]indexEntry{}}
}

// PushChart adds the chart in a folder, or replaces that version of it.
func (r *ChartRepo) PushChart(t testing.TB, dir string) {
	t.Helper()
	metadata, archive := PackageChart(t, dir)
	file := fmt.Sprintf("%s-%s.tgz", metadata.Name, metadata.Version)
	entries := []indexEntry{{metadata, []string{file}, fmt.Sprintf("%x", sha256.Sum256(archive))}}
	for _, other := range r.entries[metadata.Name] {
		if other.Version != metadata.Version {
			entries = append(entries, other)
		}
	}
	r.entries[metadata.Name] = entries
	index, err := yaml.Marshal(map[string]any{"apiVersion": "v1", "entries": r.entries})
	must(t, err)
	WriteFiles(t, r.Dir, map[string]string{file: string(archive), "index.yaml": string(index)})
}

// PackageChart returns the chart in a folder as an archive.
func PackageChart(t testing.TB, dir string) (*chart.Metadata, []byte) {
	t.Helper()
	loaded, err := loader.LoadDir(dir)
	must(t, err)
	path, err := chartutil.Save(loaded, t.TempDir())
	must(t, err)
	archive, err := os.ReadFile(filepath.Clean(path))
	must(t, err)
	return loaded.Metadata, archive
}
