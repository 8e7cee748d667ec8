package hooks

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"helm.sh/helm/v3/pkg/release"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/kdeploy/kdeploy/internal/kube"
	"github.com/kdeploy/kdeploy/internal/kube/ready"
	"github.com/kdeploy/kdeploy/internal/object"
	"github.com/kdeploy/kdeploy/internal/source/render"
)

var errTerminating = errors.New("it is still being deleted")

// neverDeleted reports whether deleting such an object would delete data.
func neverDeleted(id object.ID) bool {
	return id.IsCRD() || id.IsNamespace() || id.Is("", "PersistentVolumeClaim")
}

// create makes the hook's object, in place of an earlier one.
func (r runner) create(ctx context.Context, hook render.Hook) (*unstructured.Unstructured, error) {
	id, wanted := hook.Object.ID(), r.labeled(hook)
	resource, err := r.client.Resource(ctx, wanted.GroupVersionKind(), id.Namespace)
	if err != nil {
		return nil, err
	}
	options := metav1.CreateOptions{FieldManager: kube.Manager}
	if id.Name == "" { // generateName
		return resource.Create(ctx, wanted, options)
	}

	existing, err := resource.Get(ctx, id.Name, metav1.GetOptions{})
	switch {
	case apierrors.IsNotFound(err):
		return resource.Create(ctx, wanted, options)
	case err != nil:
		return nil, err
	case existing.GetDeletionTimestamp() != nil:
		return nil, terminating(existing)
	case id.IsNamespace():
		// Using a namespace harms nobody, whoever owns it.
		return existing, nil
	}
	if err := r.checkReplaceable(hook, existing); err != nil {
		return nil, err
	}
	switch {
	case id.IsCRD():
		wanted.SetUID(existing.GetUID())
		return resource.Apply(ctx, id.Name, wanted, metav1.ApplyOptions{FieldManager: kube.Manager, Force: true})
	case neverDeleted(id):
		return existing, nil
	}
	if err := r.delete(ctx, existing); err != nil {
		return nil, err
	}
	return resource.Create(ctx, wanted, options)
}

// labeled returns a copy of the hook's object with the label by which later runs recognise it.
func (r runner) labeled(hook render.Hook) *unstructured.Unstructured {
	u := hook.Object.DeepCopy()
	own := labels.Merge(u.GetLabels(), labels.Set{Label: r.opts.Deployment})
	delete(own, kube.OwnerLabel)
	u.SetLabels(own)
	u.SetAnnotations(labels.Merge(labels.Set{release.HookAnnotation: strings.Join(hook.Events, ",")}, u.GetAnnotations()))
	return u
}

// checkReplaceable fails if the hook may not replace an existing object of its name.
func (r runner) checkReplaceable(hook render.Hook, existing *unstructured.Unstructured) error {
	for _, label := range []string{Label, kube.OwnerLabel} {
		if owner := existing.GetLabels()[label]; owner != "" && owner != r.opts.Deployment {
			return fmt.Errorf("an object of that name belongs to deployment %q; give the hook another name or namespace", owner)
		}
	}
	if _, isHook := existing.GetAnnotations()[release.HookAnnotation]; !isHook {
		return errors.New("an object of that name exists and is not a hook; delete it, or give the hook another name")
	}
	if existing.GetLabels()[Label] == "" && !hasPolicy(hook, release.HookBeforeHookCreation) && !neverDeleted(hook.Object.ID()) {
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
		// Someone created it first; the next attempt checks whose it is.
		apierrors.IsAlreadyExists(err) || kube.IsNamespaceNotReady(err)
}
