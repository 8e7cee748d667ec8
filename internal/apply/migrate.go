package apply

import (
	"context"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kdeploy/kdeploy/internal/kube"
	"github.com/kdeploy/kdeploy/internal/object"
	"github.com/kdeploy/kdeploy/internal/plan"
)

// migrate ends with the dropped versions out of status.storedVersions. They stay in the CRD until then, so a run that
// is killed leaves every resource readable, and the next one starts over.
func (w *Writer) migrate(ctx context.Context, step *plan.Step, onWait func(error)) error {
	m := step.Migration
	if m.Trial != nil {
		if err := w.tryConversion(ctx, step, onWait); err != nil {
			return err
		}
	}
	staged, err := w.stage(ctx, step, m.Both)
	if err == nil {
		err = w.awaitVersion(ctx, m, true, onWait)
	}
	if err != nil {
		return err
	}
	rewritten := 0
	err = w.client.EachPage(ctx, kube.Query{Kind: m.Kind.WithVersion(m.Storage)}, func(page []*unstructured.Unstructured) error {
		onWait(fmt.Errorf("rewriting its resources as %s, %d so far", m.Storage, rewritten))
		rewritten += len(page)
		group, ctx := errgroup.WithContext(ctx)
		group.SetLimit(w.client.Parallel)
		for _, resource := range page {
			group.Go(func() error { return w.rewrite(ctx, resource, m) })
		}
		return group.Wait()
	})
	if err != nil {
		return fmt.Errorf("migrate it to %s: %w; both versions are still served, so run again", m.Storage, err)
	}
	return w.client.SetStoredVersions(ctx, staged, []string{m.Storage})
}

func (w *Writer) stage(ctx context.Context, step *plan.Step, crd *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	return w.client.Apply(ctx, withMetadata(crd, "uid", string(step.Live.GetUID())), kube.ApplyOptions{Force: step.Force})
}

// errNoConversion is final, since a webhook that this run brings comes only after its CRD.
var errNoConversion = errors.New("it cannot be migrated")

// tryConversion puts the CRD back if its resources cannot be read in the new version, which clients would now prefer.
func (w *Writer) tryConversion(ctx context.Context, step *plan.Step, onWait func(error)) error {
	m, id := step.Migration, step.Entry.ID
	before, err := w.client.Get(ctx, id, "v1", kube.FullObject)
	if err == nil {
		_, err = w.stage(ctx, step, m.Trial)
	}
	if err == nil {
		err = w.awaitVersion(ctx, m, false, onWait)
	}
	if err != nil || before == nil {
		return err
	}
	if err = w.client.EachPage(ctx, kube.Query{Kind: m.Kind.WithVersion(m.Storage)}, func([]*unstructured.Unstructured) error { return nil }); err == nil {
		return nil
	}
	err = fmt.Errorf("%w, since its conversion webhook does not give %s: %w; deploy that webhook first, with both versions in the CRD", errNoConversion, m.Storage, err)
	return errors.Join(err, kube.Retry(ctx, nil, func() (again bool, err error) {
		current, err := w.client.Get(ctx, id, "v1", kube.FullObject)
		if current == nil {
			return false, err
		}
		restored := current.DeepCopy()
		restored.Object["spec"] = before.Object["spec"]
		err = w.client.Update(ctx, current, restored)
		return apierrors.IsConflict(err), err
	}))
}

// awaitVersion waits until the server serves the new version, or until it stores that too.
func (w *Writer) awaitVersion(ctx context.Context, m *plan.Migration, stored bool, onWait func(error)) error {
	kind := m.Kind.WithVersion(m.Storage)
	sum := sha256.Sum256([]byte(kind.Group + "/" + kind.Version + "/" + kind.Kind))
	err := kube.Retry(ctx, onWait, func() (again bool, err error) {
		var list metav1.APIResourceList
		err = w.client.Typed.Discovery().RESTClient().Get().AbsPath("/apis", kind.Group, kind.Version).Do(ctx).Into(&list)
		if slices.ContainsFunc(list.APIResources, func(r metav1.APIResource) bool {
			return r.Name == m.Plural && (!stored || r.StorageVersionHash == base64.StdEncoding.EncodeToString(sum[:8]))
		}) {
			catalog, err := w.client.Refresh(ctx)
			if err != nil || catalog.Serves(kind) {
				return false, err
			}
		}
		return err == nil || apierrors.IsNotFound(err), errors.Join(err, fmt.Errorf("the server has not switched to %s yet", m.Storage))
	})
	if err != nil {
		return err
	}
	// The other servers of a control plane cannot be asked.
	select {
	case <-time.After(propagationDelay):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// rewrite sends a patch that changes no value. The server stores the resource again if that gives another version.
// A manager of a version that is gone would fail every later apply, so those move too.
func (w *Writer) rewrite(ctx context.Context, resource *unstructured.Unstructured, m *plan.Migration) error {
	id := object.IDOf(resource)
	return kube.Retry(ctx, nil, func() (again bool, err error) {
		metadata := map[string]any{"uid": resource.GetUID(), "resourceVersion": resource.GetResourceVersion()}
		if entries, moved := m.ManagersAfterwards(resource.GetManagedFields()); moved {
			metadata["managedFields"] = entries
		}
		if _, err = w.client.MergePatch(ctx, id, m.Storage, map[string]any{"metadata": metadata}); apierrors.IsConflict(err) {
			current, readErr := w.client.Get(ctx, id, m.Storage, kube.Metadata)
			resource = current
			if current == nil {
				return false, readErr
			}
			return true, err
		}
		if err == nil || kube.IsObjectNotFound(err) {
			return false, nil
		}
		return false, fmt.Errorf("%s: %w", id, err)
	})
}
