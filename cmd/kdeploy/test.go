package main

import (
	"github.com/spf13/cobra"

	"github.com/kdeploy/kdeploy/config"
	"github.com/kdeploy/kdeploy/stacks"
)

func newTest(c *cli) *cobra.Command {
	var opts stacks.Options
	cmd := &cobra.Command{
		Use:   "test",
		Short: "Run the charts' tests, and show their logs",
		Long: `Run the test hooks of the charts as they are deployed, as helm test does, and
show their logs. The config's transforms apply to them. Test takes the lock,
changes none of the deployment's objects, and exits with 1 if a test fails.`,
		Example: `  kdeploy test
  kdeploy test --only argocd
  kdeploy up --test --rollback-on-failure    # undo a change whose tests fail`,
		Args:              noArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			configs, err := c.loadEach(cmd.Context(), config.Load)
			if err == nil {
				_, err = c.inspect(cmd.Context(), stacks.Test, configs, opts, c.out().Tests)
			}
			return err
		},
	}
	c.selectionFlags(cmd, &opts)
	return cmd
}
