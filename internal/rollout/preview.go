package rollout

import (
	"cmp"
	"context"
	"fmt"

	"github.com/kdeploy/kdeploy/internal/fault"
	"github.com/kdeploy/kdeploy/internal/kube/ready"
	"github.com/kdeploy/kdeploy/internal/source/desired"
	"github.com/kdeploy/kdeploy/internal/state/inventory"
	"github.com/kdeploy/kdeploy/internal/state/lease"
	"github.com/kdeploy/kdeploy/stacks/report"
)

// Validate renders and validates without a cluster.
func (r *Run) Validate(ctx context.Context) error {
	if err := r.config.Validate(); err != nil {
		return err
	}
	set, err := r.build(ctx)
	if err == nil {
		r.sources = r.newSources(set, nil)
	}
	return err
}

// Preview plans, and writes nothing.
func (r *Run) Preview(ctx context.Context) error {
	if err := r.config.Validate(); err != nil {
		return err
	}
	if err := r.open(ctx); err != nil {
		return err
	}
	return r.planUp(ctx)
}

// planUp is all that preview and up share.
func (r *Run) planUp(ctx context.Context) error {
	r.plan, r.sources, r.shards, r.hooks = nil, nil, nil, nil
	set, err := r.build(ctx)
	if err != nil {
		return err
	}
	r.emit(report.Event{Stage: report.StagePlanning})
	r.planner = r.newPlanner()
	var refusals error
	if r.plan, refusals = r.planner.Plan(ctx, set); r.plan == nil {
		return refusals
	}
	r.warn(r.plan.Warnings...)
	r.warn(r.session.Client.Warnings()...)
	r.sources = r.newSources(set, r.plan.Steps)
	r.planStacks(set)
	return cmp.Or(r.planHooks(), refusals)
}

func (r *Run) build(ctx context.Context) (*desired.Set, error) {
	r.emit(report.Event{Stage: report.StageRendering})
	for _, edit := range r.opts.Desired.Edits {
		if edit.Apply == nil {
			return nil, fmt.Errorf("the transform %q has no Edit function", edit.Name)
		}
	}
	set, err := desired.Build(ctx, r.config, r.session, r.mask, r.opts.Desired)
	if err != nil {
		return nil, err
	}
	r.warn(set.Warnings...)
	return set, nil
}

// Status adds readiness to a preview. What would stop an up becomes a warning, because Status itself has not failed.
func (r *Run) Status(ctx context.Context) error {
	err := r.Preview(ctx)
	if r.plan == nil {
		return err
	}
	for _, problem := range fault.List(err) {
		r.warn(problem.Source + ": " + problem.Message)
	}
	r.lastRun = r.describeLastRun(ctx)
	for _, s := range r.sources {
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
