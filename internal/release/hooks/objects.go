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

// neverDeleted kinds take data with them.
func neverDeleted(id object.ID) bool {
	return id.IsCRD() || id.IsNamespace() || id.Is("", "PersistentVolumeClaim")
}

// create makes the hook's object, in place of an earlier one.
func (r runner) create(ctx context.Context, hook render.Hook) (*unstructured.Unstructured, error) {
	id, wanted := hook.Object.ID(), r.marked(hook)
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
		// Whoever made it, using it takes nothing from them.
		return existing, nil
	}
	if err := r.inTheWay(hook, existing); err != nil {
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

// marked returns a copy of the hook's object that a later run will know as its own.
func (r runner) marked(hook render.Hook) *unstructured.Unstructured {
	u := hook.Object.DeepCopy()
	own := labels.Merge(u.GetLabels(), labels.Set{Label: r.opts.Deployment})
	delete(own, kube.OwnerLabel)
	u.SetLabels(own)
	u.SetAnnotations(labels.Merge(labels.Set{release.HookAnnotation: strings.Join(hook.Events, ",")}, u.GetAnnotations()))
	return u
}

// inTheWay says why an existing object may not give way to the hook, if so.
func (r runner) inTheWay(hook render.Hook, existing *unstructured.Unstructured) error {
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

// delete removes this very object, never a successor of the same name. It returns
// errTerminating until the object is gone.
func (r runner) delete(ctx context.Context, live *unstructured.Unstructured) error {
	resource, err := r.client.Resource(ctx, live.GroupVersionKind(), live.GetNamespace())
	if err != nil {
		return err
	}
	err = resource.Delete(ctx, live.GetName(), metav1.DeleteOptions{
		Preconditions:     metav1.NewUIDPreconditions(string(live.GetUID())),
		PropagationPolicy: new(metav1.DeletePropagationBackground),
	})
	if err != nil && !apierrors.IsNotFound(err) && !apierrors.IsConflict(err) {
		return err
	}
	now, err := resource.Get(ctx, live.GetName(), metav1.GetOptions{})
	switch {
	case apierrors.IsNotFound(err):
		return nil
	case err != nil:
		return err
	case now.GetUID() != live.GetUID():
		return nil
	}
	return terminating(now)
}

func terminating(live *unstructured.Unstructured) error {
	if finalizers := live.GetFinalizers(); len(finalizers) > 0 {
		return fmt.Errorf("%w, held by finalizer %s", errTerminating, strings.Join(finalizers, ", "))
	}
	return errTerminating
}

// retry repeats attempt while it fails for a reason that time can mend, and
// names that reason at the deadline.
func (r runner) retry(ctx context.Context, attempt func() error) error {
	err := kube.Retry(ctx, nil, func() (again bool, err error) {
		err = attempt()
		return passes(err), err
	})
	if err != nil && ctx.Err() != nil {
		return fmt.Errorf("no success %s: %w", ready.After(r.opts.Timeout), err)
	}
	return err
}

func passes(err error) bool {
	return errors.Is(err, errTerminating) || kube.IsWebhookDown(err) || kube.IsUnknownKind(err) ||
		// Someone was faster; the next attempt sees who.
		apierrors.IsAlreadyExists(err) || kube.IsNamespaceNotReady(err)
}
