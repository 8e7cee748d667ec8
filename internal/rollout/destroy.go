package rollout

import (
	"context"
	"fmt"

	"github.com/kdeploy/kdeploy/stacks/report"
)

// Destroy prunes everything that the inventory lists.
func (r *Run) Destroy(ctx context.Context) error {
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
	planned := r.report(false)
	if r.opts.Confirm != nil && !r.opts.Confirm(planned) {
		return ErrNotConfirmed
	}
	r.announce(planned)
	r.markStarted()
	r.plan.Record(r.session.Inventory)
	err = r.prune(ctx)
	for _, removal := range r.plan.Removals {
		if removal.Implicit && removal.Action == report.Keep && !removal.Disowned {
			r.warn(fmt.Sprintf("%s is kept: %s", removal.ID, removal.Reason))
		}
	}
	return r.finish(ctx, err)
}

func (r *Run) planDestroy(ctx context.Context) (err error) {
	r.emit(report.Event{Stage: report.StagePlanning})
	r.hooks, r.planner = nil, r.newPlanner()
	if r.plan, err = r.planner.PlanDestroy(ctx, r.opts.Desired.Only); err != nil {
		return err
	}
	r.warn(r.plan.Warnings...)
	return r.planHooks()
}
