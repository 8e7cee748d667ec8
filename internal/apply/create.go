package apply

import (
	"context"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kdeploy/kdeploy/internal/kube"
	"github.com/kdeploy/kdeploy/internal/object"
	"github.com/kdeploy/kdeploy/internal/plan"
)

// create sends a body that can only create. A Job or a Pod is made at most once, whatever happens to the reply:
// one that turns out to exist is never planned again, because that could replace it.
func (w *Writer) create(ctx context.Context, body *unstructured.Unstructured, options kube.ApplyOptions) (*unstructured.Unstructured, error) {
	live, err := w.client.CreateOnce(ctx, body, func(ctx context.Context) (*unstructured.Unstructured, error) {
		return w.client.Apply(ctx, body, options)
	})
	id := object.IDOf(body)
	if !apierrors.IsConflict(err) || !id.RunsOnce() {
		return live, err
	}
	switch found, readErr := w.client.Get(ctx, id, body.GroupVersionKind().Version, kube.FullObject); {
	case readErr != nil:
		return nil, fmt.Errorf("tell whether it was created: %w", readErr)
	case found != nil && isOurs(found, body):
		return found, nil
	default:
		return nil, err
	}
}

func isOurs(live, body *unstructured.Unstructured) bool {
	return live.GetLabels()[kube.OwnerLabel] == body.GetLabels()[kube.OwnerLabel] && slices.ContainsFunc(live.GetManagedFields(), plan.IsOurApply)
}
