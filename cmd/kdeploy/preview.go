package main

import (
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"github.com/kdeploy/kdeploy/config"
	"github.com/kdeploy/kdeploy/stacks"
	"github.com/kdeploy/kdeploy/stacks/report"
)

func newPreview(c *cli) *cobra.Command {
	var opts stacks.Options
	var revision string
	cmd := &cobra.Command{
		Use:   "preview",
		Short: "Show what up would do, field by field",
		Long: `Show what up would do with the same flags, field by field. The API server
checks each change in a dry run; one that it cannot check yet is marked "not
verified". Preview takes no lock and writes nothing.

A table by source comes first, then what happens to running pods, then the
details. A change that repeats is said once. Long values, large CRD schemas and
hundreds of new objects are summarised, and fields that a transform hides are
counted. -v shows them all, and the manifest of each new object.`,
		Example: `  kdeploy preview
  kdeploy preview --only argocd -v
  kdeploy preview --detailed-exitcode    # 0: no changes, 2: changes, 1: failure
  kdeploy preview --markdown --out plan.json > comment.md
  kdeploy preview -e '*'`,
		Args:              noArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := c.chooseFormat(cmd); err != nil {
				return err
			}
			op, load := stacks.Operation(stacks.Preview), loader(config.Load)
			if cmd.Flags().Changed("revision") {
				number, err := revisionIn([]string{revision})
				if err != nil {
					return err
				}
				op, load = atRevision(stacks.PreviewRollback, number), config.LoadIdentity
			}
			configs, err := c.loadEach(cmd.Context(), load)
			if err != nil {
				return err
			}
			reports, err := c.inspect(cmd.Context(), op, configs, opts, c.out().Plan)
			if err != nil {
				return err
			}
			return c.exitCodeOf(reports)
		},
	}
	c.planFlags(cmd, &opts)
	noopYesFlag(cmd)
	cmd.Flags().BoolVar(&opts.Test, "test", false, "list the tests that up --test would run")
	c.markdownFlag(cmd)
	cmd.Flags().Var((*fileName)(&opts.SavePlan), "out", "save the plan as `FILE`, for up --plan")
	cmd.Flags().StringVar(&revision, "revision", "", "show what a rollback to revision `N` would do")
	return cmd
}

func (c *cli) markdownFlag(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&c.markdown, "markdown", false, "print a report that fits a pull-request comment")
}

func (c *cli) chooseFormat(cmd *cobra.Command) error {
	if c.markdown && c.json {
		if cmd.Flags().Changed("json") {
			return errors.New("--json and --markdown both take standard output; choose one")
		}
		c.json = false // the flag beats KDEPLOY_JSON
	}
	return nil
}

// exitCodeOf is for plans that have been printed.
func (c *cli) exitCodeOf(reports []*report.Report) error {
	if c.detailedExitCode && slices.ContainsFunc(reports, (*report.Report).HasChanges) {
		return exitFindings
	}
	return nil
}
