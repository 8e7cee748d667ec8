package plan

import (
	"context"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	fieldset "sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/kdeploy/kdeploy/internal/consent"
	"github.com/kdeploy/kdeploy/internal/kube"
	"github.com/kdeploy/kdeploy/internal/object"
	"github.com/kdeploy/kdeploy/internal/object/fieldpath"
	"github.com/kdeploy/kdeploy/stacks/report"
)

// An extra is a live field that the manifest lacks, and that only a person or an adopted Helm release has set. Such a
// manager also owns the defaults of what it has written, so a dry run of the removal says which fields are more than that.

// leftByPrefix starts the manager under which an adopted object keeps the extras of its former tool.
const leftByPrefix = "kdeploy-left-by-"

// Extra is one such field, masked.
type Extra struct {
	report.Field
	By string
}

// candidate may be an extra, or hold some.
type candidate struct {
	leftover
	value any
	by    string
}

func setsExtras(manager string, adopting bool) bool {
	return manager != kube.Manager && (isManual(manager) || adopting && strings.Contains(manager, "helm"))
}

// isBookkeeping is true of what tools note on an object, and of what must never be taken away.
func isBookkeeping(at fieldpath.Path, value any) bool {
	key := at[len(at)-1].Key
	if at[0].Key == "status" || len(at) == 2 && at[0].Key == "metadata" && key != "labels" && key != "annotations" {
		return true
	}
	return strings.HasPrefix(key, "meta.helm.sh/") || key == "app.kubernetes.io/managed-by" && value == "Helm" || slices.Contains([]string{
		corev1.LastAppliedConfigAnnotation, "kubectl.kubernetes.io/restartedAt", "kubernetes.io/change-cause", "deployment.kubernetes.io/revision", object.KeepAnnotation,
	}, key)
}

// decideWithExtras adds their removal to the decision, given consent.
func (p *Planner) decideWithExtras(ctx context.Context, step *Step) error {
	if err := p.decide(ctx, step); err != nil {
		return err
	}
	if step.Live == nil || step.Unowned || step.Entry.Implicit || step.Entry.IsCRD() || step.Action == report.Create || step.Action == report.Replace {
		return nil
	}
	candidates := findCandidates(step)
	if len(candidates) == 0 {
		return nil
	}
	changes, err := p.tryWithout(ctx, step, step.Live, candidates)
	afterApply := false
	if failsValidation(err) && step.Writes() && step.Send != nil { // a field that the apply changes may refer to an extra
		if applied, applyErr := p.Client.Apply(ctx, step.Send, kube.ApplyOptions{DryRun: true, Force: true}); applyErr == nil {
			if removed, laterErr := p.tryWithout(ctx, step, applied, candidates); laterErr == nil {
				changes, err, afterApply = removed, nil, true
			}
		}
	}
	switch {
	case err != nil && !failsValidation(err) && step.Entry.Adopting:
		step.FormerManagers = formerManagers(step, candidates)
		step.Warning = strings.TrimPrefix(step.Warning+"; objects that allow no dry run are checked for extras only after their adoption", "; ")
		return nil
	case failsValidation(err):
		candidates = slices.DeleteFunc(candidates, func(c candidate) bool {
			alone, err := p.tryWithout(ctx, step, step.Live, []candidate{c})
			return err == nil && len(alone) == 0
		})
		fallthrough
	case err != nil:
		for _, c := range candidates {
			changes = append(changes, fieldpath.Change{Path: c.path, Old: c.value})
		}
	}
	var confirmed []candidate
	for _, change := range changes {
		causes := slices.DeleteFunc(slices.Clone(candidates), func(c candidate) bool { return !c.path.MayOverlap(change.Path) })
		field := p.field(step, change)
		if len(causes) > 0 && !slices.ContainsFunc(step.Fields, func(planned report.Field) bool { return planned.Path == field.Path }) {
			step.Extras, confirmed = append(step.Extras, Extra{field, strings.TrimPrefix(causes[0].by, leftByPrefix)}), append(confirmed, causes...)
		}
	}
	switch {
	case len(confirmed) == 0:
		return nil
	case !p.Consent.Has(consent.RemoveExtras):
		step.FormerManagers = formerManagers(step, confirmed)
		return nil
	}
	for _, extra := range step.Extras {
		step.Fields = append(step.Fields, extra.Field)
	}
	if step.Removes, step.Extras = changes, nil; afterApply {
		step.FormerManagers = formerManagers(step, confirmed)
		return nil
	}
	step.Stripped = withoutCandidates(step.Live, candidates)
	if step.Action == report.Same {
		step.Action = report.Update
	}
	if failsValidation(err) {
		step.Stripped = nil
		return p.planReplace(ctx, step, err)
	}
	step.Verified = step.Verified && err == nil
	return p.onDryRunError(step, err)
}

// tryWithout returns what the candidates' removal would change in base, which is the live object now or after the apply.
func (p *Planner) tryWithout(ctx context.Context, step *Step, base *unstructured.Unstructured, candidates []candidate) ([]fieldpath.Change, error) {
	result, err := p.Client.DryRunUpdate(ctx, step.Live, withoutCandidates(base, candidates))
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(fieldpath.Diff(diffable(step, base), diffable(step, result)), func(c fieldpath.Change) bool { return c.Old == nil }), nil
}

func withoutCandidates(live *unstructured.Unstructured, candidates []candidate) *unstructured.Unstructured {
	var strip func(at fieldpath.Path, value any) any
	stays := func(at fieldpath.Path) bool {
		return !slices.ContainsFunc(candidates, func(c candidate) bool { return slices.Equal(c.path, at) })
	}
	strip = func(at fieldpath.Path, value any) any {
		switch value := value.(type) {
		case map[string]any:
			fields := map[string]any{}
			for key, child := range value {
				if stays(at.Key(key)) {
					fields[key] = strip(at.Key(key), child)
				}
			}
			return fields
		case []any:
			items := []any{}
			for i, item := range value {
				if stays(at.Item(item, i)) {
					items = append(items, strip(at.Item(item, i), item))
				}
			}
			return items
		default:
			return value
		}
	}
	fields, _ := strip(nil, live.Object).(map[string]any)
	return &unstructured.Unstructured{Object: fields}
}

func findCandidates(step *Step) (found []candidate) {
	mayHave := false
	for manager := range managedFields(step.Live) {
		mayHave = mayHave || setsExtras(manager, step.Entry.Adopting)
	}
	if !mayHave {
		return nil
	}
	entries := step.Live.GetManagedFields()
	isSuspect := func(entry metav1.ManagedFieldsEntry) bool { return setsExtras(entry.Manager, step.Entry.Adopting) }
	marks := slices.Concat(step.Object.Ignored, step.Object.Hidden)

	// In a position here, ours is what the suspects own.
	var visit func(got, want any, parent position, into fieldpath.Step, element fieldset.PathElement)
	descend := func(got, want any, at position) {
		wantMap, _ := want.(map[string]any)
		wantList, _ := want.([]any)
		switch got := got.(type) {
		case map[string]any:
			for _, key := range slices.Sorted(maps.Keys(got)) {
				visit(got[key], wantMap[key], at, fieldpath.Step{Key: key}, fieldset.FieldNameElement(key))
			}
		case []any:
			for j, item := range got {
				element, declared := itemElement(at.ours, item), any(nil)
				if i := slices.IndexFunc(wantList, func(wanted any) bool { return selectsItem(element, wanted) }); i >= 0 {
					declared = wantList[i]
				}
				visit(item, declared, at, fieldpath.ItemStep(item, j), element)
			}
		}
	}
	visit = func(got, want any, parent position, into fieldpath.Step, element fieldset.PathElement) {
		at := parent.descend(into, element)
		if !parent.ours.Members.Has(element) && at.ours.Empty() || isBookkeeping(at.path, got) ||
			slices.ContainsFunc(marks, func(mark object.Mark) bool { return mark.Path.Covers(at.path) }) {
			return
		}
		_, isList := got.([]any)
		hasOwnParts := isList || slices.Contains([]string{"metadata", "labels", "annotations", "data"}, into.Key) ||
			slices.ContainsFunc(marks, func(mark object.Mark) bool { return mark.Path.MayOverlap(at.path) })
		switch {
		case !at.ours.Empty() && (want != nil || hasOwnParts || !at.theirs.Empty()):
			descend(got, want, at)
		case want == nil && !parent.theirs.Members.Has(element) && at.theirs.Empty() && !isEmpty(got):
			owner := entries[slices.IndexFunc(entries, func(entry metav1.ManagedFieldsEntry) bool { return isSuspect(entry) && owns(entry, at.key) })]
			found = append(found, candidate{at.leftover, got, owner.Manager})
		}
	}
	descend(step.Live.Object, step.manifest.Object, position{
		shape: &fieldset.Set{}, ours: unionOf(entries, isSuspect), theirs: unionOf(entries, func(entry metav1.ManagedFieldsEntry) bool { return !isSuspect(entry) }),
	})
	return found
}

// formerManagers are the entries that keep the extras known once an adoption has removed those who set them.
func formerManagers(step *Step, extras []candidate) (entries []metav1.ManagedFieldsEntry) {
	for _, entry := range step.Live.GetManagedFields() {
		keys := &fieldset.Set{}
		for _, extra := range extras {
			if extra.by == entry.Manager {
				keys.Insert(extra.key)
			}
		}
		all := FieldsOf(entry)
		if kept := all.Difference(all.RecursiveDifference(keys)); step.Entry.Adopting && entry.Subresource == "" && !kept.Empty() {
			entry.Manager, entry.Operation = leftByPrefix+strings.TrimPrefix(entry.Manager, leftByPrefix), metav1.ManagedFieldsOperationUpdate
			entries = append(entries, withFields(entry, kept))
		}
	}
	return entries
}
