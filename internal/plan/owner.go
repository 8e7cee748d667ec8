package plan

import (
	"context"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kdeploy/kdeploy/internal/kube"
	"github.com/kdeploy/kdeploy/internal/object"
	"github.com/kdeploy/kdeploy/internal/state/inventory"
)

func ownerOf(live *unstructured.Unstructured) string { return live.GetLabels()[kube.OwnerLabel] }

func (p *Planner) labelled(live *unstructured.Unstructured) bool {
	return live != nil && ownerOf(live) == p.Deployment
}

// owns also counts the very object that was made here and only lost its label.
func (p *Planner) owns(step *Step) bool {
	return p.labelled(step.Live) || ownerOf(step.Live) == "" && step.Live.GetUID() == step.Entry.UID
}

func foreignError(live *unstructured.Unstructured) error {
	const advice = "pass --adopt to take it over, or take it out of the config"
	if owner := ownerOf(live); owner != "" {
		return fmt.Errorf("it belongs to the deployment %q; %s", owner, advice)
	}
	if release, _ := helmRelease(live); release != "" {
		return fmt.Errorf("it exists and belongs to the Helm release %q; %s", release, advice)
	}
	return fmt.Errorf("it exists and is not this deployment's; %s", advice)
}

func helmRelease(live *unstructured.Unstructured) (name, namespace string) {
	annotations := live.GetAnnotations()
	return annotations["meta.helm.sh/release-name"], annotations["meta.helm.sh/release-namespace"]
}

func adoptionWarning(live *unstructured.Unstructured) string {
	if owner := ownerOf(live); owner != "" {
		return fmt.Sprintf("%s is taken from the deployment %q; take it out of that one's config", object.IDOf(live), owner)
	}
	if release, namespace := helmRelease(live); release != "" {
		return fmt.Sprintf("objects are adopted from the Helm release %q, and `helm uninstall` would still delete them; "+
			"retire the release with: kubectl delete secret --namespace %s --selector owner=helm,name=%s", release, namespace, release)
	}
	return ""
}

// recoverInventory adds what carries the owner label. It asks for our field
// manager too, because controllers copy labels, from a Service to its Endpoints for one.
func (p *Planner) recoverInventory(ctx context.Context, steps []*Step) error {
	// The namespaces are also scanned one by one, for credentials that see no further.
	namespaces := []string{""}
	for _, step := range steps {
		if !slices.Contains(namespaces, step.Entry.Namespace) {
			namespaces = append(namespaces, step.Entry.Namespace)
		}
	}
	for _, namespace := range namespaces {
		found, err := p.scan(ctx, namespace, kube.OwnerLabel+"="+p.Deployment)
		if err != nil {
			return fmt.Errorf("rebuild the missing state from owner labels: %w", err)
		}
		for _, live := range found {
			if slices.ContainsFunc(live.GetManagedFields(), IsOurApply) {
				id := object.IDOf(live)
				p.Inventory.Objects[id] = inventory.Entry{ID: id, Version: live.GroupVersionKind().Version, UID: live.GetUID()}
			}
		}
		if slices.ContainsFunc(found, func(live *unstructured.Unstructured) bool { return namespace == "" && live.GetNamespace() != "" }) {
			break
		}
	}
	return nil
}

// IsOurApply reports whether an entry holds the fields that kdeploy applied.
func IsOurApply(entry metav1.ManagedFieldsEntry) bool {
	return entry.Manager == kube.Manager && entry.Operation == metav1.ManagedFieldsOperationApply
}
