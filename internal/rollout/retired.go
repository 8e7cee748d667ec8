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

// retiredStack is a project's stack that the config no longer asks for.
type retiredStack struct {
	*project.Stack
	snapshot *project.Snapshot
	// plan is nil where the stack only leaves the state: it is empty, or lives on under another name.
	plan *project.Plan
	// kept says that it stays as it is, and in the state.
	kept bool
}

// recordProjects adds the selected projects to the state.
func (r *Run) recordProjects(ctx context.Context) error {
	if len(r.stackSources) == 0 {
		return nil
	}
	var stacks []*project.Stack
	depths := r.forecast.depths()
	for _, s := range r.selectedStacks() {
		if !s.isReference() {
			s.stack.Depth, stacks = depths[s.config.Name], append(stacks, s.stack)
		}
	}
	return project.Record(ctx, r.config, r.session, stacks)
}

// planRetired plans for the recorded stacks that are not among r.stackSources, which in a destroy are none.
func (r *Run) planRetired(ctx context.Context) error {
	r.retired = nil
	if r.session == nil || r.target != nil {
		return nil
	}
	recorded, err := project.Recorded(ctx, r.config, r.session)
	return errors.Join(err, r.retire(ctx, recorded))
}

func (r *Run) retire(ctx context.Context, stacks []*project.Stack) error {
	var errs []error
	for _, stack := range stacks {
		wanted := func(s *stackSource) bool { return s.stack.Key() == stack.Key() && !s.isReference() }
		if r.selects(stack.Source) && !slices.ContainsFunc(r.stackSources, wanted) {
			retired := &retiredStack{Stack: stack}
			r.retired, errs = append(r.retired, retired), append(errs, fault.WithSource(stack.Source, r.planRetirement(ctx, retired)))
		}
	}
	return errors.Join(errs...)
}

func (r *Run) planRetirement(ctx context.Context, s *retiredStack) (err error) {
	if s.snapshot, err = s.Read(ctx); err != nil {
		return fmt.Errorf("%w; if it is gone for good, run kdeploy forget %s", err, s.Source)
	}
	if s.snapshot.IsEmpty() {
		return nil
	}
	successor := r.project(s.Source)
	if successor != nil && !successor.isReference() && !r.opts.Consent.Has(consent.DeleteData) && !s.snapshot.IsPartOf(successor.snapshot) {
		// Going on would make every resource a second time, for what may be a typo.
		return plan.NeedsConsent(object.ID{Kind: "Stack", Name: s.Key()}, consent.DeleteData, fmt.Sprintf(
			"its stack was %s, and is now %s; undo the change, {consent} to destroy the old one, or run kdeploy forget %s to leave that as it is",
			s.Key(), successor.stack.Key(), s.Source))
	}
	anySource := func(matches func(*stackSource) bool) bool { return slices.ContainsFunc(r.stackSources, matches) }
	var keptBecause string
	switch {
	case slices.Contains(r.opts.StacksInUse, s.Key()), anySource(func(other *stackSource) bool {
		return other.stack.Key() == s.Key() || s.snapshot.IsPartOf(other.snapshot)
	}):
		r.warn(fmt.Sprintf("%s: the stack %s is left as it is, since the config still has its resources", s.Source, s.Key()))
		return nil
	case anySource(func(other *stackSource) bool { return other.snapshot == nil }):
		keptBecause = "it may have moved to a stack that cannot be read"
	case anySource(func(other *stackSource) bool { return s.snapshot.Overlaps(other.snapshot) }):
		keptBecause = "its stack shares resources with one of the config; take those out with `pulumi state delete`"
	case !r.opts.Consent.Has(consent.DeleteData):
		keptBecause = "it is a Pulumi project's; " + consent.DeleteData.Remedy() + " to delete it"
	}
	if s.plan, err = s.PlanDestroy(s.snapshot, keptBecause); keptBecause == "" {
		return errors.Join(err, s.Check(ctx, s.snapshot, r.writing))
	}
	s.kept = true
	return err
}

// destroyStacks takes them in the order given, and stops at the first that fails.
func (r *Run) destroyStacks(ctx context.Context, stacks []*retiredStack) error {
	for _, s := range stacks {
		if s.plan != nil && s.kept {
			for _, change := range s.plan.Changes {
				change.Status = report.Done
			}
			continue
		}
		if s.plan != nil {
			timeout := r.timeoutOf(s.Source)
			limited, cancel := context.WithTimeout(ctx, timeout)
			err := s.Destroy(limited, s.snapshot, s.plan, r.projectOptions(s.Source))
			if errors.Is(err, context.DeadlineExceeded) {
				err = timeoutError(limited, timeout)
			}
			cancel()
			err = fault.WithSource(s.Source, fault.Masked(err, r.mask.Text))
			if r.emitOutcome(ctx, s.Source, err); err != nil {
				return err
			}
		}
		if r.session != nil {
			delete(r.session.Inventory.Projects, s.Key())
		}
	}
	return nil
}
