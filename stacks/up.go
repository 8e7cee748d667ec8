package stacks

import (
	"context"
	"errors"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/kdeploy/kdeploy/internal/apply"
	"github.com/kdeploy/kdeploy/internal/fault"
	"github.com/kdeploy/kdeploy/internal/plan"
	"github.com/kdeploy/kdeploy/stacks/report"
)

// fewestEngines run at once even on a small machine, since they mostly wait for the server.
const fewestEngines = 4

// rollout is the part of an up that applies.
type rollout struct {
	*run
	writer *apply.Writer
	// engines bounds the engine processes.
	engines chan struct{}
}

func (r *run) up(ctx context.Context) error {
	r.writing = true
	if err := r.preview(ctx); err != nil {
		return err
	}
	ctx, err := r.lock(ctx, r.planUp)
	if err != nil {
		return err
	}
	planned := r.report(false)
	deletes := slices.ContainsFunc(r.plan.Removals, func(removal *plan.Removal) bool { return removal.Action == report.Delete })
	if (deletes || planned.Summary.Replace > 0) && r.opts.Confirm != nil && !r.opts.Confirm(planned) {
		return errNotConfirmed
	}
	if last := r.session.Inventory.LastRun; planned.HasChanges() || last == nil || last.Status != report.Done {
		r.begin()
	}
	if err := r.recordIntent(ctx); err != nil {
		return err
	}

	err = r.rollOut(ctx)
	r.plan.Record(r.session.Inventory)
	if err == nil {
		err = r.prune(ctx)
	}
	return r.conclude(ctx, err)
}

// recordIntent stores what the run is about to make, so that all of it is found again after a crash.
func (r *run) recordIntent(ctx context.Context) error {
	for _, s := range r.sources {
		for _, step := range s.steps {
			step.Entry.Unfinished = s.Wait && step.Entry.IsJob() && (step.Writes() || step.Entry.Unfinished)
		}
		if err := r.recordRelease(ctx, s); err != nil {
			return err
		}
	}
	// Once its objects are recorded under their new source, nothing tells a moved release from a removed one.
	for _, release := range r.plan.Retired {
		if len(release.PreDelete)+len(release.PostDelete) == 0 {
			if err := r.session.RemoveRelease(ctx, release.Key); err != nil {
				return err
			}
		}
	}
	inventory := r.session.Inventory
	for _, s := range r.stacks() {
		if _, known := inventory.Stacks[s.name]; !known {
			inventory.Stacks[s.name] = ""
		}
	}
	r.plan.Record(inventory)
	return r.session.Save(ctx)
}

// rollOut starts every shard and source at once. Each waits for what it depends
// on, and a failure stops only those that depend on it.
func (r *run) rollOut(ctx context.Context) error {
	engines := max(fewestEngines, runtime.GOMAXPROCS(0))
	if r.opts.Parallel > 0 {
		engines = min(engines, r.opts.Parallel)
	}
	o := &rollout{run: r, writer: apply.NewWriter(r.planner, r.plan.Steps), engines: make(chan struct{}, engines)}

	var group errgroup.Group
	errs := make([]error, len(r.shards)+len(r.sources))
	for i, s := range r.shards {
		group.Go(func() error {
			errs[i] = o.runShard(ctx, s)
			return nil
		})
	}
	for i, s := range r.sources {
		group.Go(func() error {
			errs[len(r.shards)+i] = o.runSource(ctx, s)
			return nil
		})
	}
	// Sources that share a Namespace all meet its failure.
	return errors.Join(group.Wait(), fault.Distinct(errors.Join(errs...)), ctx.Err())
}
