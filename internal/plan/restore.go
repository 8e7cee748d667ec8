package plan

import (
	"errors"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kdeploy/kdeploy/internal/consent"
	"github.com/kdeploy/kdeploy/internal/fields"
	"github.com/kdeploy/kdeploy/internal/kube"
	"github.com/kdeploy/kdeploy/internal/object/fieldpath"
	"github.com/kdeploy/kdeploy/internal/source/desired"
	"github.com/kdeploy/kdeploy/stacks/report"
)

// cannotGoBack reports whether a refused object is left as it is, so that the other objects can be restored.
// A rollback still stops for a refusal that its user can overrule without losing data. An undo has nobody to ask.
func cannotGoBack(set *desired.Set, refusal error) bool {
	if set.Undo != nil {
		return true
	}
	if refused, needsConsent := errors.AsType[*ConsentError](refusal); needsConsent {
		return set.Restores() && refused.Needs.Has(consent.DeleteData)
	}
	isFinal := errors.As(refusal, &finalError{}) || errors.As(refusal, &claimError{}) ||
		kube.IsUnknownKind(refusal) || kube.IsInvalid(refusal) || kube.IsBuiltInAdmissionDenied(refusal)
	return set.Restores() && isFinal
}

// leave names an object that cannot go back. Its step gets the action Keep, for the caller to drop it.
func (plan *Plan) leave(step *Step, refusal error) {
	step.Action = report.Keep
	plan.Warnings = append(plan.Warnings, fmt.Sprintf("%s: %s cannot go back: %v", step.Entry.Source, step.Entry.ID, refusal))
	if entry, owned := plan.Owned[step.Entry.ID]; owned {
		plan.Removals = append(plan.Removals, &Removal{Entry: entry, Live: step.Live, Action: report.Keep, Reason: "it cannot go back"})
	}
}

// Reversal returns the manifest that reverses a write: the earlier values of all fields that kdeploy had before it, or has after it.
// After is nil if the object is gone.
func Reversal(before, after *unstructured.Unstructured, removedExtras bool) (*unstructured.Unstructured, error) {
	entries := before.GetManagedFields()
	// An object that is made again needs its former tool's fields too, and removed extras come back.
	if after == nil || after.GetUID() != before.GetUID() || removedExtras {
		for i, entry := range entries {
			if entry.Subresource == "" && setsExtras(entry.Manager, true) {
				entries[i].Manager, entries[i].Operation = kube.Manager, metav1.ManagedFieldsOperationApply
			}
		}
	}
	if after != nil {
		entries = append(entries, slices.DeleteFunc(after.GetManagedFields(), func(entry metav1.ManagedFieldsEntry) bool { return !IsOurApply(entry) })...)
	}
	owned := before.DeepCopy()
	owned.SetManagedFields(entries)
	return fields.Owned(owned, kube.Manager)
}

// SecretsAt returns the texts at an entry's SecretPaths.
func SecretsAt(u *unstructured.Unstructured, paths []string) (texts []string) {
	for _, text := range paths {
		path, _ := fieldpath.Parse(text) // one that cannot be read covers everything
		fieldpath.Walk(u.Object, func(at fieldpath.Path, value any) bool {
			switch value.(type) {
			case string, int64:
				if path.Covers(at) {
					texts = append(texts, fmt.Sprint(value))
				}
			}
			return true
		})
	}
	return texts
}
