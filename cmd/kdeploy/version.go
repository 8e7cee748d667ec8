package main

import (
	"cmp"
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"
)

type versions struct {
	Kdeploy  string `json:"kdeploy"`
	Pulumi   string `json:"pulumi"`
	Provider string `json:"provider"`
	Helm     string `json:"helm"`
	Go       string `json:"go"`
}

func newVersion(c *cli) *cobra.Command {
	return &cobra.Command{
		Use:   "version",
		Short: "Print the versions of kdeploy and of what it embeds",
		Long:  "Print the versions of kdeploy, and of the Pulumi engine, the Kubernetes provider\nand the Helm library in it.",
		Example: `  kdeploy version
  kdeploy version --json | jq -r .kdeploy`,
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(*cobra.Command, []string) error {
			v := buildVersions()
			return c.printResult(v, fmt.Sprintf("kdeploy %s\nPulumi %s\nKubernetes provider %s\nHelm %s\nGo %s",
				v.Kdeploy, v.Pulumi, v.Provider, v.Helm, v.Go))
		},
	}
}

func buildVersions() versions {
	var own string
	modules := map[string]string{}
	if info, ok := debug.ReadBuildInfo(); ok {
		own = info.Main.Version
		for _, module := range info.Deps {
			modules[module.Path] = module.Version
		}
	}
	const unknown = "unknown"
	return versions{
		Kdeploy:  cmp.Or(version, own, unknown),
		Pulumi:   cmp.Or(modules["github.com/pulumi/pulumi/pkg/v3"], unknown),
		Provider: cmp.Or(modules["github.com/pulumi/pulumi-kubernetes/provider/v4"], unknown),
		Helm:     cmp.Or(modules["helm.sh/helm/v4"], unknown),
		Go:       runtime.Version(),
	}
}
