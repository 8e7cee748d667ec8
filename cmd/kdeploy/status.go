package main

import (
	"slices"

	"github.com/spf13/cobra"

	"github.com/kdeploy/kdeploy/config"
	"github.com/kdeploy/kdeploy/stacks"
	"github.com/kdeploy/kdeploy/stacks/report"
)

func newStatus(c *cli) *cobra.Command {
	var opts stacks.Options
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Show the sources' readiness, drift, and the last run",
		Long: `Show when the deployment last ran, each chart's version, whether each source is
ready and if not why, and what differs from the config. Status writes nothing
and does not wait.`,
		Example: `  kdeploy status
  kdeploy status --detailed-exitcode    # 0: healthy, 2: not ready or drifted, 1: failure
  kdeploy status --json | jq -r '.sources[] | select(.status != "ready") | .name'`,
		Args:              noArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			configs, err := c.loadEach(cmd.Context(), config.Load)
			if err != nil {
				return err
			}
			reports, err := c.inspect(cmd.Context(), stacks.Status, configs, opts, c.out().Status)
			if err == nil && c.detailedExitCode && slices.ContainsFunc(reports, func(r *report.Report) bool { return !r.IsHealthy() }) {
				return exitFindings
			}
			return err
		},
	}
	c.selectionFlags(cmd, &opts)
	return cmd
}
