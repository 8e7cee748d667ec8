package ready

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/kdeploy/kdeploy/internal/kube"
	"github.com/kdeploy/kdeploy/internal/object"
)

const notObservedReason = "its controller has not seen the latest change"

func isCustom(kind schema.GroupKind) bool {
	return !scheme.Scheme.IsGroupRegistered(kind.Group) && kind != object.CRDKind() && !isAPIService(object.ID{Group: kind.Group, Kind: kind.Kind})
}

// customHealth adds to kstatus the generations in conditions, the Gateway API's Accepted and Crossplane's Healthy.
func customHealth(live *unstructured.Unstructured) Status {
	if isBehind(live) {
		return Status{Reason: notObservedReason}
	}
	result := kstatus(withoutPlaceholders(live))
	if !result.Ready {
		return result
	}
	_, speaksForAll, _ := unstructured.NestedInt64(live.Object, "status", "observedGeneration")
	for _, c := range conditionsAt(live, "status", "conditions") {
		switch {
		case c.isPlaceholder() || !slices.Contains([]string{"Ready", "Accepted", "Healthy"}, c.name):
		case c.generation != 0 && c.generation < live.GetGeneration() && !speaksForAll:
			return Status{Reason: staleReason(c.name)}
		case !c.isTrue():
			return Status{Reason: c.isNot(c.name, "True")}
		}
	}
	for _, c := range parentConditions(live) {
		// An older condition is about a parent that the route no longer names.
		if c.name == "Accepted" && !c.isTrue() && (c.generation == 0 || c.generation >= live.GetGeneration()) {
			return Status{Reason: c.isNot(c.name, "True")}
		}
	}
	return result
}

// withoutPlaceholders drops a status that holds only what the CRD's defaults have set.
func withoutPlaceholders(live *unstructured.Unstructured) *unstructured.Unstructured {
	all := conditionsAt(live, "status", "conditions")
	if len(all) == 0 || slices.ContainsFunc(all, func(c condition) bool { return !c.isPlaceholder() }) {
		return live
	}
	bare := live.DeepCopy()
	unstructured.RemoveNestedField(bare.Object, "status", "conditions")
	return bare
}

// parentConditions are those that a Gateway API route has for each of its parents, and a policy for each of its ancestors.
func parentConditions(live *unstructured.Unstructured) (all []condition) {
	for _, parent := range slices.Concat(mapsAt(live, "status", "parents"), mapsAt(live, "status", "ancestors")) {
		all = append(all, conditionsAt(parent, "conditions")...)
	}
	return all
}

// observedGeneration is the latest generation that the controller says it has seen, in the status or in a condition.
func observedGeneration(live *unstructured.Unstructured) (generation int64, reported bool) {
	if generation, reported, _ = unstructured.NestedInt64(live.Object, "status", "observedGeneration"); reported {
		return generation, true
	}
	for _, c := range slices.Concat(conditionsAt(live, "status", "conditions"), parentConditions(live)) {
		generation = max(generation, c.generation)
	}
	return generation, generation > 0
}

// isBehind reports whether the status is known to be from before the latest change.
func isBehind(live *unstructured.Unstructured) bool {
	generation, reported := observedGeneration(live)
	return reported && generation < live.GetGeneration()
}

// observedByController is the least that any object must show.
func observedByController(live *unstructured.Unstructured) Status {
	switch {
	case live.GetDeletionTimestamp() != nil:
		return Status{Reason: "is being deleted"}
	case isBehind(live):
		return Status{Reason: notObservedReason}
	}
	return Status{Ready: true}
}

// HasStatus reports whether a controller has written anything to a custom resource's status.
func HasStatus(live *unstructured.Unstructured) bool {
	status, _ := withoutPlaceholders(live).Object["status"].(map[string]any)
	return len(status) > 0
}

// declaresStatus reports whether a custom kind has a status, as a subresource or only in its schema.
// The schema is left out if the user may not read the CRD.
func declaresStatus(ctx context.Context, client *kube.Client, kind schema.GroupVersionKind) bool {
	served, found := client.Catalog().Kind(kind.GroupKind())
	if !found || served.HasStatus {
		return found
	}
	id := object.ID{Group: object.CRDKind().Group, Kind: object.CRDKind().Kind, Name: served.Plural + "." + kind.Group}
	crd, _ := client.Get(ctx, id, "v1", kube.FullObject)
	return crd != nil && slices.ContainsFunc(mapsAt(crd, "spec", "versions"), func(version *unstructured.Unstructured) bool {
		_, isSubresource, _ := unstructured.NestedFieldNoCopy(version.Object, "subresources", "status")
		_, isInSchema, _ := unstructured.NestedFieldNoCopy(version.Object, "schema", "openAPIV3Schema", "properties", "status")
		return text(version, "name") == kind.Version && (isSubresource || isInSchema)
	})
}
