package plan

import (
	"context"
	"fmt"
	"slices"

	"github.com/kdeploy/kdeploy/internal/fault"
	"github.com/kdeploy/kdeploy/internal/object"
	"github.com/kdeploy/kdeploy/internal/source/desired"
	"github.com/kdeploy/kdeploy/stacks/report"
)

// Withhold takes out the steps of a source that will be planned again, and returns them. Its CRDs and
// Namespaces stay, since other sources count on those being applied first.
func (plan *Plan) Withhold(source string) (withheld []*Step) {
	plan.Steps = slices.DeleteFunc(plan.Steps, func(step *Step) bool {
		if step.Entry.Source != source || step.Entry.IsCRD() || step.Entry.IsNamespace() {
			return false
		}
		withheld = append(withheld, step)
		return true
	})
	return withheld
}

// RefuseOtherReplacements fails the replacements that the earlier steps did not show.
func (plan *Plan) RefuseOtherReplacements(shown []*Step) error {
	var errs []error
	for _, step := range plan.Steps {
		if step.Action == report.Replace && !slices.ContainsFunc(shown, func(earlier *Step) bool { return earlier.replaces == step.replaces }) {
			step.Status = report.Failed
			errs = append(errs, fault.WithSource(step.Entry.Source,
				fmt.Errorf("%s: %s, and the plan did not show this replacement; run again to confirm it", step.Entry.ID, step.Reason)))
		}
	}
	return fault.Join(errs...)
}

// Reuse puts an earlier step in place of each that finds nothing left to do, so that what the run did is reported.
func (plan *Plan) Reuse(earlier []*Step) {
	done := map[object.ID]*Step{}
	for _, step := range earlier {
		done[step.Entry.ID] = step
	}
	for i, step := range plan.Steps {
		if first := done[step.Entry.ID]; first != nil && !step.Writes() && first.Entry.Implicit == step.Entry.Implicit &&
			(step.Entry.Implicit || first.Entry.Source == step.Entry.Source) {
			plan.Steps[i] = first
		}
	}
}

// Absorb adds the steps of a source's later plan, and the objects that it has yielded to its hooks.
func (plan *Plan) Absorb(source string, late *Plan) {
	planned := map[object.ID]bool{}
	for _, step := range late.Steps {
		planned[step.Entry.ID] = true
	}
	plan.Steps = slices.DeleteFunc(plan.Steps, func(step *Step) bool {
		superseded := step.Entry.Source == source && !step.Entry.Implicit
		if superseded && !step.Unowned {
			plan.Owned[step.Entry.ID] = step.Entry // it may have been written, so it must be found again
		}
		return superseded || planned[step.Entry.ID]
	})
	plan.Steps, plan.LeftBehind = append(plan.Steps, late.Steps...), late.LeftBehind
	for _, removal := range plan.Removals {
		removal.becomesHook = removal.becomesHook && removal.Source != source
	}
	for _, removal := range late.Removals {
		if removal.becomesHook {
			plan.Removals = append(slices.DeleteFunc(plan.Removals, func(r *Removal) bool { return r.ID == removal.ID }), removal)
		}
	}
}

// ReplanRemovals plans the removals afresh, once every source is known. Of a source for which onlyShown
// is true, it deletes nothing that the plan did not delete before. It returns the deletions that are new.
func (p *Planner) ReplanRemovals(ctx context.Context, set *desired.Set, plan *Plan, onlyShown func(source string) bool) (added []*Removal, _ error) {
	earlier := map[object.ID]*Removal{}
	for _, removal := range plan.Removals {
		earlier[removal.ID] = removal
	}
	plan.Removals, plan.Gone, plan.Uninstalls, plan.Warnings = nil, nil, nil, nil
	plan.Owned = p.newPlan().Owned
	plan.mayDelete = func(removal *Removal) bool {
		shown := earlier[removal.ID]
		return shown != nil && shown.Action == report.Delete || !onlyShown(removal.Source)
	}
	if err := p.planRemovals(ctx, set, plan); err != nil {
		return nil, err
	}
	if err := p.planLeftBehind(ctx, set, plan); err != nil {
		return nil, err
	}
	for i, removal := range plan.Removals {
		switch shown := earlier[removal.ID]; {
		case shown != nil && shown.becomesHook:
			plan.Removals[i] = shown
		case removal.Action == report.Delete && (shown == nil || shown.Action != report.Delete):
			added = append(added, removal)
		}
	}
	return added, nil
}
