package plan

import (
	"context"
	"fmt"
	"slices"

	"github.com/kdeploy/kdeploy/internal/fault"
	"github.com/kdeploy/kdeploy/internal/object"
	"github.com/kdeploy/kdeploy/internal/release"
	"github.com/kdeploy/kdeploy/internal/source/desired"
	"github.com/kdeploy/kdeploy/stacks/report"
)

// TakeDraft, Reuse and Absorb edit the Clone in which a run notes its results.

// TakeDraft takes out the steps of a deferred source, and returns them. Its CRDs and
// Namespaces stay, since other sources count on those being applied first.
func (plan *Plan) TakeDraft(source string) (draft []*Step) {
	plan.Steps = slices.DeleteFunc(plan.Steps, func(step *Step) bool {
		if step.Entry.Source != source || step.Entry.IsCRD() || step.Entry.IsNamespace() {
			return false
		}
		draft = append(draft, step)
		return true
	})
	return draft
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

// WithoutDeletions returns the part of a deferred source's plan that is carried out at its turn.
// Its other removals and its delete hooks are planned again once every source is known.
func (plan *Plan) WithoutDeletions() *Plan {
	part := new(*plan)
	part.Removals = slices.DeleteFunc(slices.Clone(plan.Removals), func(r *Removal) bool { return !r.BecomesHook && !r.First })
	part.Uninstalls = nil
	for _, u := range plan.Uninstalls {
		u.PreDelete, u.PostDelete = release.Event{}, release.Event{}
		part.Uninstalls = append(part.Uninstalls, u)
	}
	return part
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

// Absorb adds the steps of a source's later plan, and its removals.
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
		removal.BecomesHook = removal.BecomesHook && removal.Source != source
	}
	for _, removal := range late.Removals {
		plan.Removals = append(slices.DeleteFunc(plan.Removals, func(r *Removal) bool { return r.ID == removal.ID }), removal)
	}
}

// ReplanRemovals returns a plan with the steps of the earlier one, and with removals that are planned now that every source is known.
// News has the deletions and the uninstalls that the earlier plan lacked.
func (p *Planner) ReplanRemovals(ctx context.Context, set *desired.Set, earlier *Plan) (whole, news *Plan, _ error) {
	whole, news = p.newPlan(), &Plan{}
	whole.Steps, whole.rebuilt = earlier.Steps, earlier.rebuilt
	if err := p.planRemovals(ctx, set, whole); err != nil {
		return nil, nil, err
	}
	if err := p.planLeftBehind(ctx, set, whole); err != nil {
		return nil, nil, err
	}
	for _, begun := range earlier.Removals {
		if begun.BecomesHook || begun.Status != "" {
			whole.Removals = append(slices.DeleteFunc(whole.Removals, func(r *Removal) bool { return r.ID == begun.ID }), begun)
		}
	}
	// An object that was deleted first may have been made again by a deferred source.
	whole.Removals = slices.DeleteFunc(whole.Removals, func(r *Removal) bool {
		return r.First && slices.ContainsFunc(whole.Steps, func(step *Step) bool { return step.Entry.ID == r.ID })
	})
	for _, removal := range whole.Removals {
		if removal.Action == report.Delete && !earlier.Deletes(removal.ID) {
			news.Removals = append(news.Removals, removal)
		}
	}
	for _, u := range whole.Uninstalls {
		if !slices.ContainsFunc(earlier.Uninstalls, func(shown release.Uninstall) bool { return shown.Key == u.Key }) {
			news.Uninstalls = append(news.Uninstalls, u)
		}
	}
	news.Warnings = whole.Warnings
	return whole, news, nil
}

// Deletes reports whether the plan deletes the object.
func (plan *Plan) Deletes(id object.ID) bool {
	return slices.ContainsFunc(plan.Removals, func(r *Removal) bool { return r.ID == id && r.Action == report.Delete })
}
