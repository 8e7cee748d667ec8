package rollout

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/kdeploy/kdeploy/internal/apply"
	"github.com/kdeploy/kdeploy/internal/object"
	"github.com/kdeploy/kdeploy/internal/pulumi/engine"
	"github.com/kdeploy/kdeploy/internal/state/inventory"
	"github.com/kdeploy/kdeploy/stacks/report"
)

// stack is the Pulumi stack of a source or a shard.
type stack struct {
	name string
	// unit is the source or the shard.
	unit    string
	program engine.Program
	members []engine.Member

	ran  bool
	took time.Duration
}

func (r *Run) stacks() []*stack {
	var all []*stack
	for _, s := range r.shards {
		all = append(all, &s.stack)
	}
	for _, s := range r.sources {
		all = append(all, &s.stack)
	}
	return all
}

// runStack starts no engine where nothing is to be written and the stored
// checkpoint lists the members. With such a checkpoint it registers only the writes.
func (r *Run) runStack(ctx context.Context, s *stack, timeout time.Duration) error {
	slices.SortFunc(s.members, func(a, b engine.Member) int {
		return cmp.Or(cmp.Compare(apply.WaveOf(a.ID), apply.WaveOf(b.ID)), cmp.Compare(a.String(), b.String()), cmp.Compare(a.Group, b.Group))
	})
	digest := r.session.Store.Digest(fmt.Appendf(nil, "%s %#v", s.program, s.members))
	var listed bool
	r.session.WithInventory(func(inv *inventory.Inventory) { listed = inv.Stacks[s.name] == digest })
	members := s.members
	if listed {
		if members = slices.DeleteFunc(slices.Clone(members), func(m engine.Member) bool { return !r.writer.Writes(m.ID) }); len(members) == 0 {
			return nil
		}
	}

	checkpoint, err := r.runEngine(ctx, s, members, timeout)
	if err != nil || listed {
		return err
	}
	if err := r.session.WriteCheckpoint(ctx, s.name, checkpoint); err != nil {
		return err
	}
	r.session.WithInventory(func(inv *inventory.Inventory) { inv.Stacks[s.name] = digest })
	return nil
}

func (r *Run) runEngine(ctx context.Context, s *stack, members []engine.Member, timeout time.Duration) ([]byte, error) {
	select {
	case r.engines <- struct{}{}:
	case <-ctx.Done():
		return nil, timeoutError(ctx, timeout)
	}
	// A stack that has to wait gives up its slot, since what it waits for may be in a stack that is still queued.
	releaseSlot := sync.OnceFunc(func() { <-r.engines })
	defer releaseSlot()
	started := time.Now()
	defer func() { s.ran, s.took = true, time.Since(started) }()

	ids := make([]object.ID, len(members))
	for i, member := range members {
		ids[i] = member.ID
	}
	progress := r.progress(s.unit, report.StageApplying)
	batch := r.writer.Batch(ctx, ids, apply.Options{Timeout: timeout, Progress: func(done, total int, waitingFor string) {
		if waitingFor != "" {
			releaseSlot()
		}
		progress(done, total, waitingFor)
	}})
	progress(0, batch.Len(), "")
	checkpoint, err := engine.Up(ctx, engine.Stack{
		Project: r.config.Name, Name: s.name, Program: s.program, Component: s.unit, Members: members,
		KubeVersion: r.session.Client.Version.GitVersion, Apply: batch.Apply,
		Log: func(line string) { r.emit(report.Event{Unit: s.unit, Stage: report.StageDetail, Message: line}) },
	})
	if failures := batch.Finish(); failures != nil {
		return nil, failures
	}
	if err != nil && ctx.Err() != nil {
		return nil, timeoutError(ctx, timeout)
	}
	if err == nil && slices.ContainsFunc(ids, r.writer.Failed) {
		err = errors.New("the embedded Pulumi engine left out some objects; this is a bug in kdeploy, please report it")
	}
	return checkpoint, err
}

// dropStaleStacks removes the checkpoints of shards and sources that no longer exist.
func (r *Run) dropStaleStacks(ctx context.Context) error {
	inv := r.session.Inventory
	inUse := map[string]bool{}
	for _, s := range r.stacks() {
		inUse[s.name] = true
	}
	for _, name := range inv.Sources() {
		inUse[stackOf(name)] = inUse[stackOf(name)] || len(r.opts.Desired.Only) > 0 && !slices.Contains(r.opts.Desired.Only, name)
	}
	for name := range inv.Stacks {
		if inUse[name] || isShard(name) && len(r.opts.Desired.Only) > 0 && len(r.shards) == 0 {
			continue
		}
		if err := r.session.Store.RemoveCheckpoint(ctx, name); err != nil {
			return err
		}
		delete(inv.Stacks, name)
	}
	return nil
}
