package main

import (
	"cmp"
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
Helm, helmfile, Flux or Terraform made them. If the config exists, the releases
that it lacks are added to it. Nothing in the cluster changes, and if one of the
other files exists, nothing is written.

Helm does not record where a chart came from, so it is looked for in Helm's
repository list. Passwords and keys become secret expressions. Each chart is then
rendered and compared with what Helm has deployed. A difference, such as a
post-renderer's, becomes a transform where that is safe, and is listed.`,
		Example: `  kdeploy import helm
  kdeploy import helm -n cache redis --chart redis=oci://registry.example.com/charts/redis`,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, releases []string) error {
			if len(c.configs) > 1 {
				return errors.New("import writes one config; name one file with -c")
			}
			if len(c.environments) > 1 {
				return errors.New("import reads one cluster; name one environment with -e")
			}
			what.Environment, what.Vars = cmp.Or(c.environments...), c.vars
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
	return c.printResult(struct {
		*stacks.Imported
		Warnings []string `json:"warnings"`
	}{result, warnings}, describeImport(result))
}

func describeImport(result *stacks.Imported) string {
	if len(result.Files) == 0 {
		return "The config has these releases already. Nothing was written."
	}
	text := "Wrote " + strings.Join(result.Files, ", ") + ".\n"
	for i, v := range result.Variables {
		if i == 0 || v.Command != result.Variables[i-1].Command {
			text += "\nSet these variables to the values that `" + v.Command + "` prints:\n"
		}
		text += fmt.Sprintf("  %s  (%s)\n", v.Name, strings.TrimSpace(v.Object+" "+v.Path))
	}
	var carried, others string
	for _, d := range result.Differences {
		line := fmt.Sprintf("  %s: %s %s\n", d.Source, d.Object, cmp.Or(d.Path, "(the whole object)"))
		if d.CarriedOver {
			carried += line
		} else {
			others += line
		}
	}
	if carried != "" {
		text += "\nWhat Helm has deployed differs from what the chart prints. The config carries over:\n" + carried
	}
	if others != "" {
		text += "\nThese differences from Helm's manifest are not carried over, and go when the chart is next rendered:\n" + others
	}
	if len(result.Gaps) > 0 {
		text += "\nFill in where the chart is, for: " + strings.Join(result.Gaps, ", ") + ".\n"
	}
	return text + "\nNext: kdeploy preview --adopt"
}

// orEmpty makes a list that JSON writes as [] and not as null.
func orEmpty[T any](list []T) []T { return append([]T{}, list...) }
