package rollout

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/kdeploy/kdeploy/config"
	"github.com/kdeploy/kdeploy/internal/consent"
	"github.com/kdeploy/kdeploy/internal/fault"
	"github.com/kdeploy/kdeploy/internal/kube/ready"
	"github.com/kdeploy/kdeploy/internal/object"
	"github.com/kdeploy/kdeploy/internal/output"
	"github.com/kdeploy/kdeploy/internal/plan"
	"github.com/kdeploy/kdeploy/internal/plan/saved"
	"github.com/kdeploy/kdeploy/internal/pulumi/project"
	"github.com/kdeploy/kdeploy/stacks/report"
)

// stackSource is the node of a Pulumi project or a stackRef.
type stackSource struct {
	run    *Run
	config config.Source
	stack  *project.Stack
	// done is set once it has run. Those that make the cluster run before the others are planned.
	done bool
	stackPlan

	status  report.Status
	message string
}

// stackPlan is what is known of a stackSource before it runs.
type stackPlan struct {
	snapshot *project.Snapshot
	options  project.Options
	// plan is nil for a stackRef, and for a project that cannot be previewed yet. Blocker then says why, unless it lacks outputs.
	plan    *project.Plan
	blocker error
	// waitsFor are the needs that change, after which it is read and previewed again.
	waitsFor []string
}

// locateStacks finds the stacks of the config's sources, and reads none of them.
func (r *Run) locateStacks() error {
	var errs []error
	for _, source := range r.enabledSources() {
		if !source.IsStack() {
			continue
		}
		stack, err := project.Locate(r.config, source)
		if err != nil {
			errs = append(errs, fault.WithSource(source.Name, err))
			continue
		}
		s := &stackSource{run: r, config: source, stack: stack, status: report.Planned}
		for _, other := range r.stackSources {
			if other.stack.Key() == stack.Key() && !other.isReference() && !s.isReference() {
				errs = append(errs, fault.WithSource(source.Name, fmt.Errorf("source %q also has the stack %s; give one of them another", other.config.Name, stack.Key())))
			}
		}
		r.stackSources = append(r.stackSources, s)
	}
	return errors.Join(errs...)
}

// project returns nil for a source of Kubernetes objects.
func (r *Run) project(name string) *stackSource {
	if i := slices.IndexFunc(r.stackSources, func(s *stackSource) bool { return s.config.Name == name }); i >= 0 {
		return r.stackSources[i]
	}
	return nil
}

func (r *Run) selectedStacks() []*stackSource {
	return slices.DeleteFunc(slices.Clone(r.stackSources), func(s *stackSource) bool { return !r.selects(s.config.Name) })
}

func (s *stackSource) isReference() bool { return s.config.StackRef != "" }

func (s *stackSource) isDeferred() bool { return s.plan == nil && len(s.waitsFor) > 0 }

func (s *stackSource) read(ctx context.Context) (err error) {
	if s.snapshot, err = s.stack.Read(ctx); err != nil || s.isReference() || !s.run.selects(s.config.Name) {
		return err
	}
	return s.stack.Check(ctx, s.snapshot, s.run.writing)
}

// prepare is called again whenever the forecast has changed, and repeats no work.
func (s *stackSource) prepare(ctx context.Context) error {
	r, name := s.run, s.config.Name
	if s.done {
		return nil
	}
	r.outputs.Expect(name, nil)
	if s.snapshot == nil {
		if err := s.read(ctx); err != nil && r.selects(name) {
			return err
		} else if err != nil {
			r.warn(fmt.Sprintf("%s: %v", name, err))
			return nil
		}
	}
	if !r.selects(name) {
		if !s.snapshot.IsEmpty() {
			r.outputs.Set(name, s.snapshot.Outputs(ctx))
		}
		return nil
	}

	resolved, use, err := r.resolve(name)
	needs := r.forecast.needsOf(name)
	s.waitsFor = union(r.forecast.unsettled(needs...), use.Pending)
	switch {
	case use.Failed && slices.ContainsFunc(use.Sources, r.outputs.IsPending):
		return err // the names of pending outputs are those that they will have
	case len(use.Pending) > 0, s.isReference() && len(s.waitsFor) > 0:
		s.plan, s.blocker = nil, nil
	case err != nil:
		s.plan, s.blocker = nil, err
	case s.plan == nil && s.blocker == nil:
		s.blocker = s.preview(ctx, resolved, use)
	}
	if s.blocker != nil && (len(needs) == 0 || ctx.Err() != nil) {
		return s.blocker
	}

	s.status, s.message = report.Planned, ""
	if s.isDeferred() {
		s.status, s.message = report.Deferred, waitsForMessage(s.waitsFor)
	}
	switch {
	case s.isDeferred() || s.blocker != nil:
		r.forecast.markChanging(name)
	case s.plan != nil && (s.plan.HasChanges() || len(s.waitsFor) > 0):
		r.forecast.markChanging(name)
		r.outputs.Expect(name, s.plan.Outputs)
	default:
		r.outputs.Set(name, s.snapshot.Outputs(ctx))
	}
	return nil
}

func (s *stackSource) preview(ctx context.Context, resolved config.Source, use output.Use) error {
	r, name := s.run, s.config.Name
	if s.isReference() {
		if !s.snapshot.Exists {
			return fmt.Errorf("there is no stack %s; check stackRef and backend", s.stack.Key())
		}
		return nil
	}
	s.options = r.projectOptions(name)
	s.options.Config, s.options.Secrets = resolved.Config, slices.Concat(r.config.Secrets(), use.Secrets)
	clock := &clock{timeout: r.timeoutOf(name)}
	return clock.run(ctx, func(ctx context.Context) (err error) {
		if s.plan, err = s.stack.Preview(ctx, s.snapshot, s.options); errors.Is(err, context.DeadlineExceeded) {
			return fmt.Errorf("its preview has not ended %s; raise the timeout", ready.AfterTimeout(clock.timeout))
		}
		return err
	})
}

func (r *Run) projectOptions(source string) project.Options {
	return project.Options{
		Log:      func(line string) { r.emit(report.Event{Unit: source, Stage: report.StageDetail, Message: line}) },
		Progress: r.progress(source, report.StageApplying),
	}
}

// refusals returns a blocker that nothing in this run can mend, and the changes that lack consent.
func (s *stackSource) refusals() error {
	r, name := s.run, s.config.Name
	switch {
	case s.done:
		return nil
	case s.blocker != nil && len(s.waitsFor) == 0:
		s.status = report.Failed
		return fault.WithSource(name, s.blocker)
	case s.blocker != nil:
		r.warn(fmt.Sprintf("%s: not previewed, since it may need what %s; so far: %v", name, strings.Join(s.waitsFor, ", ")+" will make", s.blocker))
	}
	if s.plan == nil {
		return r.checkSelected(name, s.waitsFor)
	}
	s.warn()
	var errs []error
	for _, change := range s.plan.Changes {
		var err error
		id := object.ID{Kind: change.Kind, Name: change.Name}
		switch {
		case !change.Destroys():
		case change.Action == report.Replace && !r.opts.Consent.Has(consent.AllowReplace):
			err = plan.NeedsConsent(id, consent.AllowReplace, "Pulumi would replace it; undo the change, or {consent}")
		case change.Action == report.Delete && !r.opts.Consent.Has(consent.DeleteData):
			err = plan.NeedsConsent(id, consent.DeleteData, "Pulumi would delete it; put it back into the program, or {consent}")
		}
		if err != nil {
			change.Status = report.Failed
			errs = append(errs, fault.WithSource(name, fmt.Errorf("%s: %w", change.Object, err)))
		}
	}
	return errors.Join(errs...)
}

func (s *stackSource) warn() {
	for _, warning := range s.plan.Warnings {
		s.run.warn(s.config.Name + ": " + warning)
	}
}

func (s *stackSource) Needs() []milestone {
	var needs []milestone
	for _, name := range s.run.forecast.needsOf(s.config.Name) {
		needs = append(needs, milestone{source: name})
	}
	return needs
}

func (s *stackSource) Provides() []milestone { return []milestone{{source: s.config.Name}} }

func (s *stackSource) Skip(missed *milestone) {
	s.status, s.message = report.Skipped, skippedMessage(missed)
	s.run.emit(report.Event{Unit: s.config.Name, Stage: report.StageSkipped, Message: s.message})
}

func (s *stackSource) Run(ctx context.Context, _ func(milestone)) error {
	err := fault.WithSource(s.config.Name, fault.CatchPanic(func() error { return s.update(ctx) }))
	stage := report.StageDone
	s.done, s.status, s.message = err == nil, report.Ready, ""
	if err != nil {
		stage, s.status, s.message = report.StageFailed, report.Failed, firstLine(fault.Masked(err, s.run.mask.Text))
	}
	if err != nil && ctx.Err() != nil {
		s.message = stoppedMessage
	}
	s.run.emit(report.Event{Unit: s.config.Name, Stage: stage, Message: s.message})
	return err
}

func (s *stackSource) update(ctx context.Context) error {
	r, name := s.run, s.config.Name
	if len(s.waitsFor) > 0 {
		if err := s.planLate(ctx); err != nil {
			return err
		}
	}
	if s.plan != nil && s.plan.HasChanges() {
		clock := &clock{timeout: r.timeoutOf(name)}
		err := clock.run(ctx, func(ctx context.Context) error {
			err := s.stack.Up(ctx, s.snapshot, s.plan, s.options)
			if errors.Is(err, context.DeadlineExceeded) {
				return timeoutError(ctx, clock.timeout)
			}
			return err
		})
		s.warn()
		if err == nil {
			s.snapshot, err = s.stack.Read(ctx)
		}
		if err != nil {
			return err
		}
	}
	r.outputs.Set(name, s.snapshot.Outputs(ctx))
	return nil
}

// planLate previews the project once its needs are done, with every guard.
func (s *stackSource) planLate(ctx context.Context) error {
	r, shown := s.run, s.plan
	r.emit(report.Event{Unit: s.config.Name, Stage: report.StagePlanning})
	s.stackPlan = stackPlan{}
	resolved, use, err := r.resolve(s.config.Name)
	if err == nil && len(use.Pending) > 0 {
		err = fmt.Errorf("the outputs of %s are still not known; run again", strings.Join(use.Pending, ", "))
	}
	if err == nil {
		err = s.read(ctx)
	}
	if err == nil {
		err = s.preview(ctx, resolved, use)
	}
	if err == nil {
		err = s.refusals()
	}
	if err != nil || s.plan == nil {
		return err
	}
	if err := r.checkLate(func() []saved.Item { return projectItems(s.plan, nil) }); err != nil {
		return err
	}
	isNews := func(change *project.Change) bool {
		return change.Action != report.Same && (shown == nil || !slices.ContainsFunc(shown.Changes, func(earlier *project.Change) bool {
			return earlier.Object == change.Object && earlier.Action == change.Action
		}))
	}
	news := r.newReport(false)
	news.addProject(&project.Plan{Changes: slices.DeleteFunc(slices.Clone(s.plan.Changes), func(c *project.Change) bool { return !isNews(c) })})
	return r.accept(news.Report, false)
}

func union(a, b []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b))))
}
