package main

import (
	"context"
	"fmt"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/kdeploy/kdeploy/config"
	"github.com/kdeploy/kdeploy/stacks"
	"github.com/kdeploy/kdeploy/stacks/report"
)

func newHistory(c *cli) *cobra.Command {
	return &cobra.Command{
		Use:   "history [N]",
		Short: "List the revisions, or show what one changed",
		Long: `List the runs that changed the deployment or failed: when, by whom, and from
which commit and files. With a number it shows that revision's changes, with
secrets masked. state.history says how many are kept.`,
		Example: `  kdeploy history
  kdeploy history 7`,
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
			view := c.out().History
			if number != 0 {
				view = c.out().Revision
			}
			return c.printReport(c.runOperation(cmd.Context(), atRevision(stacks.History, number), cfg, stacks.Options{}), view)
		},
	}
}

// revisionIn returns 0 without an argument.
func revisionIn(args []string) (int, error) {
	if len(args) == 0 {
		return 0, nil
	}
	number, err := strconv.Atoi(args[0])
	if err != nil || number < 1 {
		return 0, fmt.Errorf("%q is not the number of a revision; kdeploy history lists them", args[0])
	}
	return number, nil
}

func atRevision(op func(context.Context, *config.Config, int, stacks.Options) (*report.Report, error), number int) stacks.Operation {
	return func(ctx context.Context, cfg *config.Config, opts stacks.Options) (*report.Report, error) {
		return op(ctx, cfg, number, opts)
	}
}
