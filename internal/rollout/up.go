package rollout

import (
	"context"
	"errors"
	"slices"

	"github.com/kdeploy/kdeploy/internal/apply"
	"github.com/kdeploy/kdeploy/internal/fault"
	"github.com/kdeploy/kdeploy/internal/object"
	"github.com/kdeploy/kdeploy/internal/plan"
	"github.com/kdeploy/kdeploy/internal/rollout/schedule"
	"github.com/kdeploy/kdeploy/internal/state/inventory"
	"github.com/kdeploy/kdeploy/stacks/report"
)

// Up plans, applies, and prunes.
func (r *Run) Up(ctx context.Context) error {
	r.writing = true
	if err := r.Preview(ctx); err != nil {
		return err
	}
	ctx, err := r.lock(ctx, r.planUp)
	if err != nil {
		return err
	}
	planned := r.report(false)
	deletes := slices.ContainsFunc(r.plan.Removals, func(removal *plan.Removal) bool { return removal.Action == report.Delete })
	if (deletes || planned.Summary.Replace > 0) && r.opts.Confirm != nil && !r.opts.Confirm(planned) {
		return ErrNotConfirmed
	}
	r.announce(planned)
	if last := r.session.Inventory.LastRun; planned.HasChanges() || last == nil || last.Status != inventory.RunDone {
		r.markStarted()
	}
	if err := r.recordIntent(ctx); err != nil {
		return err
	}
	r.writer = apply.NewWriter(r.session.Client, r.planner, r.plan.Steps)
	r.engines = r.newEngines()
	defer func() {
		if err := r.engines.Close(); err != nil {
			r.warn(err.Error())
		}
	}()
	err = r.apply(ctx)
	r.plan.Record(r.session.Inventory)
	if err == nil {
		err = r.checkWritten(ctx)
	}
	if err == nil {
		err = r.prune(ctx)
	}
	if err == nil && deletes {
		err = r.checkWritten(ctx) // a deletion can take other objects with it
	}
	if err == nil {
		err = r.updateStaleStacks(ctx)
	}
	return r.finish(ctx, err)
}

// recordIntent stores what the run is about to create, so that all of it is found again after a crash.
func (r *Run) recordIntent(ctx context.Context) error {
	for _, s := range r.sources {
		for _, step := range s.steps {
			step.ForgetOldManifest()
			step.Entry.Unfinished = s.Wait && step.Entry.IsJob() && (step.Writes() || step.Entry.Unfinished)
		}
		if s.Release != nil {
			if err := r.releases.Begin(ctx, s.Release, append(r.config.Secrets(), s.Secrets...)); err != nil {
				return err
			}
		}
	}
	if err := r.releases.RemoveHookless(ctx, r.plan.Uninstalls); err != nil {
		return err
	}
	r.plan.Record(r.session.Inventory)
	r.markStaleStacks()
	return r.session.Save(ctx)
}

// milestone is what a source can wait for: a CRD that is established, or another source.
type milestone struct {
	crd    object.ID
	source string
	// applied is reached before the source has waited for readiness and run its later hooks.
	applied bool
}

// apply runs the shards and the sources, each as soon as what it depends on is in place.
func (r *Run) apply(ctx context.Context) error {
	var nodes []schedule.Node[milestone]
	for _, s := range r.shards {
		nodes = append(nodes, s)
	}
	for _, s := range r.sources {
		nodes = append(nodes, s)
		r.emit(report.Event{Unit: s.Name, Stage: report.StageQueued})
	}
	// Sources that share a Namespace each report its failure.
	return errors.Join(fault.Distinct(schedule.Run(ctx, nodes)), ctx.Err())
}
