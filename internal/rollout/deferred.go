package rollout

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/kdeploy/kdeploy/internal/apply"
	"github.com/kdeploy/kdeploy/internal/fault"
	"github.com/kdeploy/kdeploy/internal/kube/ready"
	"github.com/kdeploy/kdeploy/internal/object"
	"github.com/kdeploy/kdeploy/internal/plan"
	"github.com/kdeploy/kdeploy/internal/plan/saved"
	"github.com/kdeploy/kdeploy/internal/source/desired"
	"github.com/kdeploy/kdeploy/internal/state/inventory"
	"github.com/kdeploy/kdeploy/stacks/report"
)

// A source is deferred if it may depend on what the run is about to make: through outputs, and then it is held
// unrendered, or through its chart's lookups, and then it has a provisional plan if it renders at all.

func waitsForMessage(sources []string) string { return "waits for " + strings.Join(sources, ", ") }

func mayBeDeferred(s *desired.Source) bool {
	return s.Held || len(s.Uses.Sources) > 0 || s.LooksUp && len(s.DependsOn()) > 0
}

// updateForecast adds what the plan has found, and what follows from that for the outputs.
func (r *Run) updateForecast(ctx context.Context) error {
	if len(r.stackSources) == 0 && !slices.ContainsFunc(r.set.Sources, mayBeDeferred) {
		return nil
	}
	for _, s := range r.set.Sources {
		r.forecast.setNeeds(s.Name, s.DependsOn())
	}
	for _, s := range r.sources {
		if r.noCluster || s.Held && s.Blocker == nil || s.hasChanges() || s.isUnfinished(ctx) {
			r.forecast.markChanging(s.Name)
		}
	}
	return r.prepareOutputs(ctx, r.enabledSources())
}

func (s *source) hasChanges() bool {
	return len(s.pre.Hooks)+len(s.post.Hooks) > 0 || slices.ContainsFunc(s.steps, (*plan.Step).Writes)
}

// isUnfinished reports whether a run that failed has left the source applied, and not ready.
func (s *source) isUnfinished(ctx context.Context) bool {
	last := s.run.session.Inventory.LastRun
	return s.Wait && last != nil && last.Status != inventory.RunDone && ready.Pending(ctx, s.run.session.Client, s.liveObjects(), s.Conditions) != ""
}

// holdMore adds the sources to hold, and reports whether that takes another plan. They are those that were
// rendered with outputs that turn out to be pending, and those that the server refuses while their lookups may change.
func (r *Run) holdMore(hold map[string]*desired.Blocker, refusals error) (again bool) {
	mendable := r.set.Mendable(refusals)
	for _, s := range r.set.Sources {
		blocker := mendable[s.Name]
		switch {
		case s.Config.IsStack(), s.Held && s.Blocker == nil:
		case slices.ContainsFunc(s.Uses.Sources, r.outputs.IsPending):
			earlier, held := hold[s.Name]
			hold[s.Name], again = nil, again || !held || earlier != nil
		case blocker != nil && blocker.LooksUp && !needsConsent(blocker.Err) && len(r.forecast.unsettled(s.DependsOn()...)) > 0:
			hold[s.Name], again = blocker, true
		case s.Held:
			hold[s.Name] = s.Blocker
		}
	}
	return again
}

func needsConsent(err error) bool {
	_, found := errors.AsType[*plan.ConsentError](err)
	return found
}

// deferSources says what each waits for. It returns the errors of held sources that nothing in this run can mend.
func (r *Run) deferSources() error {
	var errs []error
	for _, s := range r.sources {
		switch {
		case r.noCluster:
			s.waitsFor = union(r.clusterSources(), s.Uses.Pending)
		case s.Held && s.Blocker == nil:
			s.waitsFor = s.Uses.Pending
			errs = append(errs, r.checkSelected(s.Name, s.waitsFor))
		case s.LooksUp || s.Held && s.Blocker.LooksUp:
			s.waitsFor = r.forecast.unsettled(s.DependsOn()...)
		}
		switch {
		case len(s.waitsFor) > 0:
			s.status, s.message = report.Deferred, waitsForMessage(s.waitsFor)
			if s.Blocker != nil {
				r.warn(s.NotRendered())
			}
		case s.Blocker != nil:
			errs = append(errs, s.Blocker.Err)
		}
	}
	return errors.Join(errs...)
}

// checkSelected fails if a source waits for outputs that this run will not make.
func (r *Run) checkSelected(source string, waitsFor []string) error {
	for _, name := range waitsFor {
		if !r.selects(name) && len(r.forecast.unsettled(name)) == 0 {
			return fault.WithSource(source, fmt.Errorf("it uses outputs that %s does not have yet; add --only %[1]s", name))
		}
	}
	return nil
}

func (s *source) isDeferred() bool { return len(s.waitsFor) > 0 }

// isUnplanned is true of a deferred source from withholdDeferred until its turn.
func (s *source) isUnplanned() bool { return s.isDeferred() && s.stacks == nil }

// withholdDeferred keeps the provisional plans from being recorded and applied.
func (r *Run) withholdDeferred() {
	for _, s := range r.sources {
		if s.isDeferred() {
			s.provisional, s.stacks = !s.Held, nil
			s.withheld = r.plan.Withhold(s.Name)
			s.steps = slices.DeleteFunc(s.steps, func(step *plan.Step) bool { return slices.Contains(s.withheld, step) })
		}
	}
}

// planLate renders and plans the source once its needs are done, with every guard, and records what it is about to make.
func (s *source) planLate(ctx context.Context) error {
	r := s.run
	r.lateMu.Lock()
	defer r.lateMu.Unlock()
	r.emit(report.Event{Unit: s.Name, Stage: report.StagePlanning})
	if _, err := r.session.Client.Refresh(ctx); err != nil {
		return err
	}
	snapshot := r.session.Snapshot()
	set, err := r.set.BuildLate(ctx, s.Name, r.config, snapshot, r.desiredOptions(nil))
	if err != nil {
		return err
	}
	r.warn(set.Warnings...)
	planner := *r.planner
	planner.Inventory, planner.StateFound = snapshot.Inventory, true
	late, refusals := planner.Plan(ctx, set)
	if late == nil {
		return refusals
	}
	shown := s.withheld
	refusals = errors.Join(refusals, r.checkLate(func() []saved.Item { return r.stepItems(set.Source(s.Name), late.Steps) }))
	if s.provisional {
		refusals = errors.Join(refusals, late.RefuseOtherReplacements(slices.Concat(shown, s.steps)))
	}
	// From here on the report has the new plan, also if that is refused.
	s.Source, s.withheld = set.Source(s.Name), slices.Clone(late.Steps)
	r.unlistHooks(func(hook *report.Hook) bool { return hook.Source == s.Name })
	if err := errors.Join(refusals, s.planHooks(late)); err != nil {
		s.withheld = slices.DeleteFunc(s.withheld, func(step *plan.Step) bool { return step.Entry.IsCRD() || step.Entry.IsNamespace() })
		return err
	}
	if err := s.acceptLate(late); err != nil {
		return err
	}

	r.writer.Add(late.Steps)
	late.Reuse(r.plan.Steps)
	s.withheld, s.steps = nil, slices.DeleteFunc(slices.Clone(late.Steps), func(step *plan.Step) bool { return step.Entry.Implicit })
	s.planStacks()
	r.set.Absorb(set)
	r.plan.Absorb(s.Name, late)
	if err := errors.Join(s.recordIntent(ctx), r.releases.RemoveHookless(ctx, late.Uninstalls)); err != nil {
		return err
	}
	r.session.WithInventory(func(inv *inventory.Inventory) {
		late.RecordSteps(inv)
		r.markStale(s.stacks)
	})
	return r.session.Save(ctx)
}

// acceptLate shows the plan. A provisional plan has been confirmed, and the new one replaces no more than that.
func (s *source) acceptLate(late *plan.Plan) error {
	planned := s.run.newReport(false)
	planned.addSteps(late.Steps)
	planned.addHooks(slices.DeleteFunc(s.run.listedHooks(), func(hook *report.Hook) bool { return hook.Source != s.Name }))
	if s.provisional {
		s.run.announce(planned.Report)
		return nil
	}
	return s.run.accept(planned.Report, false)
}

// applyLateCRDs writes the CRDs that no shard knew of. The shards list them by the end of the run.
func (s *source) applyLateCRDs(ctx context.Context) error {
	var ids []object.ID
	var crds []desired.Definition
	for _, step := range s.steps {
		if step.Entry.IsCRD() && step.Writes() {
			ids, crds = append(ids, step.Entry.ID), append(crds, desired.DefinitionOf(step.Object))
		}
	}
	if err := s.applyAhead(ctx, ids); err != nil || len(ids) == 0 {
		return err
	}
	failures := apply.WaitEstablished(ctx, s.run.session.Client, crds, apply.Options{Timeout: s.Timeout, Progress: s.run.progress(s.Name, report.StageWaiting)})
	var errs []error
	for _, id := range ids {
		errs = append(errs, failures[id])
	}
	return errors.Join(errs...)
}

// settleDeferred plans what had to wait until every source was known: the removals, and the shards' members.
func (r *Run) settleDeferred(ctx context.Context) error {
	if !slices.ContainsFunc(r.sources, (*source).isDeferred) {
		return nil
	}
	added, err := r.planner.ReplanRemovals(ctx, r.set, r.plan, func(name string) bool {
		return slices.ContainsFunc(r.sources, func(s *source) bool { return s.Name == name && s.provisional })
	})
	if err != nil {
		return err
	}
	r.warn(r.plan.Warnings...)
	r.unlistHooks(func(hook *report.Hook) bool { return hook.Status == "" })
	r.listDeleteHooks()
	news := r.newReport(false)
	news.addRemovals(added)
	if err := r.accept(news.Report, len(added) > 0); err != nil {
		return err
	}
	earlier := r.shards
	r.planShards()
	for i := range min(len(earlier), len(r.shards)) {
		r.shards[i].ran, r.shards[i].took = earlier[i].ran, earlier[i].took
	}
	r.plan.Record(r.session.Inventory)
	return r.releases.RemoveHookless(ctx, r.plan.Uninstalls)
}
