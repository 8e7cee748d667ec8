package plan

import (
	"context"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	fieldset "sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/kdeploy/kdeploy/internal/consent"
	"github.com/kdeploy/kdeploy/internal/fields"
	"github.com/kdeploy/kdeploy/internal/kube"
	"github.com/kdeploy/kdeploy/internal/object"
	"github.com/kdeploy/kdeploy/internal/object/fieldpath"
	"github.com/kdeploy/kdeploy/stacks/report"
)

// An extra is a live field that the manifest lacks, and that only a person or an adopted Helm release has set. Such a
// manager also owns the defaults of what it has written, so a dry run of the removal says which fields are more than that.

// Extra is one such field, masked.
type Extra struct {
	report.Field
	By string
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
	if step.Live == nil || step.Unowned || step.Entry.Implicit || step.Entry.IsCRD() || step.Recreation != nil ||
		step.Action == report.Create || step.Action == report.Replace {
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
		candidates = slices.DeleteFunc(candidates, func(c fields.Found) bool {
			alone, err := p.tryWithout(ctx, step, step.Live, []fields.Found{c})
			return err == nil && len(alone) == 0
		})
		fallthrough
	case err != nil:
		for _, c := range candidates {
			changes = append(changes, fieldpath.Change{Path: c.Path, Old: c.Value})
		}
	}
	var confirmed []fields.Found
	for _, change := range changes {
		causes := slices.DeleteFunc(slices.Clone(candidates), func(c fields.Found) bool { return !c.Path.MayOverlap(change.Path) })
		field := p.field(step, change)
		if len(causes) > 0 && !slices.ContainsFunc(step.Fields, func(planned report.Field) bool { return planned.Path == field.Path }) {
			step.Extras, confirmed = append(step.Extras, Extra{field, strings.TrimPrefix(causes[0].Manager, kube.LeftByPrefix)}), append(confirmed, causes...)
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
func (p *Planner) tryWithout(ctx context.Context, step *Step, base *unstructured.Unstructured, candidates []fields.Found) ([]fieldpath.Change, error) {
	result, err := p.Client.DryRunUpdate(ctx, step.Live, withoutCandidates(base, candidates))
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(fieldpath.Diff(diffable(step, base), diffable(step, result)), func(c fieldpath.Change) bool { return c.Old == nil }), nil
}

func withoutCandidates(live *unstructured.Unstructured, candidates []fields.Found) *unstructured.Unstructured {
	content := live.DeepCopy().Object
	for _, c := range slices.Backward(candidates) { // so that a list's indexes hold
		content = fields.Rewrite(content, content, c.Path, func(at fieldpath.Path, value, _ any) any {
			if slices.Equal(at, c.Path) { // the path also selects other items of that name
				return nil
			}
			return value
		})
	}
	return &unstructured.Unstructured{Object: content}
}

// findCandidates returns the fields that may be extras, or hold some.
func findCandidates(step *Step) []fields.Found {
	isSuspect := func(manager string) bool { return setsExtras(manager, step.Entry.Adopting) }
	if !fields.HasManager(step.Live, isSuspect) {
		return nil
	}
	marks := slices.Concat(step.Object.Ignored, step.Object.Hidden)
	skip := func(at fieldpath.Path, value any) bool {
		return isBookkeeping(at, value) || slices.ContainsFunc(marks, func(mark object.Mark) bool { return mark.Path.Covers(at) })
	}
	split := func(at fieldpath.Path) bool {
		return slices.Contains([]string{"metadata", "labels", "annotations", "data"}, at[len(at)-1].Key) ||
			slices.ContainsFunc(marks, func(mark object.Mark) bool { return mark.Path.MayOverlap(at) })
	}
	return fields.Undeclared(step.Live, step.manifest, isSuspect, skip, split)
}

// formerManagers are the entries that keep the extras known once an adoption has removed those who set them.
func formerManagers(step *Step, extras []fields.Found) (entries []metav1.ManagedFieldsEntry) {
	for _, entry := range step.Live.GetManagedFields() {
		keys := &fieldset.Set{}
		for _, extra := range extras {
			if extra.Manager == entry.Manager {
				keys.Insert(extra.Key)
			}
		}
		all := fields.Of(entry)
		if kept := all.Difference(all.RecursiveDifference(keys)); step.Entry.Adopting && entry.Subresource == "" && !kept.Empty() {
			entry.Manager, entry.Operation = kube.LeftByPrefix+strings.TrimPrefix(entry.Manager, kube.LeftByPrefix), metav1.ManagedFieldsOperationUpdate
			entries = append(entries, fields.With(entry, kept))
		}
	}
	return entries
}
