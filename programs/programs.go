// Package programs holds the inline Pulumi programs that kdeploy's stacks run.
// Source and CRDShard are the ones that kdeploy uses. ConfigFile, Directory and Chart register files
// as they are, and do not wait for readiness. NewDeployment is for your own Pulumi program.
package programs

import (
	helm "github.com/pulumi/pulumi-kubernetes/sdk/v4/go/kubernetes/helm/v4"
	kustomize "github.com/pulumi/pulumi-kubernetes/sdk/v4/go/kubernetes/kustomize/v2"
	yaml "github.com/pulumi/pulumi-kubernetes/sdk/v4/go/kubernetes/yaml/v2"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
)

// ConfigFile registers the objects in a YAML file under one ConfigFile.
func ConfigFile(name, file string) pulumi.RunFunc {
	return func(ctx *pulumi.Context) error {
		_, err := yaml.NewConfigFile(ctx, name, &yaml.ConfigFileArgs{File: pulumi.String(file), SkipAwait: pulumi.Bool(true)})
		return err
	}
}

// Directory registers the objects of a kustomization under one Directory.
func Directory(name, dir string) pulumi.RunFunc {
	return func(ctx *pulumi.Context) error {
		_, err := kustomize.NewDirectory(ctx, name, &kustomize.DirectoryArgs{Directory: pulumi.String(dir), SkipAwait: pulumi.Bool(true)})
		return err
	}
}

// Chart registers the objects of the chart in a folder under one Chart.
func Chart(name, dir string) pulumi.RunFunc {
	return func(ctx *pulumi.Context) error {
		// A source's name can be longer than Helm allows a release's.
		_, err := helm.NewChart(ctx, name, &helm.ChartArgs{Chart: pulumi.String(dir), Name: pulumi.String("kdeploy"), SkipAwait: pulumi.Bool(true)})
		return err
	}
}
