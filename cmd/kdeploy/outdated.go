package main

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kdeploy/kdeploy/config"
	"github.com/kdeploy/kdeploy/internal/fault"
	"github.com/kdeploy/kdeploy/stacks"
	"github.com/kdeploy/kdeploy/stacks/report"
)

func newOutdated(c *cli) *cobra.Command {
	var opts stacks.Options
	var update bool
	cmd := &cobra.Command{
		Use:   "outdated",
		Short: "List newer versions of the remote charts",
		Long: `List each remote chart's pinned version, the newest that the config allows, and
the newest of all. Pre-releases count only where the config's version has one.
Without -e, outdated covers all environments.

--update moves an exact version to the newest, in the file that holds it, and
the pin of a range to the newest that the range allows. It drops unused pins as
pin does.`,
		Example: `  kdeploy outdated
  kdeploy outdated --update --only cert-manager && kdeploy preview`,
		Args:              noArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			configs, err := c.loadAll(cmd.Context(), config.LoadOffline)
			if err != nil {
				return err
			}
			return c.outdated(cmd.Context(), configs, opts, update)
		},
	}
	c.selectionFlags(cmd, &opts)
	cmd.Flags().BoolVar(&update, "update", false, "edit the config, and renew cluster.lock")
	return cmd
}

func (c *cli) outdated(ctx context.Context, configs []*config.Config, opts stacks.Options, update bool) error {
	var charts []stacks.ChartVersions
	reload := func(ctx context.Context) ([]*config.Config, error) { return c.loadAll(ctx, config.LoadOffline) }
	warnings, err := c.withProgress(ctx, c.forLock(opts), func(opts stacks.Options) (err error) {
		if update {
			charts, err = stacks.UpdateAllCharts(ctx, configs, reload, opts)
		} else {
			charts, err = stacks.OutdatedAll(ctx, configs, opts)
		}
		return err
	})
	r := headedReport(c.loaded)
	r.Warnings, r.Errors = warnings, fault.List(err)
	var rows [][]string
	for _, chart := range charts {
		row := []string{chart.Source, chart.Chart, chart.Version, chart.Pinned, chart.Allowed, chart.Newest, chart.Updated, strings.Join(chart.AlsoUpdated, ", ")}
		if len(configs) > 1 {
			row = slices.Insert(row, 1, strings.Join(chart.Environments, ", "))
		}
		for i, cell := range row {
			row[i] = cmp.Or(cell, "-")
		}
		rows = append(rows, row)
	}
	if c.json {
		if err := c.printJSON(struct {
			*report.Report
			Charts []stacks.ChartVersions `json:"charts"`
		}{r, orEmpty(charts)}); err != nil {
			return outputError(err)
		}
	}
	return c.printReport(r, func(*report.Report) error {
		titles := []string{"SOURCE", "CHART", "VERSION", "PINNED", "ALLOWED", "NEWEST"}
		if len(configs) > 1 {
			titles = slices.Insert(titles, 1, "ENVIRONMENTS")
		}
		if update {
			titles = append(titles, "UPDATED TO")
		}
		if update && len(configs[0].Environments) > len(configs) {
			titles = append(titles, "ALSO MOVES")
		}
		switch {
		case len(rows) > 0:
			return c.out().Table(titles, rows)
		case len(r.Errors) == 0:
			return c.out().Message("No source is a chart from a repository.")
		}
		return nil
	})
}
