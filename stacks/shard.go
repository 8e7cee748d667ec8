package stacks

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/kdeploy/kdeploy/internal/apply"
	"github.com/kdeploy/kdeploy/internal/fault"
	"github.com/kdeploy/kdeploy/internal/object"
	"github.com/kdeploy/kdeploy/internal/pulumi/engine"
	"github.com/kdeploy/kdeploy/internal/source/desired"
	"github.com/kdeploy/kdeploy/stacks/report"
)

const (
	shardPrefix = "crds-"
	// The API server is the limit, so more shards gain next to nothing; docs/performance.md has the measurements.
	crdsPerShard = 250
	mostShards   = 4
)

// shard is a share of the deployment's CRDs, whichever sources they come from.
type shard struct {
	stack
	// crds are the members that the run concerns.
	crds    []desired.Definition
	timeout time.Duration

	done chan struct{}
	// unusable holds the members that were not applied or not established.
	unusable map[object.ID]bool
}

func isShard(stack string) bool { return strings.HasPrefix(stack, shardPrefix) }

func (r *run) planShards(set *desired.Set) []*shard {
	var members []engine.Member
	selected := map[object.ID]*object.Object{}
	for _, step := range r.plan.Steps {
		if step.Entry.IsCRD() && !step.Borrowed {
			members = append(members, engine.Member{ID: step.Entry.ID, Version: step.Entry.Version, Digest: step.Digest()})
			selected[step.Entry.ID] = step.Object
		}
	}
	if len(members) == 0 {
		return nil
	}
	// Under --only the other sources' CRDs stay members as they were last applied, and nothing is written to them.
	for id, entry := range r.session.Inventory.Objects {
		if id.IsCRD() && selected[id] == nil && !set.Selects(entry.Source) && entry.UID != "" {
			members = append(members, engine.Member{ID: id, Version: entry.Version, Digest: entry.Declared})
		}
	}
	slices.SortFunc(members, func(a, b engine.Member) int { return cmp.Compare(a.Name, b.Name) })

	count := cmp.Or(r.config.CRDs.Shards, min(1+(len(members)-1)/crdsPerShard, mostShards))
	shards := make([]*shard, min(count, len(members)))
	for i := range shards {
		name := fmt.Sprint(shardPrefix, i)
		shards[i] = &shard{stack: stack{name: name, unit: name, program: engine.CRDShard}, done: make(chan struct{})}
	}
	for i, member := range members {
		s := shards[i%len(shards)]
		s.members = append(s.members, member)
		if crd := selected[member.ID]; crd != nil {
			s.crds, s.timeout = append(s.crds, desired.DefinitionOf(crd)), max(s.timeout, set.Source(crd.Source).Timeout)
		}
	}
	return shards
}

func (o *rollout) runShard(ctx context.Context, s *shard) error {
	defer close(s.done)
	s.unusable = map[object.ID]bool{}
	for _, crd := range s.crds {
		s.unusable[crd.CRD.ID()] = true
	}
	err := fault.Guard(func() error { return o.establish(ctx, s) })
	o.end(ctx, s.unit, err)
	return err
}

func (o *rollout) establish(ctx context.Context, s *shard) error {
	timeout := cmp.Or(s.timeout, o.timeoutOf(""))
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	errs := []error{o.runStack(ctx, &s.stack, timeout)}

	applied := slices.DeleteFunc(slices.Clone(s.crds), func(crd desired.Definition) bool {
		return o.writer.Writes(crd.CRD.ID()) && (!s.ran || o.writer.Failed(crd.CRD.ID()))
	})
	failures := apply.Establish(ctx, o.session.Client, applied, apply.Options{Timeout: timeout, Progress: o.progress(s.unit, report.StageWaiting)})
	for _, crd := range applied {
		if err := failures[crd.CRD.ID()]; err != nil {
			errs = append(errs, fault.In(crd.CRD.Source, err))
		} else {
			delete(s.unusable, crd.CRD.ID())
		}
	}
	return errors.Join(errs...)
}

// end tells how a unit ended.
func (r *run) end(ctx context.Context, unit string, err error) {
	switch {
	case err == nil:
		r.emit(report.Event{Unit: unit, Stage: report.StageDone})
	case ctx.Err() != nil:
		r.emit(report.Event{Unit: unit, Stage: report.StageSkipped, Message: "the run was stopped"})
	default:
		r.emit(report.Event{Unit: unit, Stage: report.StageFailed, Message: headline(err)})
	}
}

func headline(err error) string {
	first, _, _ := strings.Cut(fault.List(err)[0].Message, "\n")
	return first
}
