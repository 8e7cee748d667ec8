package apply

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kdeploy/kdeploy/internal/fields"
	"github.com/kdeploy/kdeploy/internal/plan"
)

// dropFormerManagers removes the previous tool from an adopted object's managedFields. While
// it is listed there, a field that leaves the manifest stays in the cluster. The owners of its extras take their place.
func (w *Writer) dropFormerManagers(ctx context.Context, live *unstructured.Unstructured, owners []metav1.ManagedFieldsEntry) error {
	remaining := func(entries []fields.Entry) []fields.Entry { return append(remainingManagers(entries), owners...) }
	err := w.rewriteManagers(ctx, live, remaining, corev1.LastAppliedConfigAnnotation)
	if err != nil {
		return fmt.Errorf("take over its fields: %w", err)
	}
	return nil
}

// remainingManagers keeps the managers of subresources, and those who server-side apply only fields that we do not.
func remainingManagers(entries []metav1.ManagedFieldsEntry) []metav1.ManagedFieldsEntry {
	ours := fields.Of(slices.DeleteFunc(slices.Clone(entries), func(entry fields.Entry) bool { return !plan.IsOurApply(entry) })...).Leaves()
	return slices.DeleteFunc(entries, func(entry metav1.ManagedFieldsEntry) bool {
		if plan.IsOurApply(entry) || entry.Subresource != "" {
			return false
		}
		return entry.Operation != metav1.ManagedFieldsOperationApply || !fields.Of(entry).Leaves().Intersection(ours).Empty()
	})
}
