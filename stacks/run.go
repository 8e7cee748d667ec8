package stacks

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/kdeploy/kdeploy/config"
	"github.com/kdeploy/kdeploy/internal/fault"
	"github.com/kdeploy/kdeploy/internal/plan"
	"github.com/kdeploy/kdeploy/internal/pulumi/engine"
	"github.com/kdeploy/kdeploy/internal/redact"
	"github.com/kdeploy/kdeploy/internal/source/desired"
	"github.com/kdeploy/kdeploy/internal/state/lease"
	"github.com/kdeploy/kdeploy/internal/state/session"
	"github.com/kdeploy/kdeploy/stacks/report"
)

var errNotConfirmed = errors.New("not confirmed; nothing was changed")

// run is one operation, from its config to its report.
type run struct {
	config  *config.Config
	opts    Options
	started time.Time
	mask    *redact.Mask
	// writing says that the plan is to be carried out.
	writing bool

	session *session.Session
	planner *plan.Planner
	plan    *plan.Plan
	sources []*source
	shards  []*shard
	hooks   []*report.Hook
	lastRun *report.Run

	// eventMu delivers events one at a time, and guards warnings.
	eventMu  sync.Mutex
	warnings []string
	// inventoryMu guards the inventory while stacks run.
	inventoryMu sync.Mutex
}

func perform(ctx context.Context, cfg *config.Config, opts Options, operation func(*run, context.Context) error) (*report.Report, error) {
	r := &run{config: cfg, opts: opts, started: time.Now(), mask: &redact.Mask{}}
	r.mask.Add(cfg.Secrets()...)
	err := engine.CheckRole()
	if err == nil && opts.Parallel < 0 {
		err = fmt.Errorf("parallel is %d; it must be 1 or more, or 0 for the default", opts.Parallel)
	}
	if err == nil {
		err = fault.Guard(func() error { return operation(r, ctx) })
	}
	if r.session != nil {
		r.warn(r.session.Client.Warnings()...)
		if closing := r.session.Close(ctx); closing != nil {
			r.warn(closing.Error())
		}
	}
	err = fault.Masked(err, r.mask.Text)
	result := r.report(r.writing)
	result.Errors = fault.List(err)
	return result, err
}

func (r *run) emit(event report.Event) {
	r.eventMu.Lock()
	defer r.eventMu.Unlock()
	event.Message = r.mask.Text(event.Message)
	if event.Stage == report.StageWarning {
		if slices.Contains(r.warnings, event.Message) {
			return
		}
		r.warnings = append(r.warnings, event.Message)
	}
	if r.opts.OnEvent != nil {
		r.opts.OnEvent(event)
	}
}

func (r *run) warn(warnings ...string) {
	for _, warning := range warnings {
		r.emit(report.Event{Stage: report.StageWarning, Message: warning})
	}
}

func (r *run) progress(unit string, stage report.Stage) func(done, total int, waitingFor string) {
	return func(done, total int, waitingFor string) {
		r.emit(report.Event{Unit: unit, Stage: stage, Done: done, Total: total, Message: waitingFor})
	}
}

func (r *run) open(ctx context.Context) (err error) {
	if r.session, err = session.Open(ctx, r.config, r.opts.Kubeconfig, r.opts.Parallel); err != nil {
		return err
	}
	r.planner = &plan.Planner{
		Session: r.session, Deployment: r.config.Name, Mask: r.mask, Writing: r.writing,
		Consent: plan.Consent{Adopt: r.opts.Adopt, ForceConflicts: r.opts.ForceConflicts, AllowReplace: r.opts.AllowReplace, DeleteData: r.opts.DeleteData},
	}
	return nil
}

// lock takes the lock after planning, so that a run that is refused writes
// nothing at all. It plans again if another run came in between.
func (r *run) lock(ctx context.Context, planAgain func(context.Context) error) (context.Context, error) {
	r.emit(report.Event{Stage: report.StageLocking})
	ctx, stale, err := r.session.Lock(ctx, func(holder string) {
		r.emit(report.Event{Stage: report.StageLocking, Message: "held by " + holder})
	})
	if err == nil && stale {
		err = planAgain(ctx)
	}
	return ctx, err
}

func (r *run) build(ctx context.Context) (*desired.Set, error) {
	r.emit(report.Event{Stage: report.StageRendering})
	opts := desired.Options{Only: r.opts.Only, Offline: r.opts.Offline}
	for _, transform := range r.opts.Transforms {
		if transform.Edit == nil {
			return nil, fmt.Errorf("the transform %q has no Edit function", transform.Name)
		}
		opts.Edits = append(opts.Edits, desired.Edit{Name: transform.Name, Apply: transform.Edit})
	}
	set, err := desired.Build(ctx, r.config, r.session, r.mask, opts)
	if err != nil {
		return nil, err
	}
	r.warn(set.Warnings...)
	return set, nil
}

// begin marks the run as unfinished in the inventory in memory.
func (r *run) begin() {
	r.session.Inventory.LastRun = &report.Run{Started: r.started.UTC().Truncate(time.Second), By: lease.Identity(), Status: report.Failed}
}

// conclude stores how far the run got, also after an interrupt.
func (r *run) conclude(ctx context.Context, err error) error {
	inventory := r.session.Inventory
	if err != nil {
		r.begin()
	} else if inventory.LastRun != nil {
		inventory.LastRun.Status = report.Done
	}
	if ctx.Err() != nil {
		// Every unit that was at work says that it was cancelled. The cause says why, once.
		err = errors.Join(context.Cause(ctx), fault.Without(err, context.Canceled))
		if !errors.Is(context.Cause(ctx), context.Canceled) && r.session.CheckLock() != nil {
			return err
		}
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(context.WithoutCancel(ctx), session.Grace)
		defer cancel()
	}
	if inventory.Empty() && len(r.sources) == 0 {
		return errors.Join(err, r.session.Store.Purge(ctx))
	}
	return errors.Join(err, r.session.Save(ctx))
}
