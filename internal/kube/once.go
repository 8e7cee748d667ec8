package kube

import (
	"context"
	"errors"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"

	"github.com/kdeploy/kdeploy/internal/object"
)

// replayTimeout is how long a watch gets to replay a creation before it counts as not having happened.
const replayTimeout = 2 * time.Second

// errReplyLost says that the server may or may not have carried out a request.
var errReplyLost = errors.New("the reply was lost")

// noResendKey is the context key that makes the transport return errReplyLost instead of sending a request again.
type noResendKey struct{}

// CreateOnce calls create, which must fail if u exists, so that u is made at most once even if a reply is lost.
// For most objects a repeated request is harmless, since the name is taken. A Job with ttlSecondsAfterFinished
// may have run and freed its name by then, so its request is repeated only if the first one had no effect.
func (c *Client) CreateOnce(ctx context.Context, u *unstructured.Unstructured, create func(context.Context) (*unstructured.Unstructured, error)) (*unstructured.Unstructured, error) {
	ttl, expires := object.JobTTL(u)
	if !expires {
		return create(ctx)
	}
	jobs, err := c.Resource(ctx, u.GroupVersionKind(), u.GetNamespace())
	if err != nil {
		return nil, err
	}
	named := metav1.ListOptions{FieldSelector: fields.OneTermEqualSelector("metadata.name", u.GetName()).String()}
	before, listErr := jobs.List(ctx, named) // its error matters only after a lost reply
	sent := time.Now()
	var live *unstructured.Unstructured
	err = Retry(ctx, nil, func() (again bool, err error) {
		if live, err = create(context.WithValue(ctx, noResendKey{}, true)); !errors.Is(err, errReplyLost) {
			return false, err
		}
		replayErr := listErr
		if listErr == nil {
			named.ResourceVersion = before.GetResourceVersion()
			live, replayErr = replayCreation(ctx, jobs, named)
		}
		switch {
		case replayErr == nil && live != nil && sameOwner(live, u):
			return false, nil
		case replayErr == nil || time.Since(sent) < ttl:
			return true, err
		}
		return false, fmt.Errorf("%w, and the Job may have run and removed itself since (%w); check whether it ran before you run up again", err, replayErr)
	})
	return live, err
}

func sameOwner(a, b *unstructured.Unstructured) bool {
	x, y := a.GetLabels(), b.GetLabels()
	return x[OwnerLabel] == y[OwnerLabel] && x[HookLabel] == y[HookLabel]
}

// replayCreation returns the first object that was created after the options' resourceVersion, or nil.
func replayCreation(ctx context.Context, resource dynamic.ResourceInterface, options metav1.ListOptions) (*unstructured.Unstructured, error) {
	options.TimeoutSeconds = new(int64(replayTimeout.Seconds()))
	events, err := resource.Watch(ctx, options)
	if err != nil {
		return nil, err
	}
	defer events.Stop()
	started := time.Now()
	for event := range events.ResultChan() {
		live, isObject := event.Object.(*unstructured.Unstructured)
		if event.Type == watch.Error || !isObject {
			return nil, apierrors.FromObject(event.Object)
		}
		if event.Type == watch.Added {
			return live, nil
		}
	}
	// client-go ends a watch without an error when its connection breaks.
	if time.Since(started) < replayTimeout/2 {
		return nil, errors.New("the watch on it broke off")
	}
	return nil, ctx.Err()
}
