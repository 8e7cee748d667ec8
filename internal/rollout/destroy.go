package rollout

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/kdeploy/kdeploy/internal/fault"
	"github.com/kdeploy/kdeploy/internal/pulumi/project"
	"github.com/kdeploy/kdeploy/internal/state"
	"github.com/kdeploy/kdeploy/internal/state/session"
	"github.com/kdeploy/kdeploy/stacks/report"
)

// Destroy prunes everything that the inventory lists, and takes the Pulumi projects last.
func (r *Run) Destroy(ctx context.Context) error {
	r.command, r.writing = commandDestroy, true
	err := r.open(ctx)
	if makeCluster, only := r.clusterSources(), r.opts.Desired.Only; len(makeCluster) > 0 {
		onlyThose := len(only) > 0 && !slices.ContainsFunc(only, func(name string) bool { return !slices.Contains(makeCluster, name) })
		switch {
		case errors.Is(err, project.ErrNoCluster), err == nil && !r.session.Found(), err != nil && onlyThose:
			return r.destroyWithoutState(ctx)
		case err != nil:
			return fmt.Errorf("%w; if the cluster is gone, pass --only %s", err, makeCluster[0])
		}
	}
	if err != nil {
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
	locked, err := r.lock(ctx, r.planDestroy)
	if err != nil {
		return err
	}
	if err := r.accept(r.report(false), true); err != nil {
		return err
	}
	r.markStarted()
	r.plan.Record(r.session.Inventory)
	err = r.prune(locked)
	for _, removal := range r.plan.Removals {
		if removal.Implicit && removal.Action == report.Keep && !removal.Disowned {
			r.warn(fmt.Sprintf("%s is kept: %s", removal.ID, removal.Reason))
		}
	}
	onCluster, underCluster := r.splitAtCluster()
	if err == nil {
		err = r.destroyStacks(locked, onCluster)
	}
	if inv := r.session.Inventory; err == nil && len(inv.Objects)+len(inv.Releases) == 0 && len(inv.Projects) == len(underCluster) {
		clear(inv.Projects) // the config leads to the rest, and the state can be purged only while the lock exists
	}
	r.session.Inventory.Destroyed = err == nil && len(r.opts.Desired.Only) == 0
	if err = r.finish(locked, err); err != nil {
		return err
	}
	r.close(ctx)
	return r.destroyStacks(ctx, underCluster)
}

func (r *Run) planDestroy(ctx context.Context) (err error) {
	if err := r.checkOwner(); err != nil {
		return err
	}
	r.emit(report.Event{Stage: report.StagePlanning})
	r.hooks, r.planner = nil, r.newPlanner()
	if r.plan, err = r.planner.PlanDestroy(ctx, r.opts.Desired.Only); err != nil {
		return err
	}
	r.warn(r.plan.Warnings...)
	return errors.Join(r.planHooks(), r.planRetired(ctx))
}

// splitAtCluster sets apart the projects that make the cluster, and those that they need. They take the lock with them.
func (r *Run) splitAtCluster() (onCluster, underCluster []*retiredStack) {
	r.resetForecast()
	for _, s := range r.retired {
		isUnder := slices.ContainsFunc(project.ClusterSources(r.config), func(name string) bool {
			return r.forecast.reaches(name, func(need string) bool { return need == s.Source })
		})
		if isUnder && s.plan != nil && !s.kept {
			underCluster = append(underCluster, s)
		} else {
			onCluster = append(onCluster, s)
		}
	}
	return onCluster, underCluster
}

// destroyWithoutState takes the projects from the config too, where the state never reached the cluster or has gone with it.
func (r *Run) destroyWithoutState(ctx context.Context) error {
	r.close(ctx)
	r.resetForecast()
	depths := r.forecast.depths()
	var stacks []*project.Stack
	for _, source := range slices.Backward(r.enabledSources()) {
		if source.IsStack() && source.StackRef == "" {
			stack, err := project.Locate(r.config, source)
			if err != nil {
				return fault.WithSource(source.Name, err)
			}
			stacks = append(stacks, stack)
		}
	}
	for _, stack := range stacks {
		stack.Depth = depths[stack.Source]
	}
	recorded, err := r.recordedOutsideCluster(ctx)
	if err != nil {
		return err
	}
	for _, stack := range recorded {
		if !slices.ContainsFunc(stacks, func(other *project.Stack) bool { return other.Key() == stack.Key() }) {
			stacks = append(stacks, stack)
		}
	}
	slices.SortStableFunc(stacks, func(a, b *project.Stack) int { return b.Depth - a.Depth })
	if err := r.retire(ctx, stacks); err != nil {
		return err
	}
	if err := r.accept(r.report(false), true); err != nil {
		return err
	}
	r.changing = true
	return r.destroyStacks(ctx, r.retired)
}

func (r *Run) recordedOutsideCluster(ctx context.Context) (_ []*project.Stack, err error) {
	if _, inCluster := state.Namespace(r.config.State.Backend); inCluster {
		return nil, nil
	}
	if r.session, err = session.OpenState(ctx, r.config); err != nil {
		return nil, err
	}
	return project.Recorded(ctx, r.config, r.session)
}
