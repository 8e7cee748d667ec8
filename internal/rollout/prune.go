package rollout

import (
	"context"

	"github.com/kdeploy/kdeploy/internal/apply/prune"
	"github.com/kdeploy/kdeploy/stacks/report"
)

// prune carries out the plan's removals, and takes what is gone out of the state.
func (r *Run) prune(ctx context.Context) error {
	if err := r.releases.BeginUninstalls(ctx, r.plan.Uninstalls); err != nil {
		return err
	}
	err := prune.Run(ctx, r.session.Client, r.planner, r.plan, prune.Options{
		Timeout: r.timeoutOf, Parallel: r.session.Client.Parallel, Hooks: r.runDeleteHooks, Progress: r.progress("", report.StagePruning),
	})
	for _, removal := range r.plan.Removals {
		if removal.Action == report.Keep && err == nil {
			removal.Status = report.Done
		}
		if removal.Disowned || removal.Action == report.Delete && removal.Status == report.Done {
			delete(r.session.Inventory.Objects, removal.ID)
		}
	}
	if err != nil {
		return err
	}
	if err := r.releases.FinishUninstalls(ctx, r.plan.Uninstalls); err != nil {
		return err
	}
	return r.removeUnusedStacks(ctx)
}
