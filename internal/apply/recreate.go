package apply

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kdeploy/kdeploy/internal/kube"
	"github.com/kdeploy/kdeploy/internal/object"
	"github.com/kdeploy/kdeploy/internal/plan"
	"github.com/kdeploy/kdeploy/internal/state/inventory"
	"github.com/kdeploy/kdeploy/internal/state/session"
)

// errUnfinished ends a step for good: planning it again would create the StatefulSet from its manifest alone.
var errUnfinished = errors.New("its pods are left running, and the next run puts it back")

// Recreator deletes StatefulSets without their pods, and creates them again. Each is in the inventory from before its deletion
// until it is whole again. It is safe for concurrent use.
type Recreator struct{ Session *session.Session }

// recreate fails with a conflict if the original has changed since it was read.
func (r Recreator) recreate(ctx context.Context, recreation *inventory.Recreation, successor *unstructured.Unstructured, onWait func(error)) error {
	id := object.IDOf(successor)
	if err := r.record(ctx, id, recreation); err != nil {
		return err
	}
	// An interrupt or the timeout must not leave the pods without their controller, if a few more seconds can prevent that.
	lasting, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(session.GracePeriod, cancel) })()

	// After a lost reply only the cluster can tell whether the deletion has happened.
	deleteErr := r.Session.Client.DeleteAlone(lasting, recreation.Original)
	live, err := r.complete(lasting, recreation, successor, onWait)
	if err == nil && live != nil && live.GetUID() == recreation.Original.GetUID() {
		return deleteErr
	}
	return err
}

// Finish puts back a StatefulSet as it was before a run that was stopped, unless that run has created its successor.
// It returns the live object, which is nil if the namespace is gone too.
func (r Recreator) Finish(ctx context.Context, recreation *inventory.Recreation, onWait func(error)) (*unstructured.Unstructured, error) {
	return r.complete(ctx, recreation, plan.CopyToCreate(recreation.Original), onWait)
}

func (r Recreator) record(ctx context.Context, id object.ID, recreation *inventory.Recreation) error {
	r.Session.WithInventory(func(inv *inventory.Inventory) { inv.SetRecreation(id, recreation) })
	return r.Session.Save(ctx)
}

// complete does whatever is left of a recreation, at any point of it.
func (r Recreator) complete(ctx context.Context, recreation *inventory.Recreation, successor *unstructured.Unstructured, onWait func(error)) (live *unstructured.Unstructured, _ error) {
	var reason error
	err := kube.Retry(ctx, nil, func() (again bool, err error) {
		live, again, err = r.advance(ctx, recreation, successor)
		if again && ctx.Err() == nil {
			reason = err
			onWait(err)
		}
		return again, err
	})
	if err != nil {
		if ctx.Err() != nil && reason != nil {
			err = reason
		}
		return nil, fmt.Errorf("create it again: %s; %w", err.Error(), errUnfinished)
	}
	return live, r.record(ctx, object.IDOf(successor), nil)
}

// advance reads the StatefulSet, and takes the next step. Again is true until there is none left.
func (r Recreator) advance(ctx context.Context, recreation *inventory.Recreation, successor *unstructured.Unstructured) (live *unstructured.Unstructured, again bool, err error) {
	client, original := r.Session.Client, recreation.Original
	live, err = client.Get(ctx, object.IDOf(original), "v1", kube.FullObject)
	switch {
	case err != nil:
	case live == nil:
		if _, err = client.Apply(ctx, onlyIfAbsent(successor), kube.ApplyOptions{}); err == nil {
			return r.advance(ctx, recreation, successor)
		}
		if kube.IsObjectNotFound(err) || kube.IsNamespaceNotReady(err) {
			return nil, false, nil // the pods go with their namespace
		}
	case live.GetUID() == original.GetUID() && live.GetDeletionTimestamp() != nil:
		return nil, true, fmt.Errorf("it waits for the finalizers %q", live.GetFinalizers())
	case !plan.IsCopyOf(live, original):
	case !isObserved(live):
		// From then on the pods are its own, and the controller knows which revision they have.
		return nil, true, errors.New("its controller has not taken over the pods yet")
	default:
		if err = r.ownClaims(ctx, recreation, live); err == nil {
			err = client.SetManagedFields(ctx, live, plan.ManagersOfCopy(live, original))
		}
	}
	return live, apierrors.IsConflict(err) || kube.IsWebhookDown(err) || kube.IsQuotaExceeded(err), err
}

func isObserved(live *unstructured.Unstructured) bool {
	observed, _, _ := unstructured.NestedInt64(live.Object, "status", "observedGeneration")
	return observed >= live.GetGeneration()
}

// ownClaims gives the claims their owner back. The controller does that only for those that have a pod.
func (r Recreator) ownClaims(ctx context.Context, recreation *inventory.Recreation, live *unstructured.Unstructured) error {
	for name, owner := range recreation.ClaimOwners {
		id := object.ID{Kind: "PersistentVolumeClaim", Namespace: live.GetNamespace(), Name: name}
		claim, err := r.Session.Client.Get(ctx, id, "v1", kube.Metadata)
		owner.UID = live.GetUID()
		isOwner := func(ref metav1.OwnerReference) bool { return ref.UID == owner.UID }
		if claim != nil && metav1.GetControllerOf(claim) == nil && !slices.ContainsFunc(claim.GetOwnerReferences(), isOwner) {
			_, err = r.Session.Client.MergePatch(ctx, id, "v1", map[string]any{"metadata": map[string]any{
				"resourceVersion": claim.GetResourceVersion(), "ownerReferences": append(claim.GetOwnerReferences(), owner),
			}})
		}
		// Some clusters let few users set an owner. The claim then outlives the StatefulSet, which loses nothing.
		if err != nil && !apierrors.IsForbidden(err) {
			return fmt.Errorf("%s: %w", id, err)
		}
	}
	return nil
}
