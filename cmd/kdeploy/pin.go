package main

import (
	"github.com/spf13/cobra"

	"github.com/kdeploy/kdeploy/config"
	"github.com/kdeploy/kdeploy/internal/ui"
	"github.com/kdeploy/kdeploy/stacks"
	"github.com/kdeploy/kdeploy/stacks/report"
)

func newPin(c *cli) *cobra.Command {
	var opts stacks.Options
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
			var pins int
			warnings, err := c.withConfig(cmd.Context(), opts, func(cfg *config.Config, opts stacks.Options) (err error) {
				pins, err = stacks.Pin(cmd.Context(), cfg, opts)
				return err
			})
			if err != nil {
				return err
			}
			r := headedReport(c.loaded)
			r.Warnings = warnings
			document := struct {
				*report.Report
				Pins int `json:"pins"`
			}{r, pins}
			switch {
			case pins > 0:
				return c.printResult(document, "cluster.lock has "+ui.Count(pins, "pin")+".")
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
