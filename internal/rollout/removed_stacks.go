package rollout

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/kdeploy/kdeploy/internal/consent"
	"github.com/kdeploy/kdeploy/internal/fault"
	"github.com/kdeploy/kdeploy/internal/object"
	"github.com/kdeploy/kdeploy/internal/plan"
	"github.com/kdeploy/kdeploy/internal/pulumi/project"
	"github.com/kdeploy/kdeploy/stacks/report"
)

// removedStack is a project's stack that the config no longer asks for.
type removedStack struct {
	*project.Stack
	snapshot *project.Snapshot
	// plan is nil where the stack only leaves the state: it is empty, or lives on under another name.
	plan *project.Plan
	// kept says that it stays as it is, and in the state.
	kept bool
}

// planRemovedStacks plans for the recorded stacks that are not among the plan's projects. A destroy has none.
func (b *planning) planRemovedStacks(ctx context.Context) error {
	if b.d.session == nil {
		return nil
	}
	recorded, err := project.Recorded(ctx, b.config, b.d.session)
	return fault.Join(err, b.planStackRemovals(ctx, recorded))
}

func (b *planning) planStackRemovals(ctx context.Context, stacks []*project.Stack) error {
	var errs []error
	for _, stack := range stacks {
		wanted := func(s *projectUnit) bool { return s.stack.Key() == stack.Key() && !s.isReference() }
		if b.selects(stack.Source) && !slices.ContainsFunc(b.projects, wanted) {
			removed := &removedStack{Stack: stack}
			b.removedStacks, errs = append(b.removedStacks, removed), append(errs, fault.WithSource(stack.Source, b.planStackRemoval(ctx, removed)))
		}
	}
	return fault.Join(errs...)
}

func (b *planning) planStackRemoval(ctx context.Context, s *removedStack) (err error) {
	if s.snapshot, err = s.Read(ctx); err != nil {
		return fmt.Errorf("%w; if it is gone for good, run kdeploy forget %s", err, s.Source)
	}
	if s.snapshot.IsEmpty() {
		return b.checkNotLost(s.Stack, s.snapshot)
	}
	successor := b.project(s.Source)
	if successor != nil && !successor.isReference() && !b.consent.Has(consent.DeleteData) && !s.snapshot.IsPartOf(successor.snapshot) {
		// Going on would make every resource a second time, for what may be a typo.
		return plan.NeedsConsent(object.ID{Kind: "Stack", Name: s.Key()}, consent.DeleteData, fmt.Sprintf(
			"its stack was %s, and is now %s; undo the change, {consent} to destroy the old one, or run kdeploy forget %s to leave that as it is",
			s.Key(), successor.stack.Key(), s.Source))
	}
	anySource := func(matches func(*projectUnit) bool) bool { return slices.ContainsFunc(b.projects, matches) }
	var keptBecause string
	switch {
	case slices.Contains(b.d.StacksInUse, s.Key()), anySource(func(other *projectUnit) bool {
		return other.stack.Key() == s.Key() || s.snapshot.IsPartOf(other.snapshot)
	}):
		b.d.events.warn(fmt.Sprintf("%s: the stack %s is left as it is, since the config still has its resources", s.Source, s.Key()))
		return nil
	case anySource(func(other *projectUnit) bool { return other.snapshot == nil }):
		keptBecause = "it may have moved to a stack that cannot be read"
	case anySource(func(other *projectUnit) bool { return s.snapshot.Overlaps(other.snapshot) }):
		keptBecause = "its stack shares resources with one of the config; take those out with `pulumi state delete`"
	case !b.consent.Has(consent.DeleteData):
		keptBecause = "it is a Pulumi project's; " + consent.DeleteData.Remedy() + " to delete it"
	}
	if s.plan, err = s.PlanDestroy(s.snapshot, keptBecause); keptBecause == "" {
		return fault.Join(err, s.Check(ctx, s.snapshot, b.writing))
	}
	s.kept = true
	return err
}

// destroyStacks takes them in the order given, and stops at the first that fails.
func (x *execution) destroyStacks(ctx context.Context, stacks []*removedStack) error {
	for _, s := range stacks {
		if s.plan != nil && s.kept {
			for _, change := range s.plan.Changes {
				change.Status = report.Done
			}
			continue
		}
		if s.plan != nil {
			timeout := x.plan.timeoutOf(s.Source)
			limited, cancel := context.WithTimeout(ctx, timeout)
			err := s.Destroy(limited, s.plan, projectOptions(x.events, s.Source))
			if errors.Is(err, context.DeadlineExceeded) {
				err = timeoutError(limited, timeout)
			}
			cancel()
			err = fault.WithSource(s.Source, fault.Masked(err, x.d.Mask.Text))
			if x.events.end(ctx, s.Source, err); err != nil {
				return err
			}
		}
		x.d.forgetProjects(s)
	}
	return nil
}
