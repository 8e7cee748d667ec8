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
every run deploys the same content. With the cache, --offline fetches nothing.

Pin covers all environments, and drops the pins that none uses. With only some
environments or sources, or with --var, it drops none.`,
		Example: `  kdeploy pin
  kdeploy pin && kdeploy up --offline`,
		Args:              noArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			configs, err := c.loadAll(cmd.Context(), config.LoadOffline)
			if err != nil {
				return err
			}
			var pins stacks.Pins
			warnings, err := c.withProgress(cmd.Context(), c.forLock(opts), func(opts stacks.Options) (err error) {
				pins, err = stacks.PinAll(cmd.Context(), configs, opts)
				return err
			})
			if err != nil {
				return err
			}
			r := headedReport(c.loaded)
			r.Warnings = warnings
			document := struct {
				*report.Report
				stacks.Pins
			}{r, pins}
			var text string
			for _, input := range pins.Dropped {
				text += "Dropped " + oneLine(input) + ", which no source uses.\n"
			}
			switch {
			case pins.Count+len(pins.Dropped) > 0:
				return c.printResult(document, text+"cluster.lock has "+ui.Count(pins.Count, "pin")+".")
			case len(opts.Only)+len(opts.Skip) > 0 || opts.Selector != "":
				return c.printResult(document, "Nothing to pin: no selected source is remote.")
			default:
				return c.printResult(document, "Nothing to pin: no source is remote.")
			}
		},
	}
	c.selectionFlags(cmd, &opts)
	return cmd
}

// forLock completes the options of a command that writes cluster.lock. A run without --var may need the pins that this one does not.
func (c *cli) forLock(opts stacks.Options) stacks.Options {
	opts.KeepPins = len(c.vars) > 0
	return opts
}
