package stacks

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/kdeploy/kdeploy/internal/apply"
	"github.com/kdeploy/kdeploy/internal/kube/ready"
	"github.com/kdeploy/kdeploy/internal/object"
	"github.com/kdeploy/kdeploy/internal/pulumi/engine"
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

func (r *run) stacks() []*stack {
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
func (o *rollout) runStack(ctx context.Context, s *stack, timeout time.Duration) error {
	slices.SortFunc(s.members, func(a, b engine.Member) int {
		return cmp.Or(cmp.Compare(apply.WaveOf(a.ID), apply.WaveOf(b.ID)), cmp.Compare(a.String(), b.String()), cmp.Compare(a.Group, b.Group))
	})
	digest := o.session.Store.Digest(fmt.Appendf(nil, "%s %#v", s.program, s.members))
	o.inventoryMu.Lock()
	listed := o.session.Inventory.Stacks[s.name] == digest
	o.inventoryMu.Unlock()
	members := s.members
	if listed {
		if members = slices.DeleteFunc(slices.Clone(members), func(m engine.Member) bool { return !o.writer.Writes(m.ID) }); len(members) == 0 {
			return nil
		}
	}

	checkpoint, err := o.runEngine(ctx, s, members, timeout)
	if err != nil || listed {
		return err
	}
	if err := o.session.WriteCheckpoint(ctx, s.name, checkpoint); err != nil {
		return err
	}
	o.inventoryMu.Lock()
	defer o.inventoryMu.Unlock()
	o.session.Inventory.Stacks[s.name] = digest
	return nil
}

func (o *rollout) runEngine(ctx context.Context, s *stack, members []engine.Member, timeout time.Duration) ([]byte, error) {
	select {
	case o.engines <- struct{}{}:
	case <-ctx.Done():
		return nil, unfinished(ctx, timeout)
	}
	// A stalled stack makes room, since the one that can help it may be next in line.
	makeRoom := sync.OnceFunc(func() { <-o.engines })
	defer makeRoom()
	started := time.Now()
	defer func() { s.ran, s.took = true, time.Since(started) }()

	ids := make([]object.ID, len(members))
	for i, member := range members {
		ids[i] = member.ID
	}
	progress := o.progress(s.unit, report.StageApplying)
	batch := o.writer.Batch(ctx, ids, apply.Options{Timeout: timeout, Progress: func(done, total int, waitingFor string) {
		if waitingFor != "" {
			makeRoom()
		}
		progress(done, total, waitingFor)
	}})
	progress(0, batch.Len(), "")
	checkpoint, err := engine.Up(ctx, engine.Stack{
		Project: o.config.Name, Name: s.name, Program: s.program, Component: s.unit, Members: members,
		KubeVersion: o.session.Client.Version.GitVersion, Apply: batch.Apply,
		Log: func(line string) { o.emit(report.Event{Unit: s.unit, Stage: report.StageDetail, Message: line}) },
	})
	if failures := batch.Finish(); failures != nil {
		return nil, failures
	}
	if err != nil && ctx.Err() != nil {
		return nil, unfinished(ctx, timeout)
	}
	if err == nil && slices.ContainsFunc(ids, o.writer.Failed) {
		err = errors.New("the embedded Pulumi engine left out some objects; this is a bug in kdeploy, please report it")
	}
	return checkpoint, err
}

// unfinished words the end of ctx.
func unfinished(ctx context.Context, timeout time.Duration) error {
	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return fmt.Errorf("not applied %s; raise the timeout", ready.After(timeout))
	}
	return ctx.Err()
}

// dropStaleStacks removes the checkpoints of shards and sources that are no more.
func (r *run) dropStaleStacks(ctx context.Context) error {
	inventory := r.session.Inventory
	inUse := map[string]bool{}
	for _, s := range r.stacks() {
		inUse[s.name] = true
	}
	for _, name := range inventory.Sources() {
		inUse[stackOf(name)] = inUse[stackOf(name)] || len(r.opts.Only) > 0 && !slices.Contains(r.opts.Only, name)
	}
	for name := range inventory.Stacks {
		if inUse[name] || isShard(name) && len(r.opts.Only) > 0 && len(r.shards) == 0 {
			continue
		}
		if err := r.session.Store.RemoveCheckpoint(ctx, name); err != nil {
			return err
		}
		delete(inventory.Stacks, name)
	}
	return nil
}
