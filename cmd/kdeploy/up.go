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
  4. Wait for readiness.
  5. Delete what has left the config.

Changes made by hand are repaired. On a terminal, up asks before it deletes or
replaces something. Off a terminal it never asks.`,
		Example: `  kdeploy up
  kdeploy up -c cluster.yaml -c prod.yaml --context prod
  kdeploy up --only argocd --var domain=example.org
  kdeploy up --adopt    # take over what Helm or kubectl installed`,
		Args:              noArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			cfg, err := c.load(cmd.Context(), config.Load)
			if err != nil {
				return err
			}
			return c.runWithPrompt(cmd.Context(), stacks.Up, cfg, opts, yes, "This deletes or replaces objects of "+cfg.Name+". Go ahead?")
		},
	}
	c.onlyFlag(cmd, &opts.Only)
	consentFlags(cmd, &opts)
	cmd.Flags().BoolVarP(&yes, "yes", "y", false, "do not ask before deleting or replacing")
	return cmd
}
