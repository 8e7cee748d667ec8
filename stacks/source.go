package stacks

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kdeploy/kdeploy/internal/apply"
	"github.com/kdeploy/kdeploy/internal/fault"
	"github.com/kdeploy/kdeploy/internal/kube/ready"
	"github.com/kdeploy/kdeploy/internal/object"
	"github.com/kdeploy/kdeploy/internal/plan"
	"github.com/kdeploy/kdeploy/internal/pulumi/engine"
	"github.com/kdeploy/kdeploy/internal/source/desired"
	"github.com/kdeploy/kdeploy/stacks/report"
)

// source is a selected source on its way through a run.
type source struct {
	*desired.Source
	stack stack
	// steps leave out the namespace that is made for it.
	steps []*plan.Step
	// content is a digest of a chart's objects and hooks, and pending says that they have not been through the hooks.
	content string
	pending bool

	applied, finished *milestone
	status            report.Status
	message, notes    string
}

// milestone is something that other sources wait for.
type milestone struct {
	once    sync.Once
	known   chan struct{}
	reached bool
}

func newMilestone() *milestone { return &milestone{known: make(chan struct{})} }

func (m *milestone) settle(reached bool) {
	m.once.Do(func() {
		m.reached = reached
		close(m.known)
	})
}

func (m *milestone) await() bool {
	<-m.known
	return m.reached
}

func stackOf(source string) string { return "src-" + source }

func newSources(set *desired.Set, steps []*plan.Step) []*source {
	var all []*source
	byName := map[string]*source{}
	for _, wanted := range set.Sources {
		if !wanted.Selected {
			continue
		}
		s := &source{Source: wanted, applied: newMilestone(), finished: newMilestone(), status: report.Planned}
		s.stack = stack{name: stackOf(s.Name), unit: s.Name, program: engine.ConfigFile}
		if s.Config.Kustomize != "" {
			s.stack.program = engine.Directory
		} else if s.Config.Chart != "" {
			s.stack.program = engine.Chart
		}
		all, byName[s.Name] = append(all, s), s
	}
	for _, step := range steps {
		if step.Entry.Implicit {
			continue
		}
		s := byName[step.Entry.Source]
		s.steps = append(s.steps, step)
		if !step.Entry.IsCRD() && !step.Borrowed {
			s.stack.members = append(s.stack.members, engine.Member{ID: step.Entry.ID, Version: step.Entry.Version})
		}
	}
	return all
}

// liveObjects are those whose readiness counts. The shards see to CRDs.
func (s *source) liveObjects() []*unstructured.Unstructured {
	var all []*unstructured.Unstructured
	for _, step := range s.steps {
		if !step.Entry.IsCRD() && step.Live != nil {
			all = append(all, step.Live)
		}
	}
	return all
}

func (o *rollout) runSource(ctx context.Context, s *source) error {
	defer s.finished.settle(false)
	defer s.applied.settle(false)
	o.emit(report.Event{Unit: s.Name, Stage: report.StageQueued})
	if s.status, s.message = o.awaitTurn(ctx, s); s.message != "" {
		o.emit(report.Event{Unit: s.Name, Stage: report.Stage(s.status), Message: s.message})
		return nil
	}

	err := fault.In(s.Name, fault.Guard(func() error { return o.deploy(ctx, s) }))
	switch {
	case err != nil:
		s.status, s.message = report.Failed, headline(err)
	case s.Wait:
		s.status = report.Ready
	default:
		s.status = report.Applied
	}
	o.end(ctx, s.Name, err)
	s.finished.settle(err == nil)
	return err
}

// awaitTurn waits for what the source depends on, and says why it cannot start if it cannot.
func (o *rollout) awaitTurn(ctx context.Context, s *source) (status report.Status, obstacle string) {
	for _, shard := range o.shards {
		needed := slices.DeleteFunc(slices.Clone(shard.crds), func(crd desired.Definition) bool { return !slices.Contains(s.CRDs, crd.CRD.ID()) })
		for _, crd := range needed {
			if <-shard.done; shard.unusable[crd.CRD.ID()] && ctx.Err() == nil {
				if status = report.Skipped; crd.CRD.Source == s.Name {
					status = report.Failed
				}
				return status, fmt.Sprintf("%s is not in place", crd.CRD.ID())
			}
		}
	}
	for _, other := range o.sources {
		failed := slices.Contains(s.After, other.Name) && !other.finished.await() || slices.Contains(s.AfterApply, other.Name) && !other.applied.await()
		if failed && ctx.Err() == nil {
			return report.Skipped, fmt.Sprintf("it needs %s, which did not finish", other.Name)
		}
	}
	if ctx.Err() != nil {
		return report.Skipped, "the run was stopped"
	}
	return report.Planned, ""
}

func (o *rollout) deploy(run context.Context, s *source) error {
	ctx, cancel := context.WithTimeout(run, s.Timeout)
	defer cancel()
	if err := o.makeNamespaces(ctx, s); err != nil {
		return err
	}
	if err := o.runHooks(ctx, s.Name, s.event("pre"), s.hooksFor("pre"), s.Timeout); err != nil {
		return err
	}
	if err := o.runStack(ctx, &s.stack, s.Timeout); err != nil {
		return err
	}
	s.applied.settle(true)
	if err := o.awaitReadiness(ctx, s); err != nil {
		return err
	}
	if err := o.runHooks(ctx, s.Name, s.event("post"), s.hooksFor("post"), s.Timeout); err != nil {
		return err
	}
	return o.settleRelease(run, s)
}

// makeNamespaces comes ahead of the source's stack, because hooks need them too.
func (o *rollout) makeNamespaces(ctx context.Context, s *source) error {
	ids := s.Namespaces()
	progress := o.progress(s.Name, report.StageApplying)
	batch := o.writer.Batch(ctx, ids, apply.Options{Timeout: s.Timeout, Progress: func(_, _ int, waitingFor string) {
		if waitingFor != "" {
			progress(0, 0, waitingFor)
		}
	}})
	if err := batch.ApplyAll(); err != nil {
		return err
	}
	if ctx.Err() != nil {
		return unfinished(ctx, s.Timeout)
	}
	if i := slices.IndexFunc(ids, o.writer.Failed); i >= 0 {
		return fmt.Errorf("%s was not applied", ids[i])
	}
	return nil
}

func (o *rollout) awaitReadiness(ctx context.Context, s *source) error {
	if !s.Wait {
		return nil
	}
	seen := map[object.ID]bool{}
	notes, err := ready.Wait(ctx, o.session.Client, s.liveObjects(), ready.Options{
		Conditions: s.Conditions, Timeout: s.Timeout, Progress: o.progress(s.Name, report.StageWaiting),
		Seen: func(id object.ID) { seen[id] = true },
	})
	for _, note := range notes {
		o.warn(s.Name + ": " + note)
	}
	for _, step := range s.steps {
		if step.Entry.Unfinished && seen[step.Entry.ID] {
			step.Entry.Unfinished = false
		}
	}
	return err
}
