package rollout

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/kdeploy/kdeploy/internal/apply"
	"github.com/kdeploy/kdeploy/internal/fault"
	"github.com/kdeploy/kdeploy/internal/source/desired"
	"github.com/kdeploy/kdeploy/stacks/report"
)

// shard is the node that applies a share of the deployment's CRDs, whichever sources they come from.
type shard struct {
	run *Run
	*stack
	// crds are the members that belong to selected sources.
	crds    []desired.Definition
	timeout time.Duration
}

func (s *shard) Needs() []milestone { return s.run.clusterMilestones() }

func (s *shard) Provides() []milestone {
	provided := make([]milestone, len(s.crds))
	for i, crd := range s.crds {
		provided[i] = milestone{crd: crd.CRD.ID()}
	}
	return provided
}

func (s *shard) Skip(missed *milestone) {
	s.run.emit(report.Event{Unit: s.name, Stage: report.StageSkipped, Message: skippedMessage(missed)})
}

func (s *shard) Run(ctx context.Context, reach func(milestone)) error {
	err := fault.CatchPanic(func() error { return s.establish(ctx, reach) })
	s.run.emitOutcome(ctx, s.name, err)
	return err
}

// establish reaches each CRD that is served in the end, so that one bad CRD stops only the sources that use it.
func (s *shard) establish(ctx context.Context, reach func(milestone)) error {
	r := s.run
	clock := &clock{timeout: cmp.Or(s.timeout, r.timeoutOf(""))}
	applyErr := r.applyStacks(ctx, s.name, []*stack{s.stack}, clock)
	return errors.Join(applyErr, clock.run(ctx, func(ctx context.Context) error { return s.waitUntilServed(ctx, clock.timeout, reach) }))
}

func (s *shard) waitUntilServed(ctx context.Context, timeout time.Duration, reach func(milestone)) error {
	r := s.run
	applied := slices.DeleteFunc(slices.Clone(s.crds), func(crd desired.Definition) bool {
		return r.writer.Writes(crd.CRD.ID()) && !r.writer.Wrote(crd.CRD.ID())
	})
	failures := apply.WaitEstablished(ctx, r.session.Client, applied, apply.Options{Timeout: timeout, Progress: r.progress(s.name, report.StageWaiting)})
	var errs []error
	for _, crd := range applied {
		if err := failures[crd.CRD.ID()]; err != nil {
			errs = append(errs, fault.WithSource(crd.CRD.Source, err))
		} else {
			reach(milestone{crd: crd.CRD.ID()})
		}
	}
	return errors.Join(errs...)
}
