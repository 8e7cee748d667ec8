package rollout

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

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
	// yielded is for hooks.Options.
	yielded map[types.UID]bool

	// waitsFor is set for a deferred source. Provisional says that it had a plan all the same, and withheld
	// are the steps that are reported and not to be applied.
	waitsFor    []string
	provisional bool
	withheld    []*plan.Step

	status         report.Status
	message, notes string
}

func (r *Run) newSources(set *desired.Set, steps []*plan.Step) []*source {
	var all []*source
	byName := map[string]*source{}
	for _, wanted := range set.Sources {
		if !wanted.Selected || wanted.Config.IsStack() {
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
	needs := s.run.clusterMilestones()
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
	s.status, s.message = report.Skipped, skippedMessage(missed)
	if missed != nil && slices.ContainsFunc(s.steps, func(step *plan.Step) bool { return step.Entry.ID == missed.crd }) {
		s.status = report.Failed // the CRD is its own
	}
	if s.Release != nil && !s.isDeferred() {
		s.run.releases.Skip(s.Release)
	}
	s.run.emit(report.Event{Unit: s.Name, Stage: report.Stage(s.status), Message: s.message})
}

func (s *source) Run(ctx context.Context, reach func(milestone)) error {
	applied := false
	s.message = ""
	err := fault.WithSource(s.Name, fault.CatchPanic(func() error {
		return s.deploy(ctx, func() {
			applied = true
			reach(milestone{source: s.Name, applied: true})
		})
	}))
	stage := report.StageDone
	switch {
	case err == nil && s.Wait:
		s.status = report.Ready
	case err == nil:
		s.status = report.Applied
	case ctx.Err() == nil:
		s.fail(err)
		return err
	case applied:
		s.status, s.message = report.Applied, "applied, but "+stoppedMessage+" before its waits and hooks had ended"
	case s.changedSomething():
		stage, s.status, s.message = report.StageFailed, report.Failed, stoppedMessage+" before all of it was applied"
	default:
		stage, s.status, s.message = report.StageSkipped, report.Skipped, stoppedMessage
	}
	s.run.emit(report.Event{Unit: s.Name, Stage: stage, Message: s.message})
	return err
}

func (s *source) fail(err error) {
	s.status, s.message = report.Failed, firstLine(fault.Masked(err, s.run.mask.Text))
	s.run.emit(report.Event{Unit: s.Name, Stage: report.StageFailed, Message: s.message})
}

func (s *source) changedSomething() bool {
	return slices.ContainsFunc(s.steps, func(step *plan.Step) bool { return s.run.writer.Wrote(step.Entry.ID) }) ||
		slices.ContainsFunc(s.run.listedHooks(), func(hook *report.Hook) bool { return hook.Source == s.Name && hook.Status != "" })
}

func (s *source) deploy(runCtx context.Context, onApplied func()) error {
	clock := &clock{timeout: s.Timeout}
	if s.isDeferred() {
		// With its namespaces in place, the server can check the plan.
		if err := clock.run(runCtx, func(ctx context.Context) error { return s.applyAhead(ctx, s.Namespaces()) }); err != nil {
			return err
		}
		if err := s.planLate(runCtx); err != nil {
			return err
		}
	}
	err := clock.run(runCtx, func(ctx context.Context) error {
		if err := s.applyAhead(ctx, s.Namespaces()); err != nil {
			return err
		}
		if s.isDeferred() {
			if err := s.applyLateCRDs(ctx); err != nil {
				return err
			}
		}
		return s.run.runHooks(ctx, s.Name, s.pre, s.Timeout, s.yielded)
	})
	if err == nil {
		err = s.run.applyStacks(runCtx, s.Name, s.stacks, clock)
	}
	if err == nil {
		onApplied()
		err = clock.run(runCtx, func(ctx context.Context) error { return s.complete(ctx, runCtx) })
	}
	if err == nil {
		err = clock.run(runCtx, s.awaitOutputs)
	}
	if err != nil && clock.expired() {
		err = errors.Join(err, s.hooksNotRunError())
	}
	return err
}

// complete waits for readiness and runs the later hooks. As under Helm without --wait, a source with wait: false
// runs its hooks first, since its workloads may need them. It waits afterwards if another source needs it.
func (s *source) complete(ctx, runCtx context.Context) (err error) {
	hooksFirst := s.SkipsWait
	if !hooksFirst {
		if err := s.waitUntilReady(ctx); err != nil {
			return err
		}
	}
	if err := s.run.runHooks(ctx, s.Name, s.post, s.Timeout, s.yielded); err != nil {
		return err
	}
	if s.Release != nil {
		if s.notes, err = s.run.releases.Finish(runCtx, s.Release); err != nil {
			return err
		}
	}
	if hooksFirst && s.Wait {
		return s.waitUntilReady(ctx)
	}
	return nil
}

// applyAhead writes objects before the source's stack, such as the namespaces that its hooks need too.
func (s *source) applyAhead(ctx context.Context, ids []object.ID) error {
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
	seen := map[object.ID]bool{}
	stuck := &apply.StuckPods{Client: s.run.session.Client, OnDelete: func(set, pod object.ID) {
		s.run.warn(fmt.Sprintf("%s: %s was deleted, since it had an earlier template, was not ready, and held up %s", s.Name, pod, set))
	}}
	notes, err := ready.Wait(ctx, s.run.session.Client, s.liveObjects(), ready.Options{
		Conditions: s.Conditions, Timeout: s.Timeout, Mask: s.run.mask, Progress: s.run.progress(s.Name, report.StageWaiting),
		OnReady: func(id object.ID) { seen[id] = true }, OnPending: stuck.Replace,
	})
	for _, note := range notes {
		if s.run.writer.Writes(note.ID) {
			s.run.warn(fmt.Sprintf("%s: %s %s", s.Name, note.ID, note.Text))
		}
	}
	for _, step := range s.steps {
		if step.Entry.Unfinished && seen[step.Entry.ID] {
			step.Entry.Unfinished = false
		}
	}
	return s.withExtras(err)
}

// checkWritten fails the sources that have lost an object since it was written.
func (r *Run) checkWritten(ctx context.Context) error {
	warnings, err := r.planner.CheckWritten(ctx, r.plan)
	r.warn(warnings...)
	for _, problem := range fault.List(err) {
		for _, s := range r.sources {
			if s.Name == problem.Source && s.status != report.Failed {
				s.fail(errors.New(problem.Message))
			}
		}
	}
	return err
}
