package main

import (
	"github.com/spf13/cobra"

	"github.com/kdeploy/kdeploy/config"
	"github.com/kdeploy/kdeploy/stacks"
)

func newRollback(c *cli) *cobra.Command {
	var opts stacks.Options
	var yes bool
	cmd := &cobra.Command{
		Use:   "rollback [N]",
		Short: "Go back to an earlier revision",
		Long: `Go back to revision N, or to the last good one before the present. Repeating the
command goes to the same revision. Rollback works from the state, and needs none
of that revision's files, repositories or variables. It has the plan and the
guards of up, runs the charts' rollback hooks, and is a new revision. It deletes
only what was made after revision N, and names what cannot go back.

CRDs and Pulumi projects stay as they are. The next up applies the config again.`,
		Example: `  kdeploy rollback
  kdeploy preview --revision 7 && kdeploy rollback 7
  kdeploy rollback --only argocd`,
		Args:              optionalArg("the number of a revision"),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, args []string) error {
			number, err := revisionIn(args)
			if err != nil {
				return err
			}
			cfg, err := c.load(cmd.Context(), config.LoadIdentity)
			if err != nil {
				return err
			}
			return c.runWithPrompt(cmd.Context(), atRevision(stacks.Rollback, number), cfg, opts, yes, goAhead(cfg))
		},
	}
	c.upFlags(cmd, &opts, &yes)
	return cmd
}
