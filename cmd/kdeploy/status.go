package main

import (
	"github.com/spf13/cobra"

	"github.com/kdeploy/kdeploy/config"
	"github.com/kdeploy/kdeploy/stacks"
)

func newStatus(c *cli) *cobra.Command {
	var opts stacks.Options
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Show the sources' readiness, drift, and the last run",
		Long: `Show when the deployment last ran, whether each source is ready, and what
differs from the config. Status writes nothing and does not wait.`,
		Example: `  kdeploy status
  kdeploy status --json | jq -r '.sources[] | select(.status != "ready") | .name'`,
		Args:              noArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			cfg, err := c.load(cmd.Context(), config.Load)
			if err != nil {
				return err
			}
			return c.printReport(c.runOperation(cmd.Context(), stacks.Status, cfg, opts), c.out().Status)
		},
	}
	c.onlyFlag(cmd, &opts.Only)
	return cmd
}
