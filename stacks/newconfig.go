package stacks

import (
	"cmp"
	"context"

	"github.com/kdeploy/kdeploy/config"
	"github.com/kdeploy/kdeploy/internal/kube"
	"github.com/kdeploy/kdeploy/internal/upkeep/helmimport"
	"github.com/kdeploy/kdeploy/internal/upkeep/starter"
)

// Init writes a starter config to path, with a manifest and the config's JSON Schema beside it, and returns the files.
// If one of them exists, it writes nothing.
func Init(path string) ([]string, error) { return starter.Write(path) }

// HelmImport says which Helm releases to import, and where to.
type HelmImport struct {
	// Config is the file to write, or to add to. The default is cluster.yaml.
	Config string
	// Environment and Vars serve to read an existing config, as in config.LoadOptions. The sources go into the environment's last file.
	Environment string
	Vars        map[string]string
	// Context is the kubeconfig's. The default is the existing config's, or else the current one.
	Context string
	// Namespace and Releases narrow the import. The default is every release.
	Namespace string
	Releases  []string
	// Charts give a chart's path, URL or REPO/CHART, by the name of its release. Others are looked for in Helm's repositories.
	Charts map[string]string
}

// Imported is what ImportHelm has written, and what is left for the user to supply.
type Imported struct {
	// Files is empty if the config had all the releases already.
	Files []string `json:"files"`
	// Variables are the environment variables that the config reads in place of secret values.
	Variables []ImportedVariable `json:"variables"`
	// Gaps are the sources whose chart was not found.
	Gaps []string `json:"gaps"`
	// Differences are those between what the charts print and what Helm has deployed.
	Differences []ImportedDifference `json:"differences"`
}

// ImportedVariable stands for one of a release's values, or for a field of its manifest.
type ImportedVariable struct {
	Name      string `json:"name"`
	Release   string `json:"release"`
	Namespace string `json:"namespace"`
	// Command is the Helm command that prints the value.
	Command string `json:"command"`
	// Object is set for a field of the manifest.
	Object string `json:"object,omitempty"`
	// Path is the value's among the release's values, or in the object.
	Path string `json:"path"`
}

// ImportedDifference is a field or an object that Helm has deployed otherwise than the chart prints it, as after a post-renderer.
type ImportedDifference struct {
	Source string `json:"source"`
	Object string `json:"object"`
	// Path is empty if only one of the two has the object.
	Path string `json:"path,omitempty"`
	// CarriedOver says that the config gives what Helm has.
	CarriedOver bool `json:"carriedOver"`
}

// ImportHelm writes a config and values files for the cluster's Helm releases, or adds those that an existing config lacks.
// It changes nothing in the cluster. If it fails, as when one of the other files exists, it has changed no file.
func ImportHelm(ctx context.Context, what HelmImport, opts Options) (*Imported, error) {
	target, err := helmimport.OpenTarget(ctx, cmp.Or(what.Config, "cluster.yaml"), config.LoadOptions{Environment: what.Environment, Vars: what.Vars})
	if err != nil {
		return nil, err
	}
	client, err := target.Connect(ctx, kube.Options{Kubeconfig: opts.Kubeconfig, Context: what.Context, Parallel: opts.Parallel})
	if err != nil {
		return nil, err
	}
	result, err := helmimport.Import(ctx, client, target, helmimport.Options{
		Namespace: what.Namespace, Releases: what.Releases, Charts: what.Charts, Offline: opts.Offline,
	})
	if err != nil {
		return nil, err
	}
	imported := &Imported{
		Files: append([]string{}, result.Files...), Variables: []ImportedVariable{}, Gaps: append([]string{}, result.Gaps...), Differences: []ImportedDifference{},
	}
	for _, variable := range result.Variables {
		imported.Variables = append(imported.Variables, ImportedVariable(variable))
	}
	for _, difference := range result.Differences {
		imported.Differences = append(imported.Differences, ImportedDifference(difference))
	}
	opts.warn(result.Warnings)
	return imported, nil
}
