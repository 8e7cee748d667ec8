package rollout

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/kdeploy/kdeploy/internal/apply"
	"github.com/kdeploy/kdeploy/internal/fault"
	"github.com/kdeploy/kdeploy/internal/object"
	"github.com/kdeploy/kdeploy/internal/plan"
	"github.com/kdeploy/kdeploy/internal/source/desired"
	"github.com/kdeploy/kdeploy/internal/state"
	"github.com/kdeploy/kdeploy/stacks/report"
)

// The API server is the limit, so more shards gain next to nothing. docs/performance.md has the measurements.
const (
	crdsPerShard = 250
	maxShards    = 4
)

// shardUnit is a share of the deployment's CRDs, whichever sources they come from.
type shardUnit struct {
	unit
	stack *stack
	// crds are the members that belong to selected sources.
	crds    []desired.Definition
	timeout time.Duration
}

// shardsOf gives each CRD a shard, and notes that in its inventory entry.
func shardsOf(p *Plan) (shards []*shardUnit) {
	crds := shardMembers(p)
	if len(crds) == 0 {
		return nil
	}
	stacks := make([]*stack, min(cmp.Or(p.config.CRDs.Shards, min(ceilDiv(len(crds), crdsPerShard), maxShards)), len(crds)))
	for i := range stacks {
		stacks[i] = &stack{name: fmt.Sprint(state.ShardPrefix, i)}
	}
	distribute(crds, stacks, ceilDiv(len(crds), len(stacks)))
	for _, s := range stacks {
		shard := &shardUnit{unit: unit{name: s.name}, stack: s}
		for _, m := range s.members {
			if m.step == nil {
				p.objects.Owned[m.entry.ID] = *m.entry
				continue
			}
			shard.crds, shard.timeout = append(shard.crds, desired.DefinitionOf(m.step.Object)), max(shard.timeout, p.set.Source(m.entry.Source).Timeout)
		}
		shards = append(shards, shard)
	}
	return shards
}

// shardMembers returns nothing for a plan that concerns no CRD, so that the shards stay as they are.
func shardMembers(p *Plan) (crds []member) {
	selected := map[object.ID]bool{}
	for _, u := range p.sources {
		for _, step := range u.steps {
			if !step.Unowned && step.Entry.IsCRD() {
				crds, selected[step.Entry.ID] = append(crds, memberFor(step)), true
			}
		}
	}
	if len(crds) == 0 && !slices.ContainsFunc(p.objects.Removals, (*plan.Removal).IsCRD) {
		return nil
	}
	// The CRDs of a source that is deferred or outside --only stay members as they were last applied. Nothing is written to them.
	for id, entry := range p.objects.Owned {
		if id.IsCRD() && !selected[id] && !p.set.Settles(entry.Source) && entry.UID != "" {
			crds = append(crds, member{entry: &entry, action: report.Same, digest: entry.ManifestDigest})
		}
	}
	return crds
}

func (u *shardUnit) needs(p *Plan) []milestone { return finished(p.clusterSources) }

func (u *shardUnit) provides() []milestone {
	provided := make([]milestone, len(u.crds))
	for i, crd := range u.crds {
		provided[i] = milestone{crd: crd.CRD.ID()}
	}
	return provided
}

// apply reaches each CRD that is served in the end, so that one bad CRD stops only the sources that use it.
func (u *shardUnit) apply(ctx context.Context, x *execution, reach func(milestone)) (outcome, error) {
	clock := &clock{timeout: cmp.Or(u.timeout, x.plan.timeoutOf(""))}
	errs := []error{x.applyStacks(ctx, u.name, []*stack{u.stack}, clock)}
	applied := slices.DeleteFunc(slices.Clone(u.crds), func(crd desired.Definition) bool {
		return x.writer.Writes(crd.CRD.ID()) && !x.writer.Wrote(crd.CRD.ID())
	})
	limited, cancel := context.WithTimeout(ctx, clock.timeout-clock.used)
	defer cancel()
	failures := apply.WaitEstablished(limited, x.client(), applied, apply.Options{Timeout: clock.timeout, Progress: x.events.progress(u.name, report.StageWaiting)})
	for _, crd := range applied {
		if err := failures[crd.CRD.ID()]; err != nil {
			errs = append(errs, fault.WithSource(crd.CRD.Source, err))
		} else {
			reach(milestone{crd: crd.CRD.ID()})
		}
	}
	if err := fault.Join(errs...); err != nil {
		return outcome{status: report.Skipped, message: stoppedMessage}, err
	}
	return outcome{status: report.Ready}, nil
}
