package main

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"github.com/kdeploy/kdeploy/config"
	"github.com/kdeploy/kdeploy/internal/fault"
	"github.com/kdeploy/kdeploy/internal/redact"
	"github.com/kdeploy/kdeploy/internal/source/desired"
	"github.com/kdeploy/kdeploy/internal/ui"
	"github.com/kdeploy/kdeploy/internal/upkeep/outdated"
	"github.com/kdeploy/kdeploy/stacks/report"
)

func newOutdated(c *cli) *cobra.Command {
	var only []string
	var update bool
	cmd := &cobra.Command{
		Use:   "outdated",
		Short: "List newer versions of the remote charts",
		Long: `List each remote chart's pinned version, the newest that the config allows, and
the newest of all. Pre-releases count only where the config's version has one.

--update moves an exact version to the newest, in the file that holds it, and
the pin of a range to the newest that the range allows.`,
		Example: `  kdeploy outdated
  kdeploy outdated --update --only cert-manager && kdeploy preview`,
		Args:              noArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if c.offline {
				return errors.New("outdated has to reach the repositories; run it without --offline")
			}
			cfg, err := c.load(cmd.Context(), config.Load)
			if err != nil {
				return err
			}
			return c.outdated(cmd.Context(), cfg, only, update)
		},
	}
	c.onlyFlag(cmd, &only)
	cmd.Flags().BoolVar(&update, "update", false, "edit the config, and renew cluster.lock")
	return cmd
}

func (c *cli) outdated(ctx context.Context, cfg *config.Config, only []string, update bool) error {
	r, mask := headedReport(cfg), &redact.Mask{}
	mask.Add(cfg.Secrets()...)
	charts, err := outdated.List(ctx, cfg, only)
	if update && err == nil {
		warnings, needsLock, updateErr := outdated.Update(ctx, cfg, charts)
		r.Warnings, err = orEmpty(warnings), updateErr
		c.showProgress(ctx, func(progress *ui.Progress) { progress.Warn(warnings...) })
		if err == nil {
			err = fault.Prefix("the config is updated, and cluster.lock is not whole yet: ", c.pinTheRest(ctx, cfg, needsLock))
		}
	}
	r.Errors = fault.List(fault.Masked(err, mask.Text))
	var rows [][]string
	for _, chart := range charts {
		chart.Chart = mask.Text(chart.Chart)
		row := []string{chart.Source, chart.Chart, chart.Version, chart.Pinned, chart.Allowed, chart.Newest, chart.Updated}
		for i, cell := range row {
			row[i] = cmp.Or(cell, "-")
		}
		rows = append(rows, row)
	}
	if c.json {
		if err := c.printJSON(struct {
			*report.Report
			Charts []*outdated.Chart `json:"charts"`
		}{r, orEmpty(charts)}); err != nil {
			return outputError(err)
		}
	}
	return c.printReport(r, func(*report.Report) error {
		titles := []string{"SOURCE", "CHART", "VERSION", "PINNED", "ALLOWED", "NEWEST"}
		if update {
			titles = append(titles, "UPDATED TO")
		}
		if len(rows)+len(r.Errors) == 0 {
			return c.out().Message("No source is a chart from a repository.")
		}
		return c.out().Table(titles, rows)
	})
}

// pinTheRest makes the first cluster.lock, or adds the addresses that an edited variable has changed too.
func (c *cli) pinTheRest(ctx context.Context, before *config.Config, needsLock bool) error {
	after, err := c.load(ctx, config.Load)
	if err == nil && (needsLock || !slices.EqualFunc(before.Sources, after.Sources, func(a, b config.Source) bool {
		return a.Kustomize == b.Kustomize && a.Chart == b.Chart && slices.Equal(a.Files, b.Files) && slices.Equal(a.ValuesFiles, b.ValuesFiles)
	})) {
		_, err = c.renderOffline(ctx, desired.Options{Pin: true, KeepPins: true})
	}
	return err
}
