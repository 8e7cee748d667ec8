package apply

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kdeploy/kdeploy/internal/fields"
	"github.com/kdeploy/kdeploy/internal/kube"
	"github.com/kdeploy/kdeploy/internal/object"
	"github.com/kdeploy/kdeploy/internal/plan"
)

// dropFormerManagers removes the previous tool from an adopted object's managedFields. While
// it is listed there, a field that leaves the manifest stays in the cluster. The owners of its extras take their place.
func (w *Writer) dropFormerManagers(ctx context.Context, live *unstructured.Unstructured, owners []metav1.ManagedFieldsEntry) error {
	err := kube.Retry(ctx, nil, func() (again bool, err error) {
		err = w.client.SetManagedFields(ctx, live, append(remainingManagers(live.GetManagedFields()), owners...), corev1.LastAppliedConfigAnnotation)
		if !apierrors.IsConflict(err) {
			return false, err
		}
		current, readErr := w.client.Get(ctx, object.IDOf(live), live.GroupVersionKind().Version, kube.Metadata)
		switch {
		case readErr != nil:
			return false, readErr
		case current == nil || current.GetUID() != live.GetUID():
			return false, err // the conflict has the step planned again
		}
		live = current
		return true, err
	})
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
