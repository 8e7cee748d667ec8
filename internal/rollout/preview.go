package rollout

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/kdeploy/kdeploy/internal/fault"
	"github.com/kdeploy/kdeploy/internal/kube/ready"
	"github.com/kdeploy/kdeploy/internal/source/desired"
	"github.com/kdeploy/kdeploy/internal/state/inventory"
	"github.com/kdeploy/kdeploy/internal/state/lease"
	"github.com/kdeploy/kdeploy/stacks/report"
)

// Validate renders and validates without a cluster, and without the Pulumi stacks' backends.
func (r *Run) Validate(ctx context.Context) error {
	if err := r.config.Validate(); err != nil {
		return err
	}
	located := r.locateStacks()
	set, err := r.build(ctx, nil)
	if err != nil {
		return errors.Join(located, err)
	}
	r.warn(set.Warnings...)
	r.sources = r.newSources(set, nil)
	for _, s := range r.sources {
		if s.Held {
			s.status, s.message = report.Deferred, waitsForMessage(s.DependsOn())
			r.warn(s.NotRendered())
		}
	}
	return located
}

// Preview plans, and writes nothing.
func (r *Run) Preview(ctx context.Context) error {
	if err := r.planConfig(ctx); err != nil {
		return err
	}
	return r.savePlan()
}

func (r *Run) planConfig(ctx context.Context) error {
	if err := r.config.Validate(); err != nil {
		return err
	}
	if err := r.locateStacks(); err != nil {
		return err
	}
	r.resetForecast()
	if err := r.connect(ctx); err != nil {
		return err
	}
	if r.engines != nil && !r.noCluster && !r.session.Found() {
		r.engines.Prestart() // a first up is sure to need one, and a start takes about as long as a small plan
	}
	return r.planUp(ctx)
}

// planAfresh is planUp for when something has happened since the last plan.
func (r *Run) planAfresh(ctx context.Context) error {
	r.resetForecast()
	for _, s := range r.stackSources {
		if !s.done {
			s.stackPlan = stackPlan{}
		}
	}
	err := r.planUp(ctx)
	return errors.Join(err, r.checkSaved())
}

// planUp is all that preview and up share. Whether a source must be deferred shows only in the plan of its
// needs, so it plans with the outputs as they are, and again without the sources that cannot rely on those.
func (r *Run) planUp(ctx context.Context) error {
	if len(r.stackSources) > 0 {
		r.emit(report.Event{Stage: report.StagePlanning})
	}
	if err := r.prepareOutputs(ctx, r.enabledSources()); err != nil {
		return err
	}
	var refusals error
	for hold, again := map[string]*desired.Blocker{}, true; again; again = r.holdMore(hold, refusals) {
		if refusals = r.planSources(ctx, hold); r.set == nil {
			return refusals
		}
		if err := r.updateForecast(ctx); err != nil {
			r.set = nil
			return err
		}
	}
	r.warn(r.set.Warnings...)
	if r.plan != nil {
		r.warn(r.plan.Warnings...)
		r.warn(r.session.Client.Warnings()...)
	}
	if err := r.deferSources(); err != nil {
		r.set, r.plan, r.sources, r.shards, r.hooks = nil, nil, nil, nil, nil
		return err
	}
	_, outputsErr := r.resolveOwnOutputs()
	errs := []error{refusals, outputsErr, r.planRetired(ctx)}
	for _, s := range r.selectedStacks() {
		errs = append(errs, s.refusals())
	}
	return errors.Join(errs...)
}

// planSources plans the Kubernetes sources. It leaves r.set nil if it fails for more than refusals.
func (r *Run) planSources(ctx context.Context, hold map[string]*desired.Blocker) (refusals error) {
	r.set, r.plan, r.sources, r.shards, r.hooks = nil, nil, nil, nil, nil
	set, err := r.build(ctx, hold)
	if err != nil {
		return err
	}
	if r.noCluster {
		r.set, r.sources = set, r.newSources(set, nil)
		return nil
	}
	r.emit(report.Event{Stage: report.StagePlanning})
	r.planner = r.newPlanner()
	if r.plan, refusals = r.planner.Plan(ctx, set); r.plan == nil {
		r.warn(set.Warnings...)
		return refusals
	}
	r.set, r.sources = set, r.newSources(set, r.plan.Steps)
	for _, s := range r.sources {
		s.planStacks()
	}
	r.planShards()
	return cmp.Or(r.planHooks(), refusals)
}

func (r *Run) build(ctx context.Context, hold map[string]*desired.Blocker) (*desired.Set, error) {
	if r.target != nil {
		return desired.Restored(ctx, r.config, r.session, r.mask, r.opts.Desired.Only, r.target.number, r.target.sources)
	}
	r.emit(report.Event{Stage: report.StageRendering})
	for _, edit := range r.opts.Desired.Edits {
		if edit.Apply == nil {
			return nil, fmt.Errorf("the transform %q has no Edit function", edit.Name)
		}
	}
	live := r.session
	if r.noCluster {
		live = nil
	}
	return desired.Build(ctx, r.config, live, r.mask, r.desiredOptions(hold))
}

func (r *Run) desiredOptions(hold map[string]*desired.Blocker) desired.Options {
	opts := r.opts.Desired
	opts.Outputs, opts.Hold, opts.NoClusterYet, opts.FindGenerated = r.outputs, hold, r.noCluster, r.opts.SavePlan != ""
	return opts
}

// Status adds readiness to a preview. What would stop an up becomes a warning, because Status itself has not failed.
func (r *Run) Status(ctx context.Context) error {
	err := r.planConfig(ctx)
	if r.set == nil {
		return err
	}
	for _, problem := range fault.List(err) {
		r.warn(problem.Source + ": " + problem.Message)
	}
	for _, s := range r.selectedStacks() {
		switch {
		case s.status != report.Planned:
		case s.snapshot.IsEmpty() && !s.isReference():
			s.status, s.message = report.NotReady, fmt.Sprintf("the stack %s has no resources", s.stack.Key())
		default:
			s.status = report.Ready
		}
	}
	if r.noCluster {
		return ctx.Err()
	}
	r.lastRun = r.describeLastRun(ctx)
	for _, s := range r.sources {
		if s.Held {
			continue
		}
		s.status, s.message = report.Ready, ready.Pending(ctx, r.session.Client, s.liveObjects(), s.Conditions)
		for _, step := range s.steps {
			if step.Action == report.Create {
				s.message = fmt.Sprintf("%s does not exist", step.Entry.ID)
				break
			}
		}
		if s.message != "" {
			s.status = report.NotReady
		}
	}
	return ctx.Err()
}

func (r *Run) describeLastRun(ctx context.Context) *report.Run {
	last := r.session.Inventory.LastRun
	if last == nil {
		return nil
	}
	run := &report.Run{Started: last.Started, By: last.By, Status: report.Status(last.Status)}
	if last.Status != inventory.RunDone {
		var err error
		if run.Running, err = lease.IsRenewedBy(ctx, r.session.Client.LeaseClient, r.session.Namespace, r.config.Name, last.By); err != nil {
			r.warn(fmt.Sprintf("the last run is shown as failed, but may still be running; its lock cannot be read: %v", err))
		}
	}
	return run
}
