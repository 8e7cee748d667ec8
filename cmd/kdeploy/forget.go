package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kdeploy/kdeploy/config"
	"github.com/kdeploy/kdeploy/stacks"
	"github.com/kdeploy/kdeploy/stacks/report"
)

func newForget(c *cli) *cobra.Command {
	var all bool
	var to string
	cmd := &cobra.Command{
		Use:   "forget SOURCE...",
		Short: "Stop managing sources, and delete nothing",
		Long: `Take sources out of the deployment's state and leave their objects in the
cluster, without kdeploy's label and field manager, so that another tool can take
them over. A Pulumi project's stack stays as it is. Afterwards remove the sources
from the config, before the next up.

With --to helm each chart also gets Helm's release record, so that Helm or Flux
upgrades it. The config must still have the chart, as it is deployed.`,
		Example: `  kdeploy forget argocd
  kdeploy forget ingress monitoring --to helm
  kdeploy forget --all`,
		Args: func(cmd *cobra.Command, args []string) error {
			switch {
			case all == (len(args) > 0):
				return usageError(cmd, errors.New("forget takes either the names of sources or --all"))
			case cmd.Flags().Changed("to") && to != string(config.HandOverToHelm):
				return usageError(cmd, fmt.Errorf("--to takes only helm, and not %q; for any other tool, leave it out", to))
			}
			return nil
		},
		ValidArgsFunction: func(cmd *cobra.Command, args []string, prefix string) ([]string, cobra.ShellCompDirective) {
			names, directive := c.completeSources(cmd, args, prefix)
			return slices.DeleteFunc(names, func(name string) bool { return all || slices.Contains(args, name) }), directive
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			what, load := stacks.Forgetting{Sources: args, All: all, ToHelm: to != ""}, config.LoadIdentity
			if what.ToHelm {
				load = config.Load
			}
			cfg, err := c.load(cmd.Context(), load)
			if err != nil {
				return err
			}
			forget := func(ctx context.Context, cfg *config.Config, opts stacks.Options) (*report.Report, error) {
				return stacks.ForgetSources(ctx, cfg, what, opts)
			}
			return c.printReport(c.runOperation(cmd.Context(), forget, cfg, stacks.Options{}), func(r *report.Report) error {
				if len(r.Errors) > 0 {
					return nil
				}
				return c.out().Headed(r, describeForgotten(r.Sources))
			})
		},
	}
	cmd.Flags().BoolVar(&all, "all", false, "forget every source, and remove the deployment's state")
	cmd.Flags().StringVar(&to, "to", "", "with `helm`, also write Helm's record of each chart")
	_ = cmd.RegisterFlagCompletionFunc("to", cobra.FixedCompletions([]string{string(config.HandOverToHelm)}, cobra.ShellCompDirectiveNoFileComp)) // the flag exists
	noopYesFlag(cmd)
	return cmd
}

func describeForgotten(sources []report.Source) string {
	var names []string
	for _, source := range sources {
		if source.Handover.To != "" {
			source.Name += " (now a Helm release)"
		}
		names = append(names, source.Name)
	}
	switch len(names) {
	case 0:
		return "Forgot the deployment. Its objects stay in the cluster."
	case 1:
		return "Forgot " + names[0] + ". Its objects stay in the cluster; keep the source out of the config from now on."
	default:
		return "Forgot " + strings.Join(names, ", ") + ". Their objects stay in the cluster; keep the sources out of the config from now on."
	}
}
