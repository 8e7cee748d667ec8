package hooks

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	release "helm.sh/helm/v4/pkg/release/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/kdeploy/kdeploy/internal/fields"
	"github.com/kdeploy/kdeploy/internal/kube"
	"github.com/kdeploy/kdeploy/internal/kube/ready"
	"github.com/kdeploy/kdeploy/internal/object"
	"github.com/kdeploy/kdeploy/internal/source/render"
)

// These hold Options.Attempt and Options.Release.
const (
	attemptAnnotation = "kdeploy.io/hook-attempt"
	releaseAnnotation = "kdeploy.io/hook-release"
)

// Annotations returns the keys of those that kdeploy puts on a hook's object.
func Annotations() []string { return []string{attemptAnnotation, releaseAnnotation} }

var errTerminating = errors.New("it is still being deleted")

// neverDeleted reports whether deleting such an object would delete data.
func neverDeleted(u *unstructured.Unstructured) bool {
	return object.IDOf(u).IsCRD() || object.HoldsData(u)
}

// ReleaseOf returns the release whose hook has made an object.
func ReleaseOf(live *unstructured.Unstructured) string {
	return live.GetAnnotations()[releaseAnnotation]
}

// WasMadeByUs tells a hook's object from one that only has a copy of its labels.
func WasMadeByUs(live *unstructured.Unstructured) bool {
	return fields.HasManager(live, func(manager string) bool { return manager == kube.Manager })
}

// LeavesObject reports whether a hook's object stays after it has succeeded.
func LeavesObject(hook render.Hook) bool {
	return !hasPolicy(hook, release.HookSucceeded) || neverDeleted(hook.Object.Unstructured)
}

// creation makes a hook's object at most once, in place of an earlier one.
type creation struct {
	runner
	hook   render.Hook
	wanted *unstructured.Unstructured
	// sent is set once a request to create the object has gone out.
	sent bool
}

func (c *creation) attempt(ctx context.Context) (*unstructured.Unstructured, error) {
	id, kind := object.IDOf(c.wanted), c.wanted.GroupVersionKind()
	resource, err := c.client.Resource(ctx, kind, id.Namespace)
	if err != nil {
		return nil, err
	}
	existing, err := c.client.Get(ctx, id, kind.Version, kube.FullObject)
	if err != nil {
		return nil, err
	}
	if existing != nil {
		deletable, yielded := c.opts.Yielded[existing.GetUID()]
		// An earlier event of this run may have made it a hook already.
		yielded = yielded && cmp.Or(existing.GetLabels()[kube.OwnerLabel], existing.GetLabels()[kube.HookLabel]) == c.opts.Deployment
		switch {
		case c.sent && existing.GetLabels()[kube.HookLabel] == c.opts.Deployment:
			// The name was free, and only this run holds the lock. So the request worked, and its reply was lost.
			return existing, nil
		case existing.GetDeletionTimestamp() != nil:
			return nil, terminating(existing)
		case c.opts.Attempt != "" && existing.GetAnnotations()[attemptAnnotation] == c.opts.Attempt:
			return existing, nil // an interrupted run has started it
		case yielded && !deletable:
			return c.update(ctx, existing)
		case yielded:
		case id.IsNamespace():
			// Using a namespace harms nobody, whoever owns it.
			return existing, nil
		default:
			if err := c.checkReplaceable(c.hook, existing); err != nil {
				return nil, err
			}
		}
		switch {
		case id.IsNamespace(), id.Is("", "PersistentVolumeClaim"):
			return existing, nil
		case neverDeleted(existing):
			return c.update(ctx, existing)
		}
		if err := c.delete(ctx, existing); err != nil {
			return nil, err
		}
	}
	c.sent = true
	return c.client.CreateOnce(ctx, c.wanted, func(ctx context.Context) (*unstructured.Unstructured, error) {
		return resource.Create(ctx, c.wanted, metav1.CreateOptions{FieldManager: kube.Manager})
	})
}

func (c *creation) update(ctx context.Context, existing *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	body := c.wanted.DeepCopy()
	body.SetUID(existing.GetUID())
	return c.client.Apply(ctx, body, kube.ApplyOptions{Force: true})
}

// objectFor returns a copy of the hook's object with the label by which later runs recognise it.
func (r runner) objectFor(hook render.Hook) *unstructured.Unstructured {
	u := hook.Object.DeepCopy()
	own := labels.Merge(u.GetLabels(), labels.Set{kube.HookLabel: r.opts.Deployment})
	delete(own, kube.OwnerLabel)
	u.SetLabels(own)
	annotations := labels.Merge(labels.Set{release.HookAnnotation: strings.Join(hook.Events, ",")}, u.GetAnnotations())
	annotations[releaseAnnotation] = r.opts.Release
	if r.opts.Attempt != "" && hook.Object.ID().RunsOnce() {
		annotations[attemptAnnotation] = r.opts.Attempt
	}
	if hook.Object.Keep {
		annotations[object.KeepAnnotation] = object.KeepPolicy
	}
	u.SetAnnotations(annotations)
	return u
}

// checkReplaceable fails if the hook may not replace an existing object of its name.
func (r runner) checkReplaceable(hook render.Hook, existing *unstructured.Unstructured) error {
	// A release keeps what its hooks have left when it moves to another deployment.
	hasMoved := r.opts.Release != "" && ReleaseOf(existing) == r.opts.Release && existing.GetLabels()[kube.OwnerLabel] == ""
	for _, label := range []string{kube.HookLabel, kube.OwnerLabel} {
		if owner := existing.GetLabels()[label]; owner != "" && owner != r.opts.Deployment && !hasMoved {
			return fmt.Errorf("an object of that name belongs to deployment %q; give the hook another name or namespace", owner)
		}
	}
	if _, isHook := existing.GetAnnotations()[release.HookAnnotation]; !isHook || existing.GetLabels()[kube.OwnerLabel] != "" {
		return errors.New("an object of that name exists and is not a hook; delete it, or give the hook another name")
	}
	if existing.GetLabels()[kube.HookLabel] == "" && !hasPolicy(hook, release.HookBeforeHookCreation) && !neverDeleted(existing) {
		return fmt.Errorf("a hook of that name was left by another tool, and this one's delete policy lacks %s; delete the old one", release.HookBeforeHookCreation)
	}
	return nil
}

// delete removes the object with that UID, never a newer one of the same name.
// It returns errTerminating until the object is gone, so that retry waits for that.
func (r runner) delete(ctx context.Context, live *unstructured.Unstructured) error {
	id, uid := object.IDOf(live), live.GetUID()
	// A conflict means that the name has another UID by now.
	if err := r.client.Delete(ctx, id, uid); err != nil && !apierrors.IsConflict(err) {
		return err
	}
	now, err := r.client.Get(ctx, id, "", kube.Metadata)
	if err != nil || now == nil || now.GetUID() != uid {
		return err
	}
	return terminating(now)
}

func terminating(live *unstructured.Unstructured) error {
	if finalizers := live.GetFinalizers(); len(finalizers) > 0 {
		return fmt.Errorf("%w, held by finalizer %s", errTerminating, strings.Join(finalizers, ", "))
	}
	return errTerminating
}

// retry repeats attempt while it fails for a transient reason, and
// names that reason at the deadline.
func (r runner) retry(ctx context.Context, attempt func() error) error {
	err := kube.Retry(ctx, nil, func() (again bool, err error) {
		err = attempt()
		return isTransient(err), err
	})
	if err != nil && ctx.Err() != nil {
		return fmt.Errorf("no success %s: %w", ready.AfterTimeout(r.opts.Timeout), err)
	}
	return err
}

func isTransient(err error) bool {
	return errors.Is(err, errTerminating) || kube.IsWebhookDown(err) || kube.IsUnknownKind(err) ||
		// It was created meanwhile; the next attempt checks whose it is.
		apierrors.IsAlreadyExists(err) || kube.IsNamespaceNotReady(err)
}
