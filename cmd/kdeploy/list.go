package main

import (
	"github.com/spf13/cobra"

	"github.com/kdeploy/kdeploy/config"
	"github.com/kdeploy/kdeploy/stacks"
)

func newList(c *cli) *cobra.Command {
	return &cobra.Command{
		Use:   "list",
		Short: "List the deployments in a cluster or a backend",
		Long: `List the deployments that have their state or their objects in the cluster, or
with --backend those in that backend. List reads no config, and writes nothing.`,
		Example: `  kdeploy list
  kdeploy list --context prod
  kdeploy list --backend s3://platform-state --json`,
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			place := &config.Config{Cluster: config.Cluster{Context: c.context}, State: config.State{Backend: c.backend}}
			return c.printReport(c.runOperation(cmd.Context(), stacks.List, place, stacks.Options{}), c.out().Deployments)
		},
	}
}
