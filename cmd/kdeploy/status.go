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
			configs, err := c.loadEach(cmd.Context(), config.Load)
			if err == nil {
				_, err = c.inspect(cmd.Context(), stacks.Status, configs, opts, c.out().Status)
			}
			return err
		},
	}
	c.onlyFlag(cmd, &opts.Only)
	return cmd
}
