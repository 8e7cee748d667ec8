package main

import (
	"cmp"
	"context"
	"time"

	"github.com/kdeploy/kdeploy/config"
	"github.com/kdeploy/kdeploy/internal/fault"
	"github.com/kdeploy/kdeploy/internal/source/desired"
	"github.com/kdeploy/kdeploy/internal/ui"
	"github.com/kdeploy/kdeploy/stacks"
	"github.com/kdeploy/kdeploy/stacks/report"
)

// operation is one of the verbs of package stacks.
type operation func(context.Context, *config.Config, stacks.Options) (*report.Report, error)

// showProgress runs work under the progress display, which is gone when it returns.
func (c *cli) showProgress(ctx context.Context, work func(*ui.Progress)) {
	progress := c.log().Progress()
	defer progress.Close()
	stop := context.AfterFunc(ctx, func() { progress.Message("Stopping. Interrupt again to quit at once.") })
	defer stop()
	work(progress)
}

// runOperation runs an operation with the settings. Its failure is in the report's Errors.
// The display pauses for opts.Confirm and opts.OnPlan.
func (c *cli) runOperation(ctx context.Context, op operation, cfg *config.Config, opts stacks.Options) (r *report.Report) {
	opts.Kubeconfig, opts.Offline, opts.Parallel = c.kubeconfig, c.offline, c.parallel
	c.showProgress(ctx, func(progress *ui.Progress) {
		opts.OnEvent = progress.Event
		if confirm := opts.Confirm; confirm != nil {
			opts.Confirm = func(plan *report.Report) (confirmed bool) {
				progress.Warn(plan.Warnings...)
				progress.Pause(func() { confirmed = confirm(plan) })
				return confirmed
			}
		}
		if onPlan := opts.OnPlan; onPlan != nil {
			opts.OnPlan = func(plan *report.Report) { progress.Pause(func() { onPlan(plan) }) }
		}
		var err error
		r, err = op(ctx, cfg, opts)
		if err != nil && len(r.Errors) == 0 {
			r.Errors = fault.List(err)
		}
		progress.Warn(r.Warnings...)
	})
	return r
}

// runWithPrompt runs an operation that writes, and prints its plan and what it did. On a terminal,
// unless yes is set, it asks question before anything is deleted or replaced.
func (c *cli) runWithPrompt(ctx context.Context, op operation, cfg *config.Config, opts stacks.Options, yes bool, question string) error {
	started := time.Now()
	var asked, confirmed bool
	if !yes && c.isInteractive() {
		opts.Confirm = func(plan *report.Report) bool {
			since := time.Now()
			asked, confirmed = true, c.log().Confirm(ctx, c.stdin, plan, question)
			started = started.Add(time.Since(since)) // leave the time at the prompt out of the run's duration
			return confirmed
		}
	}
	// shown gathers the plans that were printed. A deferred source brings one more.
	var shown *report.Report
	opts.OnPlan = func(plan *report.Report) {
		prompted := asked && (c.json || ui.IsTerminal(c.stdout))
		asked = false
		if !plan.HasChanges() {
			return
		}
		shown = cmp.Or(shown, &report.Report{})
		shown.Changes = append(shown.Changes, plan.Changes...)
		// A plan that cannot be printed must not stop the run. The result then reports the failure.
		switch {
		case prompted:
		case c.json:
			_ = c.log().Starting(plan)
		default:
			_ = c.out().Starting(plan)
		}
	}
	r := c.runOperation(ctx, op, cfg, opts)
	if asked && !confirmed && shown == nil {
		r.Errors = []report.Problem{{Message: "not confirmed; nothing was changed"}}
		return c.printReport(r, nil)
	}
	return c.printReport(r, func(r *report.Report) error {
		if shown != nil {
			return c.out().Outcome(shown, r, time.Since(started))
		}
		return c.out().Result(r, time.Since(started))
	})
}

// renderOffline loads the config and renders it without a cluster.
func (c *cli) renderOffline(ctx context.Context, opts desired.Options) (set *desired.Set, err error) {
	cfg, err := c.load(ctx, config.Load)
	if err != nil {
		return nil, err
	}
	opts.Offline = c.offline
	c.showProgress(ctx, func(progress *ui.Progress) {
		progress.Event(report.Event{Stage: report.StageRendering})
		if set, err = desired.Offline(ctx, cfg, opts); set != nil {
			progress.Warn(set.Warnings...)
		}
	})
	return set, err
}
