package rollout

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kdeploy/kdeploy/internal/impact"
	"github.com/kdeploy/kdeploy/internal/object"
	"github.com/kdeploy/kdeploy/internal/plan"
	"github.com/kdeploy/kdeploy/internal/source/desired"
	"github.com/kdeploy/kdeploy/internal/state/inventory"
	"github.com/kdeploy/kdeploy/stacks/report"
)

// assessment is what a plan's impact is told from. That of a late plan includes the run's earlier plans.
type assessment struct {
	changes []impact.Change
	// findings are about admission and quotas.
	findings []report.Impact
	// announced is the impact that a late plan does not repeat.
	announced []report.Impact
}

// assess adds the plan's objects to the assessment. What it cannot find out is a warning, and never an error.
func (b *planning) assess(ctx context.Context) {
	if b.set == nil || b.lacksCluster || b.d.Desired.Tests == desired.TestsAsDeployed {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, impact.Timeout)
	defer cancel()
	earlier, names := b.assessment, reportBuilder{mask: b.d.Mask}
	own, hooks := b.plannedChanges(names), b.hookChanges(names)
	isOwn := map[object.ID]bool{}
	for _, change := range own {
		isOwn[change.ID] = true
	}
	isReplanned := func(name report.Object) bool {
		return slices.ContainsFunc(b.sources, func(u *sourceUnit) bool { return u.name == name.Source })
	}
	changes := append(slices.DeleteFunc(slices.Clone(earlier.changes), func(c impact.Change) bool {
		return isOwn[c.ID] || isReplanned(c.Name) && c.After != nil
	}), own...)
	changes = append(changes, b.otherReaders(ctx, changes, names)...)

	findings, warnings := impact.Check(ctx, b.planner.Client, impact.Run{Changes: own, Hooks: hooks, MayCreate: func(id object.ID) bool {
		return b.hasUnknownObjects() || slices.ContainsFunc(slices.Concat(changes, hooks), func(c impact.Change) bool { return c.After != nil && c.ID == id })
	}})
	if !errors.Is(ctx.Err(), context.Canceled) {
		b.d.events.warn(warnings...)
	}
	ofOthers := func(impacts []report.Impact) []report.Impact {
		return slices.DeleteFunc(slices.Clone(impacts), func(i report.Impact) bool { return isReplanned(i.Object) })
	}
	b.assessment = assessment{changes, append(ofOthers(earlier.findings), findings...), ofOthers(append(impact.Of(earlier.changes), earlier.findings...))}
}

// hasUnknownObjects reports whether the run may create objects that the plan does not have.
func (b *planning) hasUnknownObjects() bool {
	return slices.ContainsFunc(b.sources, func(u *sourceUnit) bool { return u.Waiting }) ||
		slices.ContainsFunc(b.selectedProjects(), func(u *projectUnit) bool { return !u.applied && len(b.thoseChanging(u.name)) > 0 })
}

// plannedChanges includes the objects that stay the same.
func (b *planning) plannedChanges(names reportBuilder) (changes []impact.Change) {
	for _, step := range b.objects.Steps {
		if step.Entry.IsCRD() || step.Action == "" {
			continue
		}
		var before *object.Object
		if step.Action != report.Create {
			before = stored(step.Live)
		}
		after := before
		if outcome := step.Outcome(); outcome != step.Live {
			after = stored(outcome)
		}
		if after != nil {
			change := impact.NewChange(names.nameOf(step.Entry), before, after)
			change.Replaced = step.Action == report.Replace
			changes = append(changes, change)
		}
	}
	for _, removal := range b.objects.Removals {
		if removal.Action == report.Delete && removal.Live != nil && removal.IsConfig() {
			changes = append(changes, impact.NewChange(names.nameOf(removal.Entry), stored(removal.Live), nil))
		}
	}
	return changes
}

// stored has none of the transforms' marks.
func stored(u *unstructured.Unstructured) *object.Object {
	if u == nil {
		return nil
	}
	return &object.Object{Unstructured: u}
}

func (b *planning) hookChanges(names reportBuilder) (changes []impact.Change) {
	for _, u := range b.sources {
		for _, hook := range slices.Concat(u.pre.Hooks, u.post.Hooks) {
			name := names.masked(hookRunOf(u.name, u.pre, hook).Object)
			if !slices.ContainsFunc(changes, func(c impact.Change) bool { return c.Name == name }) {
				changes = append(changes, impact.NewChange(name, nil, stored(hook.Object.Unstructured)))
			}
		}
	}
	return changes
}

// otherReaders reads the deployment's workloads that the plan leaves out, as with --only, in the namespaces whose config changes.
func (b *planning) otherReaders(ctx context.Context, changes []impact.Change, names reportBuilder) (readers []impact.Change) {
	known, namespaces := map[object.ID]bool{}, map[string]bool{}
	for _, change := range changes {
		if known[change.ID] = true; change.ChangesConfig() {
			namespaces[change.ID.Namespace] = true
		}
	}
	var entries []inventory.Entry
	for id, entry := range b.objects.Owned {
		isPlannedLater := b.set.IsWaiting(entry.Source) && b.selects(entry.Source)
		if namespaces[id.Namespace] && id.PodSpecKeys() != nil && id.Group != "batch" && !known[id] && !isPlannedLater && !b.objects.Deletes(id) {
			entries = append(entries, entry)
		}
	}
	slices.SortFunc(entries, func(x, y inventory.Entry) int { return x.Compare(y.ID) })
	live, unread, err := b.planner.ReadLive(ctx, entries)
	for _, entry := range entries {
		if workload := stored(live[entry.ID]); workload != nil {
			readers = append(readers, impact.NewChange(names.nameOf(entry), workload, workload))
		}
		err = cmp.Or(err, unread[entry.ID])
	}
	if err != nil {
		b.d.events.warn(impact.Unchecked("whether other sources' pods keep old config", "read their workloads", err))
	}
	return readers
}

// addImpact tells, once a run is over, only what follows from the changes that it has made.
func (b reportBuilder) addImpact(p *Plan) {
	a := p.assessment
	if b.done.over {
		a = a.carriedOut(p.objects)
	}
	for _, found := range append(impact.Of(a.changes), a.findings...) {
		// An undo restores the very config that the pods have kept.
		isUndone := found.Type == report.StaleConfig && p.undo.revision != 0
		if !isUndone && !slices.Contains(a.announced, found) {
			found.Reason = strings.Join(strings.Fields(b.mask.Message(found.Reason)), " ")
			b.Impact = append(b.Impact, found)
		}
	}
}

func (a assessment) carriedOut(objects *plan.Plan) (result assessment) {
	done, skipped := map[object.ID]bool{}, map[report.Object]bool{}
	for _, step := range objects.Steps {
		done[step.Entry.ID] = step.Status == report.Done
	}
	for _, removal := range objects.Removals {
		done[removal.ID] = done[removal.ID] || removal.Status == report.Done
	}
	for _, change := range a.changes {
		if change.Before != change.After && !done[change.ID] {
			change.After, change.Replaced, skipped[change.Name] = change.Before, false, true
		}
		if change.Before != nil || change.After != nil {
			result.changes = append(result.changes, change)
		}
	}
	result.findings = slices.DeleteFunc(slices.Clone(a.findings), func(found report.Impact) bool { return skipped[found.Object] })
	return result
}
