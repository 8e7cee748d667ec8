package rollout

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/kdeploy/kdeploy/config"
	"github.com/kdeploy/kdeploy/internal/fault"
	"github.com/kdeploy/kdeploy/internal/kube/ready"
	"github.com/kdeploy/kdeploy/internal/object"
	"github.com/kdeploy/kdeploy/internal/output"
	"github.com/kdeploy/kdeploy/internal/plan"
	"github.com/kdeploy/kdeploy/internal/pulumi/project"
	"github.com/kdeploy/kdeploy/internal/secretstore"
	"github.com/kdeploy/kdeploy/internal/source/desired"
	"github.com/kdeploy/kdeploy/stacks/report"
)

// projectUnit is a Pulumi project or a stackRef.
type projectUnit struct {
	unit
	config config.Source
	stack  *project.Stack
	// snapshot is nil until the stack has been read.
	snapshot *project.Snapshot
	options  project.Options
	// plan is nil for a stackRef, and for a project that cannot be previewed yet.
	plan *project.Plan
	// blocker is why the preview failed. The project's needs may repair that.
	blocker error
	// applied is set once it has run. The projects that make the cluster run before the rest is planned.
	applied bool
}

func newProjectUnit(source config.Source, stack *project.Stack) *projectUnit {
	return &projectUnit{unit: unit{name: source.Name, source: source.Name}, config: source, stack: stack}
}

func (u *projectUnit) isReference() bool { return u.config.Kind() == config.StackRefSource }

// stackIn returns the stack as it is recorded, with its place in the order of a plan.
func (u *projectUnit) stackIn(p *Plan) *project.Stack {
	stack := new(*u.stack)
	stack.Depth = p.needs.Depths(nil)[u.name]
	return stack
}

// renewed returns the outputs that have another value in every run, as its preview gave them.
func (u *projectUnit) renewed() output.Values {
	if u.plan == nil {
		return nil
	}
	return u.plan.Renewed
}

// locateProjects finds the stacks of the config's sources, and reads none of them. It takes over the applied ones among earlier.
func (b *planning) locateProjects(earlier []*projectUnit) error {
	var errs []error
	for _, source := range desired.EnabledSources(b.config) {
		if !source.IsStack() {
			continue
		}
		if i := slices.IndexFunc(earlier, func(u *projectUnit) bool { return u.name == source.Name && u.applied }); i >= 0 {
			b.projects = append(b.projects, earlier[i])
			continue
		}
		stack, err := project.Locate(b.config, source)
		if err != nil {
			errs = append(errs, fault.WithSource(source.Name, err))
			continue
		}
		u := newProjectUnit(source, stack)
		for _, other := range b.projects {
			if other.stack.Key() == stack.Key() && !other.isReference() && !u.isReference() {
				errs = append(errs, fault.WithSource(u.name, fmt.Errorf("source %q also has the stack %s; give one of them another", other.name, stack.Key())))
			}
		}
		b.projects = append(b.projects, u)
	}
	return fault.Join(errs...)
}

func (b *planning) readProject(ctx context.Context, u *projectUnit) (err error) {
	if u.snapshot, err = u.stack.Read(ctx); err != nil || u.isReference() || !b.selects(u.name) {
		return err
	}
	if err := b.checkNotLost(u.stack, u.snapshot); err != nil {
		return err
	}
	return u.stack.Check(ctx, u.snapshot, b.writing)
}

// checkNotLost fails if the state lists a stack that its backend lacks. Until the state is open it passes.
func (b *planning) checkNotLost(stack *project.Stack, snapshot *project.Snapshot) error {
	if snapshot.Exists || b.d.session == nil {
		return nil
	}
	if source, listed := stack.IsRecorded(b.d.session); listed {
		return stack.Missing(source)
	}
	return nil
}

// prepareProject finds a project's state and its outputs. It is called again whenever more is known to change, and repeats no work.
func (b *planning) prepareProject(ctx context.Context, u *projectUnit) error {
	b.outputs.Expect(u.name, nil)
	if u.snapshot == nil {
		if err := b.readProject(ctx, u); err != nil && b.selects(u.name) {
			return err
		} else if err != nil {
			b.d.events.warn(fmt.Sprintf("%s: %v", u.name, err))
			return nil
		}
	}
	if u.applied || !b.selects(u.name) {
		if u.applied || !u.snapshot.IsEmpty() {
			b.outputs.Set(u.name, u.snapshot.Outputs(ctx))
		}
		return nil
	}

	resolved, use, err := b.resolve(u.name)
	needs := b.needs.Needs(u.name)
	waitsFor := union(b.thoseChanging(needs...), use.Pending)
	switch {
	case len(resolved.UnreadSecrets()) > 0 && b.d.Desired.Secrets != secretstore.All:
		b.d.events.warn(fmt.Sprintf("%s: not previewed, since %v", u.name, resolved.UnreadSecrets()[0]))
		if !u.snapshot.IsEmpty() {
			b.outputs.Set(u.name, u.snapshot.Outputs(ctx))
		}
		return nil
	case len(resolved.UnreadSecrets()) > 0 && err != nil:
		return err // no other source brings a secret
	case use.Failed && err != nil && slices.ContainsFunc(use.Sources, b.outputs.IsPending):
		return err // the names of pending outputs are those that they will have
	case len(use.Pending) > 0, u.isReference() && len(waitsFor) > 0:
		u.plan, u.blocker = nil, nil
	case err != nil:
		u.plan, u.blocker = nil, err
	case u.plan == nil && u.blocker == nil:
		u.blocker = b.previewProject(ctx, u, resolved.Source, use)
	}
	if u.blocker != nil && (len(needs) == 0 || ctx.Err() != nil) {
		return u.blocker
	}

	switch u.waitFor(waitsFor, u.plan != nil); {
	case u.state == waiting || u.blocker != nil:
		b.changing.Store(u.name, true)
	case u.state == provisional || u.plan != nil && u.plan.HasChanges():
		b.changing.Store(u.name, true)
		b.outputs.Expect(u.name, u.plan.Outputs)
	default:
		values := u.snapshot.Outputs(ctx)
		for name := range u.renewed() {
			values[name] = output.Pending() // only the sources that use this one wait for it
		}
		b.outputs.Set(u.name, values)
	}
	return nil
}

func (b *planning) previewProject(ctx context.Context, u *projectUnit, resolved config.Source, use output.Use) (err error) {
	if u.isReference() {
		if !u.snapshot.Exists {
			return fmt.Errorf("there is no stack %s; check stackRef and backend", u.stack.Key())
		}
		return nil
	}
	u.options = projectOptions(b.d.events, u.name)
	u.options.Config, u.options.Secrets = resolved.Config, slices.Concat(b.config.Secrets(), use.Secrets)
	u.options.Pinned = b.stage == firstPlan && (b.d.SavePlan != "" || b.d.Plan != "")
	timeout := b.timeoutOf(u.name)
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	if u.plan, err = u.stack.Preview(ctx, u.snapshot, u.options); errors.Is(err, context.DeadlineExceeded) {
		return fmt.Errorf("its preview has not ended %s; raise the timeout", ready.AfterTimeout(timeout))
	}
	return err
}

func projectOptions(e *events, source string) project.Options {
	return project.Options{Log: e.detail(source), Progress: e.progress(source, report.StageApplying)}
}

// refuseProject returns a blocker that nothing in this run can repair, and the changes that lack consent.
func (b *planning) refuseProject(u *projectUnit) error {
	switch {
	case u.applied:
		return nil
	case u.blocker != nil && !u.isDeferred():
		return fault.WithSource(u.name, u.blocker)
	case u.blocker != nil:
		b.d.events.warn(fmt.Sprintf("%s: not previewed, since it may need what %s will make; so far: %v", u.name, strings.Join(u.waitsFor, ", "), u.blocker))
	}
	if u.plan == nil {
		return b.checkSelected(&u.unit)
	}
	u.warn(b.d.events)
	var errs []error
	for _, change := range u.plan.Changes {
		var err error
		id, needs := object.ID{Kind: change.Kind, Name: change.Name}, change.Needs()
		switch {
		case b.consent.Has(needs):
		case change.Action == report.Replace:
			err = plan.NeedsConsent(id, needs, "Pulumi would replace it; undo the change, or {consent}")
		default:
			err = plan.NeedsConsent(id, needs, "Pulumi would delete it; put it back into the program, or {consent}")
		}
		if err != nil {
			change.Status = report.Failed
			errs = append(errs, fault.WithSource(u.name, fmt.Errorf("%s: %w", change.Object, err)))
		}
	}
	return fault.Join(errs...)
}

func (u *projectUnit) warn(e *events) {
	for _, warning := range u.plan.Warnings {
		e.warn(u.name + ": " + warning)
	}
}

func (u *projectUnit) plannedOutcome() outcome {
	switch {
	case u.applied:
		return outcome{status: report.Ready}
	case u.state == waiting:
		return u.deferredOutcome()
	case u.blocker != nil:
		return outcome{status: report.Failed}
	default:
		return outcome{status: report.Planned}
	}
}

func (u *projectUnit) needs(p *Plan) []milestone { return finished(p.needs.Needs(u.name)) }

func (u *projectUnit) provides() []milestone { return []milestone{{source: u.name}} }

func (u *projectUnit) apply(ctx context.Context, x *execution, _ func(milestone)) (outcome, error) {
	var err error
	if u.isDeferred() {
		err = x.planProjectLate(ctx, u)
	}
	if err == nil && u.plan != nil && (u.plan.HasChanges() || len(u.renewed()) > 0) {
		err = u.update(ctx, x)
	}
	if err != nil {
		return outcome{status: report.Failed, message: stoppedMessage}, err
	}
	u.applied = true
	x.plan.outputs.Set(u.name, u.snapshot.Outputs(ctx))
	return outcome{status: report.Ready}, nil
}

func (u *projectUnit) update(ctx context.Context, x *execution) error {
	timeout := x.plan.timeoutOf(u.name)
	limited, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	err := u.stack.Up(limited, u.snapshot, u.plan, u.options, func() error { return u.record(ctx, x) })
	u.warn(x.events)
	if errors.Is(err, context.DeadlineExceeded) {
		return timeoutError(limited, timeout)
	} else if err == nil {
		u.snapshot, err = u.stack.Read(ctx)
	}
	return err
}

// record lists a new stack in the state. Without a cluster there is no lock, and the plan that follows does that.
func (u *projectUnit) record(ctx context.Context, x *execution) error {
	if x.plan.lacksCluster {
		return nil
	}
	x.lateMu.Lock()
	defer x.lateMu.Unlock()
	return x.d.recordProject(ctx, u.stackIn(x.accepted))
}
