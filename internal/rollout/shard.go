package rollout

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
	maxShards    = 4
)

// shard is the node that applies a share of the deployment's CRDs, whichever sources they come from.
type shard struct {
	run *Run
	stack
	// crds are the members that belong to selected sources.
	crds    []desired.Definition
	timeout time.Duration
}

func isShard(stack string) bool { return strings.HasPrefix(stack, shardPrefix) }

func (r *Run) planShards(set *desired.Set) []*shard {
	var members []engine.Member
	selected := map[object.ID]*object.Object{}
	for _, step := range r.plan.Steps {
		if step.Entry.IsCRD() && !step.Unowned {
			members = append(members, engine.Member{ID: step.Entry.ID, Version: step.Entry.Version, Digest: step.Digest()})
			selected[step.Entry.ID] = step.Object
		}
	}
	if len(members) == 0 {
		return nil
	}
	// Under --only the other sources' CRDs stay members as they were last applied, and nothing is written to them.
	for id, entry := range r.plan.Owned {
		if id.IsCRD() && selected[id] == nil && !set.Selects(entry.Source) && entry.UID != "" {
			members = append(members, engine.Member{ID: id, Version: entry.Version, Digest: entry.ManifestDigest})
		}
	}
	slices.SortFunc(members, func(a, b engine.Member) int { return cmp.Compare(a.Name, b.Name) })

	count := cmp.Or(r.config.CRDs.Shards, min(1+(len(members)-1)/crdsPerShard, maxShards))
	shards := make([]*shard, min(count, len(members)))
	for i := range shards {
		name := fmt.Sprint(shardPrefix, i)
		shards[i] = &shard{run: r, stack: stack{name: name, unit: name, program: engine.CRDShard}}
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

func (*shard) Needs() []milestone { return nil }

func (s *shard) Provides() []milestone {
	provided := make([]milestone, len(s.crds))
	for i, crd := range s.crds {
		provided[i] = milestone{crd: crd.CRD.ID()}
	}
	return provided
}

func (s *shard) Skip(*milestone) {
	s.run.emit(report.Event{Unit: s.unit, Stage: report.StageSkipped, Message: stoppedMessage})
}

func (s *shard) Run(ctx context.Context, reach func(milestone)) error {
	err := fault.CatchPanic(func() error { return s.establish(ctx, reach) })
	s.run.emitOutcome(ctx, s.unit, err)
	return err
}

// establish reaches each CRD that is served in the end, so that one bad CRD stops only the sources that use it.
func (s *shard) establish(ctx context.Context, reach func(milestone)) error {
	r := s.run
	timeout := cmp.Or(s.timeout, r.timeoutOf(""))
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	errs := []error{r.runStack(ctx, &s.stack, timeout)}
	applied := slices.DeleteFunc(slices.Clone(s.crds), func(crd desired.Definition) bool {
		return r.writer.Writes(crd.CRD.ID()) && (!s.ran || r.writer.Failed(crd.CRD.ID()))
	})
	failures := apply.WaitEstablished(ctx, r.session.Client, applied, apply.Options{Timeout: timeout, Progress: r.progress(s.unit, report.StageWaiting)})
	for _, crd := range applied {
		if err := failures[crd.CRD.ID()]; err != nil {
			errs = append(errs, fault.WithSource(crd.CRD.Source, err))
		} else {
			reach(milestone{crd: crd.CRD.ID()})
		}
	}
	return errors.Join(errs...)
}
