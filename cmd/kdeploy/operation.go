package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/kdeploy/kdeploy/config"
	"github.com/kdeploy/kdeploy/internal/fault"
	"github.com/kdeploy/kdeploy/internal/ui"
	"github.com/kdeploy/kdeploy/stacks"
	"github.com/kdeploy/kdeploy/stacks/report"
)

// showProgress runs work under the progress display, which is gone when it returns.
func (c *cli) showProgress(ctx context.Context, work func(*ui.Progress)) {
	progress := c.log().Progress()
	defer progress.Close()
	stop := context.AfterFunc(ctx, func() { progress.Message("Stopping. Interrupt again to quit at once.") })
	defer stop()
	work(progress)
}

// runOperation runs an operation with the settings. Its failure is in the report's Errors.
// The display pauses for the callbacks in opts.
func (c *cli) runOperation(ctx context.Context, op stacks.Operation, cfg *config.Config, opts stacks.Options) (r *report.Report) {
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
		if onFailure := opts.OnFailure; onFailure != nil {
			opts.OnFailure = func(failed *report.Report) {
				progress.Pause(func() { onFailure(failed) })
				progress.Restart()
			}
		}
		r = c.call(ctx, op, cfg, opts)
		progress.Warn(r.Warnings...)
	})
	return r
}

func (c *cli) call(ctx context.Context, op stacks.Operation, cfg *config.Config, opts stacks.Options) *report.Report {
	r, err := op(ctx, cfg, callbacksWithFlags(c.withSettings(opts)))
	if err != nil && len(r.Errors) == 0 {
		r.Errors = fault.List(err)
	}
	return withFlags(r)
}

// runWithPrompt runs an operation that writes, and prints its plan and what it did. On a terminal,
// unless yes is set, it asks question before anything is deleted or replaced.
func (c *cli) runWithPrompt(ctx context.Context, op stacks.Operation, cfg *config.Config, opts stacks.Options, yes bool, question string) error {
	return c.printWithProblems(c.runAndAsk(ctx, op, cfg, opts, yes, question))
}

func goAhead(cfg *config.Config) string {
	return "This deletes or replaces objects of " + cfg.Name + ". Go ahead?"
}

// runAndAsk also returns what is still to be printed: the outcome, and the errors.
func (c *cli) runAndAsk(ctx context.Context, op stacks.Operation, cfg *config.Config, opts stacks.Options, yes bool, question string) (
	_ *report.Report, view func(*report.Report) error, unseen []report.Problem,
) {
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
	view = func(r *report.Report) error {
		if r = cmp.Or(r.Rollback, r); shown != nil {
			return c.out().Outcome(shown, r, time.Since(started))
		}
		return c.out().Result(r, time.Since(started))
	}
	var failures []report.Problem
	opts.OnFailure = func(failed *report.Report) {
		if !c.json {
			_ = view(failed)
		}
		_ = c.log().Problems(failed.Errors)
		_ = c.log().Message("\nRolling back.\n")
		failures, shown, started = failed.Errors, nil, time.Now()
	}
	r := c.runOperation(ctx, op, cfg, opts)
	if asked && !confirmed && shown == nil {
		r.Errors, view = []report.Problem{{Message: "not confirmed; nothing was changed"}}, func(*report.Report) error { return nil }
	}
	unseen = slices.DeleteFunc(slices.Clone(r.Errors), func(problem report.Problem) bool { return slices.Contains(failures, problem) })
	if r.Rollback != nil && len(r.Rollback.Errors) == 0 {
		message := fmt.Sprintf("revision %d failed, and was rolled back", r.Revision)
		if r.Rollback.RollbackTo > 0 {
			message += fmt.Sprint(" to revision ", r.Rollback.RollbackTo)
		}
		unseen = append(unseen, report.Problem{Message: message})
	}
	return r, view, unseen
}

// withProgress runs a function of package stacks that returns no report, with the settings, and returns its warnings.
func (c *cli) withProgress(ctx context.Context, opts stacks.Options, work func(stacks.Options) error) (warnings []string, err error) {
	warnings = []string{}
	c.showProgress(ctx, func(progress *ui.Progress) {
		opts.OnEvent = func(event report.Event) {
			if event.Stage == report.StageWarning {
				warnings = append(warnings, event.Message)
			}
			progress.Event(event)
		}
		err = work(c.withSettings(opts))
	})
	return warnings, err
}

// withConfig is withProgress for a function that takes the config.
func (c *cli) withConfig(ctx context.Context, load loader, opts stacks.Options, work func(*config.Config, stacks.Options) error) (warnings []string, _ error) {
	cfg, err := c.load(ctx, load)
	if err != nil {
		return nil, err
	}
	return c.withProgress(ctx, opts, func(opts stacks.Options) error { return work(cfg, opts) })
}

func (c *cli) withSettings(opts stacks.Options) stacks.Options {
	opts.Kubeconfig, opts.Offline, opts.Parallel = c.kubeconfig, c.offline, c.parallel
	return opts
}
