package rollout

import (
	"cmp"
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
	r.command = commandUp
	return r.deploy(ctx, r.planConfig)
}

func (r *Run) deploy(ctx context.Context, makePlan func(context.Context) error) error {
	r.writing, r.engines = true, r.newEngines()
	defer func() {
		if err := r.engines.Close(); err != nil {
			r.warn(err.Error())
		}
	}()
	if err := r.readPlan(); err != nil {
		return err
	}
	if err := errors.Join(makePlan(ctx), r.checkSaved()); err != nil {
		return err
	}
	if r.noCluster {
		if err := r.makeCluster(ctx); err != nil {
			return err
		}
	}
	ctx, err := r.lock(ctx, r.planAfresh)
	if err != nil {
		return err
	}
	if err = r.carryOut(ctx); err != nil && r.opts.RollbackOnFailure && r.revision != nil && ctx.Err() == nil {
		err = errors.Join(err, r.undo(ctx, err))
	}
	return err
}

func (r *Run) carryOut(ctx context.Context) error {
	planned := r.report(false)
	if err := r.accept(planned, r.deletes()); err != nil {
		return err
	}
	if err := r.recordBaseline(ctx); err != nil {
		return err
	}
	r.withholdDeferred()
	if last := r.session.Inventory.LastRun; planned.HasChanges() || r.changing || r.target != nil || last == nil || last.Status != inventory.RunDone {
		r.markStarted()
	}
	if r.changing {
		r.engines.Prestart() // while the intent is stored
	}
	if err := r.recordIntent(ctx); err != nil {
		return err
	}
	r.writer = apply.NewWriter(r.session.Client, r.planner, r.plan.Steps)
	err := r.apply(ctx)
	r.plan.Record(r.session.Inventory)
	if err == nil {
		err = r.checkWritten(ctx)
	}
	if err == nil {
		err = r.settleDeferred(ctx)
	}
	if err == nil {
		err = r.prune(ctx)
	}
	if err == nil {
		err = r.destroyStacks(ctx, r.retired)
	}
	if err == nil && r.deletes() {
		err = r.checkWritten(ctx) // a deletion can take other objects with it
	}
	if err == nil {
		err = r.planOutputsStack()
	}
	if err == nil {
		err = r.updateStaleStacks(ctx)
	}
	return r.finish(ctx, err)
}

// deletes counts the namespaces that were made on the user's behalf too, which the report does not.
func (r *Run) deletes() bool {
	return slices.ContainsFunc(r.plan.Removals, func(removal *plan.Removal) bool { return removal.Action == report.Delete })
}

// recordIntent stores what the run is about to create, so that all of it is found again after a crash.
func (r *Run) recordIntent(ctx context.Context) error {
	if err := r.recordRevision(ctx, false, nil); err != nil {
		return err
	}
	inv := r.session.Inventory
	inv.Owner, inv.Environment, inv.Destroyed = cmp.Or(r.opts.Owner, inv.Owner), r.config.Environment, false
	if r.target == nil && r.hasOtherConfigs() {
		inv.Configs = r.configs()
	}
	for _, s := range r.sources {
		if s.isDeferred() {
			s.markSteps()
		} else if err := s.recordIntent(ctx); err != nil {
			return err
		}
	}
	if err := errors.Join(r.recordProjects(ctx), r.releases.RemoveHookless(ctx, r.plan.Uninstalls)); err != nil {
		return err
	}
	r.plan.Record(r.session.Inventory)
	r.markStale(r.stacks())
	return r.session.Save(ctx)
}

func (s *source) recordIntent(ctx context.Context) error {
	s.markSteps()
	if s.Release == nil {
		return nil
	}
	return s.run.releases.Begin(ctx, s.Release, append(s.run.config.Secrets(), s.Secrets...))
}

func (s *source) markSteps() {
	for _, step := range s.steps {
		step.ForgetOldManifest()
		step.Entry.Foreign = step.Entry.Foreign || step.Entry.Adopting
		step.Entry.Unfinished = s.Wait && step.Entry.IsJob() && (step.Writes() || step.Entry.Unfinished)
	}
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
	for _, s := range r.selectedStacks() {
		if !s.done {
			nodes = append(nodes, s)
			r.emit(report.Event{Unit: s.config.Name, Stage: report.StageQueued})
		}
	}
	for _, s := range r.sources {
		nodes = append(nodes, s)
		r.emit(report.Event{Unit: s.Name, Stage: report.StageQueued})
	}
	// Sources that share a Namespace each report its failure.
	return errors.Join(fault.Distinct(schedule.Run(ctx, nodes)), ctx.Err())
}
