package main

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kdeploy/kdeploy/stacks"
)

func newImport(c *cli) *cobra.Command {
	var what stacks.HelmImport
	var charts []string
	helm := &cobra.Command{
		Use:   "helm [RELEASE...]",
		Short: "Write a config for the cluster's Helm releases",
		Long: `Write cluster.yaml and values files for the Helm releases in the cluster, whether
Helm, helmfile, Flux or Terraform made them. It changes nothing in the cluster,
and if one of the files exists it writes nothing.

Helm does not record where a chart came from, so it is looked for in Helm's
repository list. Values that end up in a Secret become secret expressions.`,
		Example: `  kdeploy import helm
  kdeploy import helm -n cache redis --chart redis=oci://registry.example.com/charts/redis`,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, releases []string) error {
			if len(c.configs) > 1 {
				return errors.New("import writes one config; name one file with -c")
			}
			what.Config, what.Context, what.Releases, what.Charts = c.configs[0], c.context, releases, map[string]string{}
			for _, pair := range charts {
				release, ref, _ := strings.Cut(pair, "=")
				if what.Charts[release] = ref; release == "" || ref == "" {
					return usageError(cmd, errors.New("--chart takes RELEASE=REF"))
				}
			}
			return c.importHelm(cmd.Context(), what)
		},
	}
	helm.Flags().StringVarP(&what.Namespace, "namespace", "n", "", "import only the releases of this `NAMESPACE`")
	helm.Flags().StringArrayVar(&charts, "chart", nil, "say where a chart is, as `RELEASE=REF`: a path, a URL or REPO/CHART; repeats")
	cmd := &cobra.Command{
		Use:     "import",
		Short:   "Write a config for what another tool has deployed",
		Long:    "Write a config for what another tool has deployed.",
		Example: "  kdeploy import helm",
		RunE: func(cmd *cobra.Command, _ []string) error {
			return usageError(cmd, errors.New("say what to import: kdeploy import helm"))
		},
	}
	cmd.AddCommand(helm)
	return cmd
}

func (c *cli) importHelm(ctx context.Context, what stacks.HelmImport) error {
	var result *stacks.Imported
	warnings, err := c.withProgress(ctx, stacks.Options{}, func(opts stacks.Options) (err error) {
		result, err = stacks.ImportHelm(ctx, what, opts)
		return err
	})
	if err != nil {
		return err
	}
	text := "Wrote " + strings.Join(result.Files, ", ") + ".\n"
	if len(result.Variables) > 0 {
		text += "\nSet these variables. `helm get values` has each value:\n"
	}
	for _, v := range result.Variables {
		text += fmt.Sprintf("  %s  (%s of %s in %s)\n", v.Name, v.Path, v.Release, v.Namespace)
	}
	if len(result.Gaps) > 0 {
		text += "\nFill in where the chart is, for: " + strings.Join(result.Gaps, ", ") + ".\n"
	}
	return c.printResult(struct {
		*stacks.Imported
		Warnings []string `json:"warnings"`
	}{result, warnings}, text+"\nNext: kdeploy preview --adopt")
}

// orEmpty makes a list that JSON writes as [] and not as null.
func orEmpty[T any](list []T) []T { return append([]T{}, list...) }
