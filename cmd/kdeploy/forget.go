package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/kdeploy/kdeploy/config"
	"github.com/kdeploy/kdeploy/stacks"
	"github.com/kdeploy/kdeploy/stacks/report"
)

func newForget(c *cli) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "forget SOURCE",
		Short: "Stop managing a source, and delete nothing",
		Long: `Take a source out of the deployment's state and leave its objects in the
cluster, for example to hand them to another tool. A Pulumi project's stack stays
as it is. Remove the source from the
config as well, before the next up.`,
		Example: `  kdeploy forget argocd`,
		Args:    oneArg("the name of a source"),
		ValidArgsFunction: func(cmd *cobra.Command, args []string, prefix string) ([]string, cobra.ShellCompDirective) {
			if len(args) > 0 {
				return nil, cobra.ShellCompDirectiveNoFileComp
			}
			return c.completeSources(cmd, args, prefix)
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			cfg, err := c.load(cmd.Context(), config.LoadIdentity)
			if err != nil {
				return err
			}
			forget := func(ctx context.Context, cfg *config.Config, opts stacks.Options) (*report.Report, error) {
				return stacks.Forget(ctx, cfg, args[0], opts)
			}
			return c.printReport(c.runOperation(cmd.Context(), forget, cfg, stacks.Options{}), func(r *report.Report) error {
				if len(r.Errors) > 0 {
					return nil
				}
				return c.out().Headed(r, "Forgot "+args[0]+". Its objects stay in the cluster; keep the source out of the config from now on.")
			})
		},
	}
	noopYesFlag(cmd)
	return cmd
}
