package rollout

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/kdeploy/kdeploy/config"
	"github.com/kdeploy/kdeploy/internal/fault"
	"github.com/kdeploy/kdeploy/internal/pulumi/project"
	"github.com/kdeploy/kdeploy/internal/selection"
	"github.com/kdeploy/kdeploy/internal/source/desired"
	"github.com/kdeploy/kdeploy/internal/state/inventory"
	"github.com/kdeploy/kdeploy/stacks/report"
)

// Destroy prunes everything that the inventory lists, and takes the Pulumi projects last.
func Destroy(ctx context.Context, req Request) (Result, error) {
	return perform(ctx, req, func(d *Deployment) (Result, error) {
		g := &gate{d: d, confirm: d.Confirm}
		why := g.writing(commandDestroy)
		err := d.open(ctx)
		if makers := clusterSourcesOf(req); len(makers) > 0 {
			onlyMakers := len(why.only) > 0 && len(d.Desired.Selection.Skip) == 0 &&
				!slices.ContainsFunc(why.only, func(name string) bool { return !slices.Contains(makers, name) })
			switch {
			case errors.Is(err, project.ErrNoCluster), err == nil && !d.session.Found(), err != nil && onlyMakers:
				return destroyWithoutState(ctx, d, why, g)
			case err != nil:
				return Result{}, fmt.Errorf("%w; if the cluster is gone, pass --only %s", err, makers[0])
			}
		}
		if err != nil {
			return Result{}, err
		}
		if !d.session.Found() {
			d.events.warn(fmt.Sprintf("%s has no state of %q, so there is nothing to destroy; if the state was lost, kdeploy up rebuilds it",
				d.session.Store.Location(), d.Config.Name))
			return Result{}, nil
		}
		return destroy(ctx, d, why, g)
	})
}

func destroy(ctx context.Context, d *Deployment, why purpose, g *gate) (Result, error) {
	p, err := planDestroy(ctx, d, why)
	locked, stale := ctx, false
	if err == nil {
		locked, stale, err = d.lock(ctx)
	}
	if err == nil && stale {
		p, err = planDestroy(locked, d, why)
	}
	if err == nil {
		_, err = g.Accept(p)
	}
	x := newExecution(d, p, g)
	if err != nil {
		return x.result(), err
	}
	d.start(x)
	d.recordObjects(x.plan.objects, 0)
	if err = x.prune(locked); err == nil {
		err = d.removeUnusedRecords(locked, x.plan)
	}
	for _, removal := range x.plan.objects.Removals {
		if removal.Implicit && removal.Action == report.Keep && !removal.Disowned {
			d.events.warn(fmt.Sprintf("%s is kept: %s", removal.ID, removal.Reason))
		}
	}
	onCluster, underCluster := splitAtCluster(x.plan)
	if err == nil {
		err = x.destroyStacks(locked, onCluster)
	}
	if err == nil {
		maps.DeleteFunc(d.session.Inventory.Handovers, func(source string, _ inventory.Handover) bool { return x.plan.selects(source) })
		d.markDestroyed(p.only == nil, underCluster)
	}
	if err = d.finish(locked, x, err); err == nil {
		d.disconnect(ctx)
		err = x.destroyStacks(ctx, underCluster)
	}
	return x.result(), err
}

// markDestroyed forgets the projects under the cluster if they are all that is left. The config leads to them,
// and the state can be purged only while the lock exists.
func (d *Deployment) markDestroyed(wholly bool, underCluster []*removedStack) {
	inv := d.session.Inventory
	if inv.Destroyed = wholly; len(inv.Objects)+len(inv.Releases) == 0 && len(inv.Projects) == len(underCluster) {
		d.forgetProjects(underCluster...)
	}
}

func planDestroy(ctx context.Context, d *Deployment, why purpose) (*Plan, error) {
	b := d.newPlanning(why)
	if d.Owner != "" && d.session.Found() && d.session.Inventory.Owner != d.Owner {
		return b.Plan, ErrOtherOwner
	}
	d.events.enter("", report.StagePlanning)
	if err := b.selectAmong(ctx, d.deployedSources()); err != nil {
		return b.Plan, err
	}
	empty := desired.Empty(b.only)
	b.needs, b.planner = desired.Needs(b.config), b.newPlanner(d.session)
	objects, err := b.planner.PlanDestroy(ctx, empty)
	if err != nil {
		return b.Plan, err
	}
	b.set, b.objects = empty, objects
	b.warn()
	if err := b.planRemovedStacks(ctx); err != nil {
		return b.Plan, err
	}
	return b.Plan, b.checkSkippedSurvive()
}

// checkSkippedSurvive refuses to destroy the cluster under the objects of a skipped source.
func (b *planning) checkSkippedSurvive() error {
	_, underCluster := splitAtCluster(b.Plan)
	if len(underCluster) == 0 {
		return nil
	}
	for _, entry := range b.d.session.Inventory.Entries() {
		if b.d.Desired.Selection.Skips(entry.Source) {
			return fmt.Errorf("the skipped source %s would be lost with the cluster; add --skip %s", entry.Source, underCluster[0].Source)
		}
	}
	return nil
}

// splitAtCluster sets apart the projects that make the cluster, and those that they need. They take the lock with them.
func splitAtCluster(p *Plan) (onCluster, underCluster []*removedStack) {
	for _, s := range p.removedStacks {
		isUnder := slices.ContainsFunc(project.ClusterSources(p.config), func(name string) bool {
			return p.needs.Reaches(name, func(need string) bool { return need == s.Source })
		})
		if isUnder && s.plan != nil && !s.kept {
			underCluster = append(underCluster, s)
		} else {
			onCluster = append(onCluster, s)
		}
	}
	return onCluster, underCluster
}

// destroyWithoutState takes the projects from the config too. It is for a state that never reached the cluster, or has gone with it.
func destroyWithoutState(ctx context.Context, d *Deployment, why purpose, g *gate) (Result, error) {
	d.disconnect(ctx)
	b := d.newPlanning(why)
	stacks, err := knownStacks(ctx, d)
	if err == nil {
		err = b.selectAmong(ctx, selection.NamesOf(b.config.Sources), d.deployedSources())
	}
	if err == nil {
		err = b.planStackRemovals(ctx, stacks)
	}
	if err == nil {
		_, err = g.Accept(b.Plan)
	}
	x := newExecution(d, b.Plan, g)
	if err == nil {
		d.changed = true
		err = x.destroyStacks(ctx, x.plan.removedStacks)
	}
	return x.result(), err
}

// knownStacks returns the stacks of the config's projects, and those that a state outside the cluster lists. The deepest come first.
func knownStacks(ctx context.Context, d *Deployment) (stacks []*project.Stack, _ error) {
	depths := desired.Needs(d.Config).Depths(nil)
	for _, source := range slices.Backward(desired.EnabledSources(d.Config)) {
		if source.Kind() == config.PulumiSource {
			stack, err := project.Locate(d.Config, source)
			if err != nil {
				return nil, fault.WithSource(source.Name, err)
			}
			stack.Depth, stacks = depths[source.Name], append(stacks, stack)
		}
	}
	if !d.hasStateInCluster() {
		if err := d.openState(ctx); err != nil {
			return nil, err
		}
		recorded, err := project.Recorded(ctx, d.Config, d.session)
		if err != nil {
			return nil, err
		}
		for _, stack := range recorded {
			if !slices.ContainsFunc(stacks, func(other *project.Stack) bool { return other.Key() == stack.Key() }) {
				stacks = append(stacks, stack)
			}
		}
	}
	slices.SortStableFunc(stacks, func(a, b *project.Stack) int { return b.Depth - a.Depth })
	return stacks, nil
}
