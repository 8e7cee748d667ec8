package main

import (
	"errors"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kdeploy/kdeploy/config"
	"github.com/kdeploy/kdeploy/internal/ui"
	"github.com/kdeploy/kdeploy/stacks"
	"github.com/kdeploy/kdeploy/stacks/report"
)

func newDiff(c *cli) *cobra.Command {
	var req stacks.DiffRequest
	var opts stacks.Options
	cmd := &cobra.Command{
		Use:   "diff --base REF",
		Short: "Show what has changed since a git revision",
		Long: `Compare what the config renders to at a git revision and in the working tree,
and print the report that preview prints. Each side uses its own cluster.lock.

Diff needs no cluster, state or secret. It runs no command and no Pulumi
project, and reads only the repository's files and public downloads, so it is
safe on a pull request from a fork. Secrets get stand-ins, and a source that
cannot be rendered in this way is named.`,
		Example: `  kdeploy diff --base HEAD               # what is not committed yet
  kdeploy diff --base origin/main -e '*' --markdown > comment.md
  kdeploy diff --base main --trust       # with your logins and variables`,
		Args:              noArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := c.chooseFormat(cmd); err != nil {
				return err
			}
			if req.Base == "" {
				return usageError(cmd, errors.New("name the revision to compare with, as in --base origin/main"))
			}
			req.Configs, req.Environments = c.configs, c.environments
			req.Load = config.LoadOptions{Vars: c.vars, Timeout: c.timeout}
			var reports []*report.Report
			c.showProgress(cmd.Context(), func(progress *ui.Progress) {
				opts.OnEvent = progress.Event
				reports, _ = stacks.Diff(cmd.Context(), req, c.withSettings(opts)) // a failure is in the reports
				for i, r := range reports {
					reports[i] = withFlags(r)
					progress.Warn(warningsOf(reports[i], len(reports) > 1)...)
				}
			})
			if err := c.printEach(reports, c.out().Plan); err != nil {
				return err
			}
			return c.exitCodeOf(reports)
		},
	}
	cmd.Flags().StringVar(&req.Base, "base", "", "compare with this branch, tag or commit `REF`")
	_ = cmd.RegisterFlagCompletionFunc("base", c.completeBases) // the flag exists
	cmd.Flags().BoolVar(&req.Trust, "trust", false, "let the config use environment variables, SOPS keys, stored logins and files outside the repository; never for a fork")
	c.markdownFlag(cmd)
	c.selectionFlags(cmd, &opts)
	return cmd
}

func warningsOf(r *report.Report, withEnvironment bool) []string {
	if !withEnvironment {
		return r.Warnings
	}
	return edited(r.Warnings, func(warning *string) { *warning = r.Environment + ": " + *warning })
}

func (c *cli) completeBases(cmd *cobra.Command, _ []string, prefix string) ([]string, cobra.ShellCompDirective) {
	if c.read(cmd.Root().PersistentFlags()) != nil {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	names, _ := stacks.DiffBases(c.configs) // the command itself will say what is wrong
	return slices.DeleteFunc(names, func(name string) bool { return !strings.HasPrefix(name, prefix) }), cobra.ShellCompDirectiveNoFileComp
}
