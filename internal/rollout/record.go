package rollout

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/kdeploy/kdeploy/internal/fault"
	"github.com/kdeploy/kdeploy/internal/plan"
	"github.com/kdeploy/kdeploy/internal/pulumi/project"
	"github.com/kdeploy/kdeploy/internal/source/render"
	"github.com/kdeploy/kdeploy/internal/state/inventory"
	"github.com/kdeploy/kdeploy/internal/state/lease"
	"github.com/kdeploy/kdeploy/internal/state/session"
	"github.com/kdeploy/kdeploy/stacks/report"
)

// start notes a run in the inventory in memory. It counts as failed until finish says otherwise.
func (d *Deployment) start(x *execution) {
	d.changed, x.started = true, true
	d.session.Inventory.LastRun = &inventory.Run{Started: d.started.UTC().Truncate(time.Second), By: lease.Identity(), Status: inventory.RunFailed}
}

// recordIntent stores what the run is about to create, so that all of it is found again after a crash.
func (d *Deployment) recordIntent(ctx context.Context, x *execution) error {
	if x.started {
		if err := d.recordRevision(ctx, x, nil); err != nil {
			return err
		}
	}
	p, inv := x.plan, d.session.Inventory
	inv.Owner, inv.Environment, inv.Destroyed = cmp.Or(d.Owner, inv.Owner), d.Config.Environment, false
	if p.command == commandUp && hasOtherConfigs(d.Config, inv) {
		inv.Configs = configsOf(d.Config)
	}
	p.objects.MarkIntent(x.revision.Number)
	d.reviseHandovers(p)
	if err := fault.Join(d.trackSources(ctx, p), d.recordProjects(ctx, p)); err != nil {
		return err
	}
	d.recordObjects(p.objects, x.revision.Number)
	d.markStale(p.stacks())
	return d.session.Save(ctx)
}

// recordLateIntent is recordIntent for a deferred source, while other units run.
func (d *Deployment) recordLateIntent(ctx context.Context, late *Plan, revision int) error {
	if err := d.trackSources(ctx, late); err != nil {
		return err
	}
	d.releases.MarkLeaving(late.objects.Uninstalls, revision)
	d.session.WithInventory(func(inv *inventory.Inventory) {
		inv.LeftBehind = late.objects.LeftBehind
		plan.RecordSteps(inv, late.objects.Steps)
	})
	d.markStale(late.stacks())
	return d.session.Save(ctx)
}

func (d *Deployment) trackSources(ctx context.Context, p *Plan) error {
	for _, u := range p.sources {
		if u.isDeferred() {
			continue
		}
		u.markUnfinishedJobs(func(step *plan.Step) bool { return !step.Writes() })
		// The inventory names the hooks that have run.
		if slices.ContainsFunc(u.Hooks, func(hook render.Hook) bool { return hook.Object.SecretID.Any() }) {
			d.session.WithInventory(func(inv *inventory.Inventory) { inv.Sealed = true })
		}
		if u.Release != nil {
			if err := d.releases.Track(ctx, u.Release, secretsOf(p.config, u.Source)); err != nil {
				return err
			}
		}
	}
	return nil
}

// recordProjects leaves out a stack that does not exist yet, so that one that is listed and missing is known to be lost.
func (d *Deployment) recordProjects(ctx context.Context, p *Plan) error {
	var stacks []*project.Stack
	for _, u := range p.selectedProjects() {
		if !u.isReference() && u.snapshot.Exists {
			stacks = append(stacks, u.stackIn(p))
		}
	}
	return project.Record(ctx, d.Config, d.session, stacks)
}

// recordProject stores a project's stack once that exists, while other units run.
func (d *Deployment) recordProject(ctx context.Context, stack *project.Stack) error {
	if err := project.Record(ctx, d.Config, d.session, []*project.Stack{stack}); err != nil {
		return err
	}
	return d.session.Save(ctx)
}

// recordObjects puts a plan's objects into the inventory in memory. No unit may be running.
func (d *Deployment) recordObjects(objects *plan.Plan, revision int) {
	d.releases.MarkLeaving(objects.Uninstalls, revision)
	objects.Record(d.session.Inventory)
}

// saveSteps stores the results of some steps at once, while other units run.
func (d *Deployment) saveSteps(ctx context.Context, steps []*plan.Step) error {
	d.session.WithInventory(func(inv *inventory.Inventory) { plan.RecordSteps(inv, steps) })
	return d.session.Save(ctx)
}

func (d *Deployment) recordRemovals(removals []*plan.Removal) {
	for _, removal := range removals {
		if inv := d.session.Inventory; removal.TakenOver {
			inv.Departures = append(inv.Departures, inventory.Departure{ID: removal.ID, UID: removal.UID, Source: removal.Source})
		}
		if removal.Disowned || removal.Action == report.Delete && removal.Status == report.Done {
			delete(d.session.Inventory.Objects, removal.ID)
		}
	}
}

// removeUnusedRecords removes the releases that have no object left, and the stacks of shards and sources that no longer exist.
func (d *Deployment) removeUnusedRecords(ctx context.Context, p *Plan) error {
	inv := d.session.Inventory
	for _, u := range p.objects.Uninstalls {
		if !p.objects.HasObjectsOf(inv.Releases[u.Key], inv) {
			if err := d.releases.Remove(ctx, u.Key); err != nil {
				return err
			}
		}
	}
	for _, name := range unusedStacks(p, inv) {
		if err := d.session.Store.RemoveStack(ctx, name); err != nil {
			return err
		}
		delete(inv.Stacks, name)
	}
	return nil
}

// forgetProjects takes stacks out of the state, if there is one.
func (d *Deployment) forgetProjects(stacks ...*removedStack) {
	if d.session != nil {
		maps.DeleteFunc(d.session.Inventory.Projects, func(key, _ string) bool {
			return slices.ContainsFunc(stacks, func(s *removedStack) bool { return s.Key() == key })
		})
	}
}

// finish stores how far the run got, also after an interrupt. It returns the run's error together with its own.
func (d *Deployment) finish(ctx context.Context, x *execution, err error) error {
	inv := d.session.Inventory
	if err != nil {
		d.start(x)
	} else if inv.LastRun != nil {
		inv.LastRun.Status = inventory.RunDone
	}
	if ctx.Err() != nil {
		// Every running unit has failed with context.Canceled. The cause is reported once instead.
		err = fault.Join(context.Cause(ctx), fault.Without(err, context.Canceled))
		if !errors.Is(context.Cause(ctx), context.Canceled) && d.session.CheckLock() != nil {
			return err
		}
	}
	ctx, cancel := withGrace(ctx)
	defer cancel()
	if inv.Empty() && !x.plan.declares() {
		return fault.Join(err, d.session.Store.Purge(ctx))
	}
	x.progress.over = true
	var historyErr error
	if !x.started {
		historyErr = d.amendRevision(ctx, x.plan)
	} else if historyErr = d.recordRevision(ctx, x, err); historyErr != nil {
		// The history still has the run as failed. So must the inventory, or the next up would add no good revision.
		inv.LastRun.Status = inventory.RunFailed
	}
	return fault.Join(err, historyErr, d.session.Save(ctx))
}

// withGrace gives a context that has ended a short while more, for the work that an interrupt must not skip.
func withGrace(ctx context.Context) (context.Context, context.CancelFunc) {
	if ctx.Err() == nil {
		return context.WithCancel(ctx)
	}
	return context.WithTimeout(context.WithoutCancel(ctx), session.GracePeriod)
}
