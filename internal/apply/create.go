package apply

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utilnet "k8s.io/apimachinery/pkg/util/net"

	"github.com/kdeploy/kdeploy/internal/kube"
	"github.com/kdeploy/kdeploy/internal/object"
	"github.com/kdeploy/kdeploy/internal/plan"
)

// resendWindow is how long create repeats a request that the transport may not. It outlasts an API server's restart.
const resendWindow = time.Minute

// create sends a body that can only create. A Job or a Pod is made at most once, whatever happens to the reply:
// one that turns out to exist is never planned again, because that could replace it.
func (w *Writer) create(ctx context.Context, body *unstructured.Unstructured, options kube.ApplyOptions) (live *unstructured.Unstructured, err error) {
	id := object.IDOf(body)
	if !id.IsJob() && !id.Is("", "Pod") {
		return w.client.Apply(ctx, body, options)
	}
	// A Job that removes itself may have come and gone by the time that a request is repeated.
	ttl, expires, _ := unstructured.NestedNumberAsFloat64(body.Object, "spec", "ttlSecondsAfterFinished")
	options.Once = expires
	started := time.Now()
	err = kube.Retry(ctx, nil, func() (again bool, err error) {
		live, err = w.client.Apply(ctx, body, options)
		resend := expires && time.Since(started) < resendWindow
		switch {
		case apierrors.IsTooManyRequests(err), apierrors.IsUnauthorized(err), utilnet.IsConnectionRefused(err):
			return resend, err
		case err == nil, isRefusal(err) && !apierrors.IsConflict(err):
			return false, err
		}
		found, readErr := w.client.Get(ctx, id, body.GroupVersionKind().Version, kube.FullObject)
		switch {
		case readErr != nil:
			return false, fmt.Errorf("tell whether it was created: %w", readErr)
		case found != nil && isOurs(found, body):
			live = found
			return false, nil
		case found != nil || !expires || apierrors.IsConflict(err):
			return false, err
		case time.Since(started).Seconds() > ttl-1: // the time of completion is rounded down to a second
			return false, fmt.Errorf("%w; it may have run and removed itself, so check that before you run again", err)
		default:
			return resend, err
		}
	})
	return live, err
}

// isRefusal reports whether the server has certainly not carried out the request.
func isRefusal(err error) bool {
	status, answered := errors.AsType[*apierrors.StatusError](err)
	return answered && status.Status().Code < http.StatusInternalServerError ||
		kube.IsWebhookDown(err) || kube.IsInvalid(err) || kube.IsUnknownKind(err)
}

func isOurs(live, body *unstructured.Unstructured) bool {
	return live.GetLabels()[kube.OwnerLabel] == body.GetLabels()[kube.OwnerLabel] && slices.ContainsFunc(live.GetManagedFields(), plan.IsOurApply)
}
