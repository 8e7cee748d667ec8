package rollout

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/kdeploy/kdeploy/internal/fault"
	"github.com/kdeploy/kdeploy/internal/pulumi/project"
	"github.com/kdeploy/kdeploy/internal/state/inventory"
	"github.com/kdeploy/kdeploy/stacks/report"
)

// A late plan is made like any other, and passes the same gate. Then the execution takes a copy of it over.

func (x *execution) planLate() *planning {
	why := x.gate.after(x.accepted.purpose, latePlan)
	allowed := why.mayDelete
	// The draft of a provisional source was confirmed, so the source deletes only what the draft showed.
	why.mayDelete = func(entry inventory.Entry) bool {
		return (allowed == nil || allowed(entry)) && (x.accepted.sourceState(entry.Source) != provisional || x.accepted.objects.Deletes(entry.ID))
	}
	b := x.d.newPlanning(why)
	b.needs, b.outputs, b.clusterSources = x.accepted.needs, x.plan.outputs, x.accepted.clusterSources
	return b
}

// planSourceLate renders and plans a deferred source once its needs are done, and records what it is about to make.
func (x *execution) planSourceLate(ctx context.Context, u *sourceUnit) error {
	x.lateMu.Lock()
	defer x.lateMu.Unlock()
	x.events.enter(u.name, report.StagePlanning)
	if _, err := x.client().Refresh(ctx); err != nil {
		return err
	}
	b, state := x.planLate(), x.d.session.Snapshot()
	set, err := x.plan.set.BuildLate(ctx, u.name, b.config, state, b.desiredOptions())
	if err != nil {
		return err
	}
	b.assessment = x.plan.assessment
	if err = b.planSet(ctx, set, state); b.set == nil {
		return err
	}
	late := b.Plan
	if late.objects, late.confirmed = late.objects.WithoutDeletions(), u.state == provisional; late.confirmed {
		err = fault.Join(err, late.objects.RefuseOtherReplacements(slices.Concat(u.draft, u.steps)))
	}
	if err = fault.Join(err, x.gate.Check(late)); err == nil {
		_, err = x.gate.Accept(late)
	}
	if err != nil {
		// The report shows the refused plan in place of the draft.
		fresh := late.sources[0]
		u.Source, u.pre, u.post, u.draft = fresh.Source, fresh.pre, fresh.post, late.objects.Clone().TakeDraft(u.name)
		return err
	}

	work := late.workingCopy()
	work.objects.MarkIntent(x.revision.Number)
	x.writer.Add(work.objects.Steps)
	work.objects.Reuse(x.plan.objects.Steps)
	work.distributeSteps()
	*u = *work.sources[0]
	x.plan.set, x.plan.assessment = x.plan.set.With(set), late.assessment
	x.plan.objects.Absorb(u.name, work.objects)
	if err := x.d.recordLateIntent(ctx, work, x.revision.Number); err != nil {
		return err
	}
	return x.pruneFirst(ctx, work)
}

// planProjectLate previews a deferred project once its needs are done.
func (x *execution) planProjectLate(ctx context.Context, u *projectUnit) error {
	x.events.enter(u.name, report.StagePlanning)
	b, draft := x.planLate(), u.plan
	fresh := newProjectUnit(u.config, u.stack)
	resolved, use, err := b.resolve(u.name)
	if err == nil && len(use.Pending) > 0 {
		err = fmt.Errorf("the outputs of %s are still not known; run again", strings.Join(use.Pending, ", "))
	}
	if err == nil {
		err = b.readProject(ctx, fresh)
	}
	if err == nil {
		err = b.previewProject(ctx, fresh, resolved.Source, use)
	}
	if err == nil {
		err = b.refuseProject(fresh)
	}
	*u = *fresh
	if u.plan = fresh.plan.Clone(); err != nil || fresh.plan == nil {
		return err
	}
	fresh.plan, b.projects = &project.Plan{Changes: changesBeyond(fresh.plan, draft)}, []*projectUnit{fresh}
	_, err = x.gate.Accept(b.Plan)
	return err
}

// changesBeyond returns the changes of a project's plan that its draft did not show. The draft may be nil.
func changesBeyond(p, draft *project.Plan) []*project.Change {
	return slices.DeleteFunc(slices.Clone(p.Changes), func(change *project.Change) bool {
		return change.Action == report.Same || draft != nil && slices.ContainsFunc(draft.Changes, func(shown *project.Change) bool {
			return shown.Object == change.Object && shown.Action == change.Action
		})
	})
}

// planDeletionsLate plans the removals again once every source is known, since an object may have moved into a deferred one.
func (x *execution) planDeletionsLate(ctx context.Context) error {
	if !slices.ContainsFunc(x.accepted.sources, (*sourceUnit).isDeferred) {
		return nil
	}
	b := x.planLate()
	planner := b.newPlanner(x.d.session)
	whole, news, err := planner.ReplanRemovals(ctx, x.plan.set, x.plan.objects)
	if err != nil {
		return err
	}
	b.objects = news
	b.warn()
	x.plan.objects = whole.Clone()
	x.plan.objects.Steps = whole.Steps // the writer and the sources have these
	if _, err := x.gate.Accept(b.Plan); err != nil {
		return err
	}
	x.plan.shards = shardsOf(x.plan)
	x.d.recordObjects(x.plan.objects, x.revision.Number)
	return nil
}
