package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/kdeploy/kdeploy/config"
	"github.com/kdeploy/kdeploy/stacks"
)

func newPreview(c *cli) *cobra.Command {
	var opts stacks.Options
	cmd := &cobra.Command{
		Use:   "preview",
		Short: "Show what up would do, field by field",
		Long: `Show what up would do with the same flags, field by field. The API server
checks each change in a dry run; one that it cannot check yet is marked "not
verified". Preview takes no lock and writes nothing.

Long values, large CRD schemas and hundreds of new objects are summarised, and
fields that a transform hides are counted. -v shows them all.`,
		Example: `  kdeploy preview
  kdeploy preview --only argocd -v
  kdeploy preview --detailed-exitcode    # 0: no changes, 2: changes, 1: failure
  kdeploy preview --markdown > comment.md`,
		Args:              noArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if c.markdown && c.json {
				if cmd.Flags().Changed("json") {
					return errors.New("--json and --markdown both take standard output; choose one")
				}
				c.json = false // the flag beats KDEPLOY_JSON
			}
			cfg, err := c.load(cmd.Context(), config.Load)
			if err != nil {
				return err
			}
			r := c.runOperation(cmd.Context(), stacks.Preview, cfg, opts)
			if err := c.printReport(r, c.out().Plan); err != nil {
				return err
			}
			if c.detailedExitCode && r.HasChanges() {
				return exitChanges
			}
			return nil
		},
	}
	c.onlyFlag(cmd, &opts.Only)
	consentFlags(cmd, &opts)
	noopYesFlag(cmd)
	cmd.Flags().BoolVar(&c.markdown, "markdown", false, "print a report that fits a pull-request comment")
	return cmd
}
