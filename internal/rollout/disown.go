package rollout

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	fieldset "sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/kdeploy/kdeploy/internal/fields"
	"github.com/kdeploy/kdeploy/internal/kube"
	"github.com/kdeploy/kdeploy/internal/object"
	"github.com/kdeploy/kdeploy/internal/release/helmstore"
	"github.com/kdeploy/kdeploy/internal/release/hooks"
	"github.com/kdeploy/kdeploy/internal/state/inventory"
)

// placeholderManager keeps an object's managedFields from being empty, and owns only its name. If they were empty, the server
// would give every field to "before-first-apply". The next tool would conflict with that manager, and could remove no field.
const placeholderManager = "handed-over"

// disown takes the deployment's labels and field managers off an object.
func (d *Deployment) disown(ctx context.Context, departure inventory.Departure) error {
	manager := kube.Manager // it gets no field, since the patch only removes some
	if departure.HelmRelease != "" {
		manager = helmstore.Manager
	}
	return d.patchMetadata(ctx, departure.ID, manager, func(live *unstructured.Unstructured) map[string]any {
		owner := cmp.Or(live.GetLabels()[kube.OwnerLabel], live.GetLabels()[kube.HookLabel])
		isKnownByUID := live.GetLabels()[kube.OwnerLabel] == "" && live.GetUID() == departure.UID && fields.HasManager(live, kube.IsOurManager)
		if owner != d.Config.Name && !isKnownByUID {
			return nil
		}
		return disownedMetadata(live, departure.HelmRelease)
	})
}

// handBack gives an adopted object the owner and the field managers that it formerly had.
func (d *Deployment) handBack(ctx context.Context, id object.ID, formerly *unstructured.Unstructured) error {
	if formerly == nil {
		return d.disown(ctx, inventory.Departure{ID: id})
	}
	return d.patchMetadata(ctx, id, kube.Manager, func(live *unstructured.Unstructured) map[string]any {
		if live.GetLabels()[kube.OwnerLabel] != d.Config.Name {
			return nil
		}
		return formerMetadata(live, formerly)
	})
}

// patchMetadata leaves an object alone if patchOf returns nil for it.
// The request has the resourceVersion, so it never changes an object that another owner has by then.
func (d *Deployment) patchMetadata(ctx context.Context, id object.ID, manager string, patchOf func(live *unstructured.Unstructured) map[string]any) error {
	return kube.Retry(ctx, nil, func() (again bool, err error) {
		live, err := d.readMetadata(ctx, id)
		if live == nil {
			return false, err
		}
		metadata := patchOf(live)
		if metadata == nil {
			return false, nil
		}
		metadata["resourceVersion"] = live.GetResourceVersion()
		_, err = d.session.Client.MergePatchAs(ctx, manager, id, "", map[string]any{"metadata": metadata})
		return apierrors.IsConflict(err) || kube.IsObjectNotFound(err), err
	})
}

// readMetadata returns nil for an object that is gone, also if its kind is.
func (d *Deployment) readMetadata(ctx context.Context, id object.ID) (*unstructured.Unstructured, error) {
	live, err := d.session.Client.Get(ctx, id, "", kube.Metadata)
	if kube.IsUnknownKind(err) {
		err = d.session.Client.CheckKindRemoved(ctx, id.GroupKind())
		if apierrors.IsForbidden(err) { // no later run could tell either
			d.events.warn(fmt.Sprintf("%s keeps the label %s, if it exists: %v", id, kube.OwnerLabel, err))
			err = nil
		}
	}
	return live, err
}

// disownedMetadata leaves kdeploy's fields without a manager, so that any tool can take them. For a Helm release,
// given as namespace/name, it leaves the object as Helm's client-side apply would have.
func disownedMetadata(live *unstructured.Unstructured, helmRelease string) map[string]any {
	labels, annotations := map[string]any{kube.OwnerLabel: nil, kube.HookLabel: nil}, map[string]any{}
	for _, key := range hooks.Annotations() {
		annotations[key] = nil
	}
	entries := live.GetManagedFields()
	if namespace, name, toHelm := strings.Cut(helmRelease, "/"); toHelm {
		labels["app.kubernetes.io/managed-by"] = "Helm"
		annotations["meta.helm.sh/release-name"], annotations["meta.helm.sh/release-namespace"] = name, namespace
		entries = givenToHelm(entries)
	}
	entries = slices.DeleteFunc(entries, func(entry fields.Entry) bool { return kube.IsOurManager(entry.Manager) })
	if len(entries) == 0 {
		placeholder := fields.Entry{Manager: placeholderManager, Operation: metav1.ManagedFieldsOperationUpdate, APIVersion: live.GetAPIVersion()}
		entries = append(entries, fields.With(placeholder, fieldset.NewSet(fieldset.MakePathOrDie("metadata", "name"))))
	}
	return map[string]any{"labels": labels, "annotations": annotations, "managedFields": entries}
}

// givenToHelm merges the fields that kdeploy has applied into one entry of Helm's for each API version.
// The digest of restart-on-config is left out: if Helm removed it, the pods would restart.
func givenToHelm(entries []fields.Entry) (result []fields.Entry) {
	digest := fieldset.NewSet(fieldset.MakePathOrDie("spec", "template", "metadata", "annotations", object.ConfigDigestAnnotation))
	for _, entry := range entries {
		isHelms := entry.Manager == helmstore.Manager && entry.Operation == metav1.ManagedFieldsOperationUpdate
		if entry.Subresource != "" || entry.Manager != kube.Manager && !isHelms {
			result = append(result, entry)
			continue
		}
		entry.Manager, entry.Operation = helmstore.Manager, metav1.ManagedFieldsOperationUpdate
		owned := fields.Of(entry)
		if i := slices.IndexFunc(result, func(other fields.Entry) bool {
			return other.Manager == entry.Manager && other.Operation == entry.Operation && other.APIVersion == entry.APIVersion && other.Subresource == ""
		}); i >= 0 {
			owned, result = owned.Union(fields.Of(result[i])), slices.Delete(result, i, i+1)
		}
		result = append(result, fields.With(entry, owned.Difference(digest)))
	}
	return result
}

func formerMetadata(live, formerly *unstructured.Unstructured) map[string]any {
	labels, annotations := map[string]any{kube.OwnerLabel: nil}, map[string]any{}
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
	entries := formerly.GetManagedFields()
	if len(entries) == 0 {
		entries = []fields.Entry{{}} // the server ignores an empty list
	}
	return map[string]any{"labels": labels, "annotations": annotations, "managedFields": entries}
}
