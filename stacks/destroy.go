package stacks

import (
	"context"
	"fmt"
	"time"

	"github.com/kdeploy/kdeploy/config"
	"github.com/kdeploy/kdeploy/internal/apply/prune"
	"github.com/kdeploy/kdeploy/internal/fault"
	"github.com/kdeploy/kdeploy/internal/plan"
	"github.com/kdeploy/kdeploy/stacks/report"
)

func (r *run) destroy(ctx context.Context) error {
	r.writing = true
	if err := r.open(ctx); err != nil {
		return err
	}
	if !r.session.Found() {
		r.warn(fmt.Sprintf("%s has no state of %q, so there is nothing to destroy; if the state was lost, kdeploy up rebuilds it",
			r.session.Store.Location(), r.config.Name))
		return nil
	}
	if err := r.planDestroy(ctx); err != nil {
		return err
	}
	ctx, err := r.lock(ctx, r.planDestroy)
	if err != nil {
		return err
	}
	if planned := r.report(false); r.opts.Confirm != nil && !r.opts.Confirm(planned) {
		return errNotConfirmed
	}
	r.begin()
	r.plan.Record(r.session.Inventory)
	err = r.prune(ctx)
	for _, removal := range r.plan.Removals {
		if removal.Implicit && removal.Action == report.Keep && !removal.Disowned {
			r.warn(fmt.Sprintf("%s is kept: %s", removal.ID, removal.Reason))
		}
	}
	return r.conclude(ctx, err)
}

func (r *run) planDestroy(ctx context.Context) (err error) {
	r.emit(report.Event{Stage: report.StagePlanning})
	r.hooks = nil
	if r.plan, err = r.planner.PlanDestroy(ctx, r.opts.Only); err != nil {
		return err
	}
	r.warn(r.plan.Warnings...)
	r.planDeleteHooks()
	return nil
}

// prune carries out the plan's removals, and takes what is gone out of the state.
func (r *run) prune(ctx context.Context) error {
	inventory := r.session.Inventory
	// Should a killed destroy be followed by an up, the release's hooks must run.
	for _, retired := range r.plan.Retired {
		if release, recorded := inventory.Releases[retired.Key]; recorded {
			release.Settled = ""
			inventory.Releases[retired.Key] = release
		}
	}
	if len(r.plan.Retired) > 0 {
		if err := r.session.Save(ctx); err != nil {
			return err
		}
	}

	err := prune.Run(ctx, r.planner, r.plan, prune.Options{Timeout: r.timeoutOf, Hooks: r.runDeleteHooks, Progress: r.progress("", report.StagePruning)})
	for _, removal := range r.plan.Removals {
		if removal.Action == report.Keep && err == nil {
			removal.Status = report.Done
		}
		if removal.Disowned || removal.Action == report.Delete && removal.Status == report.Done {
			delete(inventory.Objects, removal.ID)
		}
	}
	if err != nil {
		return err
	}
	for _, retired := range r.plan.Retired {
		if err := r.session.RemoveRelease(ctx, retired.Key); err != nil {
			return err
		}
	}
	return r.dropStaleStacks(ctx)
}

func (r *run) runDeleteHooks(ctx context.Context, release plan.Retirement, event string) error {
	all := release.PostDelete
	if event == "pre-delete" {
		all = release.PreDelete
	}
	if len(all) == 0 {
		return nil
	}
	err := fault.In(release.Source, r.runHooks(ctx, release.Source, event, all, r.timeoutOf(release.Source)))
	r.end(ctx, release.Source, err)
	return err
}

// timeoutOf also serves a source that has left the config.
func (r *run) timeoutOf(name string) time.Duration {
	for _, source := range r.config.Sources {
		if source.Name == name {
			return r.config.SourceTimeout(source)
		}
	}
	return r.config.SourceTimeout(config.Source{})
}
