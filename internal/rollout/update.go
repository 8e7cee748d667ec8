package rollout

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/kdeploy/kdeploy/internal/apply"
	"github.com/kdeploy/kdeploy/internal/fault"
	"github.com/kdeploy/kdeploy/internal/memory"
	"github.com/kdeploy/kdeploy/internal/object"
	"github.com/kdeploy/kdeploy/internal/pulumi/checkpoint"
	"github.com/kdeploy/kdeploy/internal/pulumi/engine"
	"github.com/kdeploy/kdeploy/internal/pulumi/provider"
	"github.com/kdeploy/kdeploy/internal/state/inventory"
	"github.com/kdeploy/kdeploy/stacks/report"
)

const (
	// minEngines run at once even with few cores, since they mostly wait for the server.
	minEngines = 4
	// engineGracePeriod lets an engine record how far it got after a timeout or an interrupt. Its writes stop at once.
	engineGracePeriod = 3 * time.Second
)

// engines are the engine processes, with a limit on how many are at work.
type engines struct {
	*engine.Pool
	slots *semaphore.Weighted
	limit int64
}

// newEngines starts no process.
func newEngines(deployment string, parallel int) *engines {
	limit := min(max(minEngines, runtime.GOMAXPROCS(0)), memory.Available().Children)
	if parallel > 0 {
		limit = min(limit, parallel)
	}
	return &engines{engine.NewPool(deployment), semaphore.NewWeighted(int64(limit)), int64(limit)}
}

// slotsFor is how many slots an engine takes while it works on these stacks. A shard takes two: the server is
// the limit for CRDs, and the run already holds all their schemas in memory.
func (e *engines) slotsFor(stacks []*stack) int64 {
	if stacks[0].isShard() {
		return min(2, e.limit)
	}
	return 1
}

// applyStacks updates those of a unit's stacks that have something to write. They share one batch, so
// that the waves hold across them. The unit's clock starts once an engine is free for it.
func (x *execution) applyStacks(ctx context.Context, unit string, stacks []*stack, clock *clock) error {
	var ids []object.ID
	var writing []*stack
	for _, s := range stacks {
		before := len(ids)
		for _, m := range s.members {
			if x.writer.Writes(m.entry.ID) {
				ids = append(ids, m.entry.ID)
			}
		}
		if len(ids) > before {
			writing = append(writing, s)
		}
	}
	if len(writing) == 0 {
		return nil
	}
	if err := x.d.engines.slots.Acquire(ctx, x.d.engines.slotsFor(writing)); err != nil {
		return err
	}
	return clock.run(ctx, func(ctx context.Context) error { return x.writeStacks(ctx, unit, writing, ids, clock.timeout) })
}

// writeStacks takes over the caller's engine slot.
func (x *execution) writeStacks(ctx context.Context, unit string, writing []*stack, ids []object.ID, timeout time.Duration) error {
	blocked, markBlocked := context.WithCancel(context.Background())
	defer markBlocked()
	progress := x.events.progress(unit, report.StageApplying)
	batch := x.writer.Batch(ctx, ids, apply.Options{Timeout: timeout, Progress: func(done, total int, waitingFor string) {
		if waitingFor != "" {
			markBlocked()
		}
		progress(done, total, waitingFor)
	}})
	announce := sync.OnceFunc(func() { progress(0, batch.Len(), "") })
	err := x.d.engines.eachStack(ctx, blocked, writing, func(s *stack) error {
		announce()
		return x.updateStack(ctx, s, unit, batch)
	})
	failures := batch.Finish()
	skipped := slices.ContainsFunc(ids, x.writer.Failed)
	switch {
	case failures != nil:
		return failures
	case (err != nil || skipped) && ctx.Err() != nil:
		return timeoutError(ctx, timeout)
	case err == nil && skipped:
		return errors.New("the embedded Pulumi engine left out some objects; this is a bug in kdeploy, please report it")
	default:
		return err
	}
}

// updateStaleStacks comes after pruning. It brings up to date the stacks that have changed without a
// write, as by an object that was pruned, or that moved to another source.
func (x *execution) updateStaleStacks(ctx context.Context) error {
	stale := x.d.markStale(x.plan.stacks())
	if len(stale) == 0 {
		return nil
	}
	if err := x.d.engines.slots.Acquire(ctx, x.d.engines.slotsFor(stale)); err != nil {
		return err
	}
	return x.d.engines.eachStack(ctx, context.Background(), stale, func(s *stack) error {
		unit := s.name
		if s.source != nil {
			unit = s.source.Name
		}
		ctx, cancel := context.WithTimeout(ctx, x.plan.timeoutOf(unit))
		defer cancel()
		return fault.Prefix("update the Pulumi stack "+s.name+": ", x.updateStack(ctx, s, unit, nil))
	})
}

// eachStack calls update for each stack: in the engine slot that the caller has acquired, and in more as they become
// free. It keeps that slot to the last stack, so that a unit whose clock runs does not queue again. Once blocked
// has ended it gives its slots up, since what the stacks wait for may be in a stack that is still queued.
func (e *engines) eachStack(ctx, blocked context.Context, stacks []*stack, update func(*stack) error) error {
	errs := make([]error, len(stacks))
	var next atomic.Int32
	needsSlots, allStarted := context.WithCancel(ctx)
	defer allStarted()
	work := func() {
		release := sync.OnceFunc(func() { e.slots.Release(e.slotsFor(stacks)) })
		defer release()
		defer context.AfterFunc(blocked, release)()
		defer allStarted()
		for i := int(next.Add(1)) - 1; i < len(stacks); i = int(next.Add(1)) - 1 {
			if errs[i] = ctx.Err(); errs[i] == nil {
				errs[i] = fault.CatchPanic(func() error { return update(stacks[i]) })
			}
		}
	}
	var running sync.WaitGroup
	running.Go(work)
	// One engine keeps the server and two cores busy, so more would only add their starts and their memory.
	for range min(len(stacks), max(1, runtime.GOMAXPROCS(0)/2)) - 1 {
		if e.slots.Acquire(needsSlots, e.slotsFor(stacks)) != nil {
			break
		}
		running.Go(work)
	}
	running.Wait()
	return fault.Distinct(fault.Join(errs...))
}

// updateStack runs `pulumi up` from the stack's stored checkpoint, and stores the result. With a nil batch
// nothing is written to the cluster. A failed write is no error here: the batch reports it.
func (x *execution) updateStack(ctx context.Context, s *stack, unit string, batch *apply.Batch) error {
	started := time.Now()
	defer func() { x.progress.addStackTime(s.name, time.Since(started)) }()
	store := x.d.session.Store
	stored, found, err := store.ReadCheckpoint(ctx, s.name)
	if err != nil {
		return err
	}
	update := engine.Update{
		Stack: s.name, Key: store.EngineKey(), Program: s.program(), Plan: s.providerPlan(batch), Retain: s.retained,
		Log: x.events.detail(unit),
	}
	graceful, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(engineGracePeriod, cancel) })()

	var result *engine.Result
	if found {
		if update.From, err = checkpoint.ForEngine(ctx, store, stored); err == nil {
			result, err = x.d.engines.Up(graceful, update)
		}
	}
	// The inventory, and not the checkpoint, says what is ours. So one that was edited or damaged need not stop the run.
	if result == nil && ctx.Err() == nil {
		unusable := err
		update.From = checkpoint.New(x.d.Config.Name, s.name)
		if result, err = x.d.engines.Up(graceful, update); err == nil && found {
			x.events.warn(fmt.Sprintf("the Pulumi stack %s was rebuilt from the config, because its checkpoint could not be used: %v", s.name, unusable))
		}
	}
	if result == nil {
		return cmp.Or(err, ctx.Err())
	}
	return fault.Join(err, x.d.storeStack(graceful, s, result))
}

func (s *stack) providerPlan(batch *apply.Batch) provider.Plan {
	p := provider.Plan{Actions: make(map[object.ID]report.Action, len(s.members))}
	ids := make(map[object.ID]object.ID, len(s.members))
	for _, m := range s.members {
		ids[m.listedID()], p.Actions[m.listedID()] = m.entry.ID, report.Same
		if batch != nil {
			p.Actions[m.listedID()] = m.action
		}
	}
	p.Apply = func(ctx context.Context, listed object.ID) error {
		if action, isMember := p.Actions[listed]; !isMember || action == report.Same {
			return fmt.Errorf("no write of %s is planned", listed)
		}
		return batch.Apply(ctx, ids[listed])
	}
	return p
}

func (d *Deployment) storeStack(ctx context.Context, s *stack, result *engine.Result) error {
	store := d.session.Store
	err := d.session.RetryWrite(ctx, func() error {
		data, err := checkpoint.ForState(ctx, store, result.Checkpoint)
		if err == nil {
			err = store.WriteCheckpoint(ctx, s.name, data)
		}
		if err == nil {
			err = store.AddToHistory(ctx, s.name, result.History)
		}
		return err
	})
	if err == nil && !result.WriteFailed {
		d.session.WithInventory(func(inv *inventory.Inventory) { inv.Stacks[s.name] = s.digest })
	}
	return err
}
