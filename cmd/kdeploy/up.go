package main

import (
	"github.com/spf13/cobra"

	"github.com/kdeploy/kdeploy/config"
	"github.com/kdeploy/kdeploy/stacks"
)

func newUp(c *cli) *cobra.Command {
	var opts stacks.Options
	var yes bool
	cmd := &cobra.Command{
		Use:   "up",
		Short: "Make the cluster match the config",
		Long: `Make the cluster match the config:

  1. Render and validate every source.
  2. Ask the API server what would change, and print that plan.
  3. Apply the CRDs, then each source once the sources that it needs are ready.
  4. Wait for readiness, and for workloads without a probe to keep running.
  5. With --test, run the charts' tests.
  6. Delete what has left the config.

Changes made by hand are repaired. On a terminal, up asks before it deletes or
replaces something. Off a terminal it never asks. Several environments are taken
in the order given, up to the first that fails.`,
		Example: `  kdeploy up
  kdeploy up -c cluster.yaml -c prod.yaml --context prod
  kdeploy up --only argocd --var domain=example.org
  kdeploy up -l tier=app --skip 'tenant-*'
  kdeploy up -e staging -e prod --rollback-on-failure
  kdeploy up --test --rollback-on-failure
  kdeploy up --plan plan.json
  kdeploy up --adopt    # take over what Helm or kubectl installed`,
		Args:              noArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			configs, err := c.loadEach(cmd.Context(), config.Load)
			if err != nil {
				return err
			}
			if len(configs) > 1 {
				return c.deployEach(cmd.Context(), configs, opts, yes)
			}
			return c.runWithPrompt(cmd.Context(), stacks.Up, configs[0], opts, yes, goAhead(configs[0]))
		},
	}
	c.upFlags(cmd, &opts, &yes)
	cmd.Flags().BoolVar(&opts.Test, "test", false, "run the charts' tests once all is ready; a failure fails the run")
	return cmd
}
