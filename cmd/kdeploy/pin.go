package main

import (
	"github.com/spf13/cobra"

	"github.com/kdeploy/kdeploy/internal/source/desired"
	"github.com/kdeploy/kdeploy/internal/ui"
	"github.com/kdeploy/kdeploy/stacks/report"
)

func newPin(c *cli) *cobra.Command {
	opts := desired.Options{Pin: true}
	cmd := &cobra.Command{
		Use:   "pin",
		Short: "Pin remote sources in cluster.lock, and cache them",
		Long: `Fetch every remote source, record what was fetched in cluster.lock beside the
first config file, and keep a copy in the cache. Commit cluster.lock, so that
every run deploys the same content. With the cache, --offline fetches nothing.`,
		Example: `  kdeploy pin
  kdeploy pin && kdeploy up --offline`,
		Args:              noArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			set, err := c.renderOffline(cmd.Context(), opts)
			if err != nil {
				return err
			}
			r := headedReport(c.loaded)
			r.Warnings = append(r.Warnings, set.Warnings...)
			document := struct {
				*report.Report
				Pins int `json:"pins"`
			}{r, set.Pins}
			switch {
			case set.Pins > 0:
				return c.printResult(document, "cluster.lock has "+ui.Count(set.Pins, "pin")+".")
			case len(opts.Only) > 0:
				return c.printResult(document, "Nothing to pin: no selected source is remote.")
			default:
				return c.printResult(document, "Nothing to pin: no source is remote.")
			}
		},
	}
	c.onlyFlag(cmd, &opts.Only)
	return cmd
}
