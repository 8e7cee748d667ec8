package plan

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kdeploy/kdeploy/internal/object"
	"github.com/kdeploy/kdeploy/stacks/report"
)

// A run that is stopped in the middle of a resize leaves an inventory.Recreation. The next run first puts that
// StatefulSet back, and then updates or deletes it like any other. So its plan starts from the StatefulSet as it will be by then.

// afterRecovery takes the object as it is now, which is nil if there is none.
func (p *Planner) afterRecovery(id object.ID, live *unstructured.Unstructured) *unstructured.Unstructured {
	recreation := p.Inventory.RecreationOf(id)
	if recreation == nil {
		return live
	}
	switch original := recreation.Original; {
	case live == nil || live.GetUID() == original.GetUID() && live.GetDeletionTimestamp() != nil:
		live = original.DeepCopy()
		delete(live.Object, "status")
	case IsCopyOf(live, original):
		live = live.DeepCopy()
		live.SetManagedFields(ManagersOfCopy(live, original))
	}
	return live
}

// planRecovery estimates the step, since a dry run needs the StatefulSet to be back.
func (p *Planner) planRecovery(step *Step) {
	p.planLocally(step, "an earlier run was stopped while resizing it, so it is put back first")
	if step.Deferred = true; step.Action == report.Same {
		step.Action = report.Update
	}
}

// IsCopyOf reports whether kdeploy has created live in place of the original.
func IsCopyOf(live, original *unstructured.Unstructured) bool {
	return live.GetUID() != original.GetUID() && live.GetDeletionTimestamp() == nil && slices.ContainsFunc(live.GetManagedFields(), IsOurApply)
}

// ManagersOfCopy gives a copy's fields back to the original's managers. The creation made all of them
// kdeploy's, so the next apply would remove what others have set, such as an autoscaler's replicas.
func ManagersOfCopy(live, original *unstructured.Unstructured) []metav1.ManagedFieldsEntry {
	entries := slices.DeleteFunc(live.GetManagedFields(), IsOurApply)
	for _, earlier := range original.GetManagedFields() {
		isSame := func(entry metav1.ManagedFieldsEntry) bool {
			return entry.Manager == earlier.Manager && entry.Operation == earlier.Operation && entry.Subresource == earlier.Subresource
		}
		if !slices.ContainsFunc(entries, isSame) {
			entries = append(entries, earlier)
		}
	}
	return entries
}
