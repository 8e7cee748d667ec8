package rollout

import (
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kdeploy/kdeploy/config"
	"github.com/kdeploy/kdeploy/internal/fault"
	"github.com/kdeploy/kdeploy/internal/kube"
	"github.com/kdeploy/kdeploy/internal/object"
	"github.com/kdeploy/kdeploy/internal/state/inventory"
)

// Forget takes a source out of the state, and deletes nothing.
func Forget(ctx context.Context, req Request, source string) (Result, error) {
	return perform(ctx, req, func(d *Deployment) (Result, error) {
		checkKnown := func() error {
			if known := d.session.Inventory.Sources(); !slices.Contains(known, source) {
				return fmt.Errorf("the state of %q has no source %q; it has [%s]", d.Config.Name, source, strings.Join(known, ", "))
			}
			return nil
		}
		if err := d.open(ctx); err != nil {
			return Result{}, err
		}
		if err := checkKnown(); err != nil {
			return Result{}, err
		}
		ctx, stale, err := d.lock(ctx)
		if err == nil && stale {
			err = checkKnown()
		}
		if err != nil {
			return Result{}, err
		}
		x := newExecution(d, newPlan(purpose{command: commandForget, config: d.Config, only: []string{source}}), nil)
		d.start(x)
		if err = d.forget(ctx, source); err == nil {
			err = d.removeUnusedRecords(ctx, x.plan)
		}
		err = d.finish(ctx, x, err)
		return x.result(), err
	})
}

// forget removes the owner label first, because a rebuilt state would claim labelled objects again.
func (d *Deployment) forget(ctx context.Context, source string) error {
	inv := d.session.Inventory
	entries := slices.DeleteFunc(inv.Entries(), func(entry inventory.Entry) bool { return entry.Source != source })
	for _, entry := range entries {
		if _, err := d.finishRecreation(ctx, entry, d.Config.SourceTimeout(config.Source{})); err != nil {
			return err
		}
	}
	var group errgroup.Group
	group.SetLimit(d.session.Client.Parallel)
	for _, entry := range entries {
		group.Go(func() error {
			if err := fault.CatchPanic(func() error { return d.disown(ctx, entry.ID, nil) }); err != nil {
				return fmt.Errorf("take the owner label off %s: %w; run forget again", entry.ID, err)
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	for _, entry := range entries {
		delete(inv.Objects, entry.ID)
	}
	maps.DeleteFunc(inv.Projects, func(_, owner string) bool { return owner == source })
	var releases []string
	for key, record := range maps.Clone(inv.Releases) {
		if record.Source != source {
			continue
		}
		if err := d.releases.Remove(ctx, key); err != nil {
			return err
		}
		releases = append(releases, path.Base(key))
	}
	// The source may have been renamed since it adopted its release.
	inv.LeftBehind = slices.DeleteFunc(slices.Clone(inv.LeftBehind), func(left inventory.LeftBehind) bool {
		return left.Source == source || slices.Contains(releases, left.Release) && !slices.Contains(inv.Sources(), left.Source)
	})
	return nil
}

// disown takes the owner label off an object. If formerly is not nil, the object gets the owner and the field managers of that one.
// The request has the resourceVersion, so it never changes an object that another owner has by then.
func (d *Deployment) disown(ctx context.Context, id object.ID, formerly *unstructured.Unstructured) error {
	client := d.session.Client
	return kube.Retry(ctx, nil, func() (again bool, err error) {
		live, err := client.Get(ctx, id, "", kube.Metadata)
		if kube.IsUnknownKind(err) {
			err = client.CheckKindRemoved(ctx, id.GroupKind())
			if apierrors.IsForbidden(err) { // no later run could tell either
				d.events.warn(fmt.Sprintf("%s keeps the label %s, if it exists: %v", id, kube.OwnerLabel, err))
				err = nil
			}
		}
		if live == nil || live.GetLabels()[kube.OwnerLabel] != d.Config.Name {
			return false, err
		}
		_, err = client.MergePatch(ctx, id, "", map[string]any{"metadata": disownedMetadata(live, formerly)})
		return apierrors.IsConflict(err) || kube.IsObjectNotFound(err), err
	})
}

func disownedMetadata(live, formerly *unstructured.Unstructured) map[string]any {
	labels := map[string]any{kube.OwnerLabel: nil}
	metadata := map[string]any{"resourceVersion": live.GetResourceVersion(), "labels": labels}
	if formerly == nil {
		return metadata
	}
	annotations := map[string]any{}
	for key, value := range formerly.GetLabels() {
		if _, has := live.GetLabels()[key]; !has || key == kube.OwnerLabel {
			labels[key] = value
		}
	}
	for key, value := range formerly.GetAnnotations() {
		if _, has := live.GetAnnotations()[key]; !has {
			annotations[key] = value
		}
	}
	metadata["annotations"], metadata["managedFields"] = annotations, formerly.GetManagedFields()
	if len(formerly.GetManagedFields()) == 0 {
		metadata["managedFields"] = []metav1.ManagedFieldsEntry{{}} // the server ignores an empty list
	}
	return metadata
}
