package stacks

import (
	"cmp"
	"context"
	"maps"
	"path/filepath"
	"slices"

	"github.com/kdeploy/kdeploy/internal/kube"
	"github.com/kdeploy/kdeploy/internal/upkeep/helmimport"
	"github.com/kdeploy/kdeploy/internal/upkeep/starter"
)

// Init writes a starter config to path, with a manifest and the config's JSON Schema beside it, and returns the files.
// If one of them exists, it writes nothing.
func Init(path string) ([]string, error) { return starter.Write(path) }

// HelmImport says which Helm releases to import, and where to.
type HelmImport struct {
	// Config is the file to write. The default is cluster.yaml.
	Config string
	// Context is the kubeconfig's. The default is the current one.
	Context string
	// Namespace and Releases narrow the import. The default is every release.
	Namespace string
	Releases  []string
	// Charts give a chart's path, URL or REPO/CHART, by the name of its release. Others are looked for in Helm's repositories.
	Charts map[string]string
}

// Imported is what ImportHelm has written, and what is left for the user to supply.
type Imported struct {
	Files []string `json:"files"`
	// Variables are the environment variables that the config reads in place of secret values.
	Variables []ImportedVariable `json:"variables"`
	// Gaps are the sources whose chart was not found.
	Gaps []string `json:"gaps"`
}

// ImportedVariable stands for one of a release's values.
type ImportedVariable struct {
	Name      string `json:"name"`
	Release   string `json:"release"`
	Namespace string `json:"namespace"`
	// Path is the value's in helm get values.
	Path string `json:"path"`
}

// ImportHelm writes a config and values files for the cluster's Helm releases. It changes nothing in the cluster, and
// if one of the files exists it writes nothing.
func ImportHelm(ctx context.Context, what HelmImport, opts Options) (*Imported, error) {
	path := cmp.Or(what.Config, "cluster.yaml")
	dir := filepath.Dir(path)
	name, err := starter.DeploymentName(dir)
	if err != nil {
		return nil, err
	}
	client, err := kube.Connect(ctx, kube.Options{Kubeconfig: opts.Kubeconfig, Context: what.Context, Parallel: opts.Parallel})
	if err != nil {
		return nil, err
	}
	result, err := helmimport.Import(ctx, client, helmimport.Options{
		Deployment: name, Dir: dir, Namespace: what.Namespace, Releases: what.Releases, Charts: what.Charts, Offline: opts.Offline,
	})
	if err != nil {
		return nil, err
	}
	files := []starter.File{{Path: path, Content: result.Config}}
	for _, name := range slices.Sorted(maps.Keys(result.Values)) {
		files = append(files, starter.File{Path: filepath.Join(dir, name), Content: result.Values[name]})
	}
	imported := &Imported{Variables: []ImportedVariable{}, Gaps: append([]string{}, result.Gaps...)}
	if imported.Files, err = starter.CreateAll(files); err != nil {
		return nil, err
	}
	for _, variable := range result.Variables {
		imported.Variables = append(imported.Variables, ImportedVariable(variable))
	}
	opts.warn(result.Warnings)
	return imported, nil
}
