package rollout

import (
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kdeploy/kdeploy/internal/apply"
	"github.com/kdeploy/kdeploy/internal/fault"
	"github.com/kdeploy/kdeploy/internal/kube/ready"
	"github.com/kdeploy/kdeploy/internal/object"
	"github.com/kdeploy/kdeploy/internal/plan"
	"github.com/kdeploy/kdeploy/internal/release"
	"github.com/kdeploy/kdeploy/internal/source/desired"
	"github.com/kdeploy/kdeploy/stacks/report"
)

// source is the node that deploys one selected source.
type source struct {
	*desired.Source
	run *Run
	// stacks are more than one only for a very large source.
	stacks []*stack
	// steps leave out the namespace that is created for it.
	steps []*plan.Step
	// pre and post hold the hooks that are due.
	pre, post release.Event

	status         report.Status
	message, notes string
}

func (r *Run) newSources(set *desired.Set, steps []*plan.Step) []*source {
	var all []*source
	byName := map[string]*source{}
	for _, wanted := range set.Sources {
		if !wanted.Selected {
			continue
		}
		s := &source{Source: wanted, run: r, status: report.Planned}
		all, byName[s.Name] = append(all, s), s
	}
	for _, step := range steps {
		if step.Entry.Implicit {
			continue
		}
		s := byName[step.Entry.Source]
		s.steps = append(s.steps, step)
	}
	return all
}

func (s *source) Needs() []milestone {
	var needs []milestone
	for _, id := range s.CRDs {
		needs = append(needs, milestone{crd: id})
	}
	for _, name := range s.After {
		needs = append(needs, milestone{source: name})
	}
	for _, name := range s.AfterApply {
		needs = append(needs, milestone{source: name, applied: true})
	}
	return needs
}

func (s *source) Provides() []milestone {
	return []milestone{{source: s.Name}, {source: s.Name, applied: true}}
}

func (s *source) Skip(missed *milestone) {
	s.status = report.Skipped
	switch {
	case missed == nil:
		s.message = stoppedMessage
	case missed.source != "":
		s.message = fmt.Sprintf("it needs %s, which did not finish", missed.source)
	default:
		s.message = fmt.Sprintf("%s is not in place", missed.crd)
		if slices.ContainsFunc(s.steps, func(step *plan.Step) bool { return step.Entry.ID == missed.crd }) {
			s.status = report.Failed // the CRD is its own
		}
	}
	s.run.emit(report.Event{Unit: s.Name, Stage: report.Stage(s.status), Message: s.message})
}

func (s *source) Run(ctx context.Context, reach func(milestone)) error {
	err := fault.WithSource(s.Name, fault.CatchPanic(func() error { return s.deploy(ctx, reach) }))
	switch {
	case err != nil:
		s.status, s.message = report.Failed, firstLine(err)
	case s.Wait:
		s.status = report.Ready
	default:
		s.status = report.Applied
	}
	s.run.emitOutcome(ctx, s.Name, err)
	return err
}

func (s *source) deploy(runCtx context.Context, reach func(milestone)) (err error) {
	ctx, cancel := context.WithTimeout(runCtx, s.Timeout)
	defer cancel()
	if err := s.createNamespaces(ctx); err != nil {
		return err
	}
	if err := s.run.runHooks(ctx, s.Name, s.pre, s.Timeout); err != nil {
		return err
	}
	if err := s.run.applyStacks(ctx, s.Name, s.stacks, s.Timeout); err != nil {
		return err
	}
	reach(milestone{source: s.Name, applied: true})
	if err := s.waitUntilReady(ctx); err != nil {
		return err
	}
	if err := s.run.runHooks(ctx, s.Name, s.post, s.Timeout); err != nil {
		return err
	}
	if s.Release != nil {
		s.notes, err = s.run.releases.Finish(runCtx, s.Release)
	}
	return err
}

// createNamespaces comes ahead of the source's stack, because hooks need them too.
func (s *source) createNamespaces(ctx context.Context) error {
	ids := s.Namespaces()
	progress := s.run.progress(s.Name, report.StageApplying)
	batch := s.run.writer.Batch(ctx, ids, apply.Options{Timeout: s.Timeout, Progress: func(_, _ int, waitingFor string) {
		if waitingFor != "" {
			progress(0, 0, waitingFor)
		}
	}})
	if err := batch.ApplyAll(); err != nil {
		return err
	}
	if ctx.Err() != nil {
		return timeoutError(ctx, s.Timeout)
	}
	if i := slices.IndexFunc(ids, s.run.writer.Failed); i >= 0 {
		return fmt.Errorf("%s was not applied", ids[i])
	}
	return nil
}

// liveObjects are those whose readiness counts. CRDs are left out: their shard waits for them.
func (s *source) liveObjects() []*unstructured.Unstructured {
	var all []*unstructured.Unstructured
	for _, step := range s.steps {
		if !step.Entry.IsCRD() && step.Live != nil {
			all = append(all, step.Live)
		}
	}
	return all
}

func (s *source) waitUntilReady(ctx context.Context) error {
	if !s.Wait {
		return nil
	}
	seen := map[object.ID]bool{}
	notes, err := ready.Wait(ctx, s.run.session.Client, s.liveObjects(), ready.Options{
		Conditions: s.Conditions, Timeout: s.Timeout, Progress: s.run.progress(s.Name, report.StageWaiting),
		OnReady: func(id object.ID) { seen[id] = true },
	})
	for _, note := range notes {
		s.run.warn(s.Name + ": " + note)
	}
	for _, step := range s.steps {
		if step.Entry.Unfinished && seen[step.Entry.ID] {
			step.Entry.Unfinished = false
		}
	}
	return err
}
