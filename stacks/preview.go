package stacks

import (
	"context"
	"fmt"

	"github.com/kdeploy/kdeploy/internal/fault"
	"github.com/kdeploy/kdeploy/internal/kube/ready"
	"github.com/kdeploy/kdeploy/stacks/report"
)

func (r *run) validate(ctx context.Context) error {
	if err := r.config.Validate(); err != nil {
		return err
	}
	set, err := r.build(ctx)
	if err == nil {
		r.sources = newSources(set, nil)
	}
	return err
}

func (r *run) preview(ctx context.Context) error {
	if err := r.config.Validate(); err != nil {
		return err
	}
	if err := r.open(ctx); err != nil {
		return err
	}
	return r.planUp(ctx)
}

// planUp is all that preview and up share.
func (r *run) planUp(ctx context.Context) error {
	r.plan, r.sources, r.shards, r.hooks = nil, nil, nil, nil
	set, err := r.build(ctx)
	if err != nil {
		return err
	}
	r.emit(report.Event{Stage: report.StagePlanning})
	var objections error
	if r.plan, objections = r.planner.Plan(ctx, set); r.plan == nil {
		return objections
	}
	r.warn(r.plan.Warnings...)
	r.warn(r.session.Client.Warnings()...)
	r.sources, r.shards = newSources(set, r.plan.Steps), r.planShards(set)
	for _, s := range r.sources {
		if err := r.planHooks(s); err != nil {
			return err
		}
	}
	r.planDeleteHooks()
	return objections
}

// status passes on what would stop an up as warnings: they are part of the status, and no failure to tell it.
func (r *run) status(ctx context.Context) error {
	err := r.preview(ctx)
	if r.plan == nil {
		return err
	}
	for _, problem := range fault.List(err) {
		r.warn(problem.Source + ": " + problem.Message)
	}
	r.lastRun = r.session.Inventory.LastRun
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
