package apply

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kdeploy/kdeploy/internal/kube"
	"github.com/kdeploy/kdeploy/internal/object"
	"github.com/kdeploy/kdeploy/internal/plan"
)

// migrate ends when no resource depends on the dropped versions. They stay in the CRD until then, so a run that
// is killed leaves every resource readable, and the next one starts over.
func (w *Writer) migrate(ctx context.Context, step *plan.Step, onWait func(error)) (err error) {
	m := step.Migration
	switch {
	case m.Rewrites():
		err = w.moveStorage(ctx, step, onWait)
	case w.client.Catalog().Serves(m.Kind.WithVersion(m.Storage)):
		err = w.rewriteAll(ctx, m, false, onWait) // so that a failure shows while the dropped versions are still served
	}
	if err != nil {
		return err
	}
	// A controller can add a manager in a dropped version for as long as that is served.
	if err := w.stopServing(ctx, step, onWait); err != nil {
		return err
	}
	return w.rewriteAll(ctx, m, false, onWait)
}

// moveStorage ends with the dropped versions out of status.storedVersions.
func (w *Writer) moveStorage(ctx context.Context, step *plan.Step, onWait func(error)) error {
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
	if err == nil {
		err = w.rewriteAll(ctx, m, true, onWait)
	}
	if err != nil {
		return err
	}
	return w.client.SetStoredVersions(ctx, staged, []string{m.Storage})
}

// rewriteAll rewrites every resource, or only those that have a manager in a dropped version.
func (w *Writer) rewriteAll(ctx context.Context, m *plan.Migration, every bool, onWait func(error)) error {
	seen := 0
	err := w.client.EachPage(ctx, kube.Query{Kind: m.Kind.WithVersion(m.Storage), Detail: kube.Metadata}, func(page []*unstructured.Unstructured) error {
		onWait(fmt.Errorf("moving its resources to %s, %d so far", m.Storage, seen))
		seen += len(page)
		group, ctx := errgroup.WithContext(ctx)
		group.SetLimit(w.client.Parallel)
		for _, resource := range page {
			if _, moved := m.ManagersAfterwards(resource.GetManagedFields()); moved || every {
				group.Go(func() error { return w.rewrite(ctx, resource, m) })
			}
		}
		return group.Wait()
	})
	if err != nil {
		return fmt.Errorf("move its resources to %s: %w; the CRD still has %s, so fix that and run again", m.Storage, err, strings.Join(m.Dropped, ", "))
	}
	return nil
}

// stopServing turns the dropped versions off, and waits until the server refuses requests for them.
func (w *Writer) stopServing(ctx context.Context, step *plan.Step, onWait func(error)) error {
	m := step.Migration
	err := w.editCRD(ctx, step, func(crd *unstructured.Unstructured) {
		value, _, _ := unstructured.NestedFieldNoCopy(crd.Object, "spec", "versions")
		versions, _ := value.([]any)
		for _, item := range versions {
			version, _ := item.(map[string]any)
			if name, _ := version["name"].(string); name == m.Storage || slices.Contains(m.Dropped, name) {
				version["served"] = name == m.Storage
			}
		}
	})
	if err != nil {
		return err
	}
	err = kube.Retry(ctx, onWait, func() (again bool, err error) {
		catalog, err := w.client.Refresh(ctx)
		if err != nil {
			return false, err
		}
		isServed := func(version string) bool { return catalog.Serves(m.Kind.WithVersion(version)) }
		if slices.ContainsFunc(m.Dropped, isServed) || !isServed(m.Storage) {
			return true, fmt.Errorf("the server has not switched to %s yet", m.Storage)
		}
		return false, nil
	})
	if err != nil {
		return err
	}
	return awaitPropagation(ctx)
}

// editCRD changes the live CRD, and not the declared one, which may name a webhook that does not run yet.
func (w *Writer) editCRD(ctx context.Context, step *plan.Step, edit func(crd *unstructured.Unstructured)) error {
	return kube.Retry(ctx, nil, func() (again bool, err error) {
		current, err := w.client.Get(ctx, step.Entry.ID, "v1", kube.FullObject)
		if current == nil || current.GetUID() != step.Live.GetUID() {
			return false, cmp.Or(err, errors.New("it was deleted during its migration; run again"))
		}
		edited := current.DeepCopy()
		edit(edited)
		_, err = w.client.Update(ctx, current, edited)
		return apierrors.IsConflict(err), err
	})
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
	return errors.Join(err, w.editCRD(ctx, step, func(crd *unstructured.Unstructured) { crd.Object["spec"] = before.Object["spec"] }))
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
	return awaitPropagation(ctx)
}

// awaitPropagation gives time to the other servers of a control plane, which cannot be asked.
func awaitPropagation(ctx context.Context) error {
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
