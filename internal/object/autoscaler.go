package object

import (
	"cmp"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// IsAutoscaler is true of Kubernetes' own kind, and of KEDA's.
func (id ID) IsAutoscaler() bool {
	return id.Is("autoscaling", "HorizontalPodAutoscaler") || id.Is("keda.sh", "ScaledObject")
}

// ScaleTarget returns the workload whose replicas an autoscaler sets.
func ScaleTarget(autoscaler *unstructured.Unstructured) (target ID, ok bool) {
	id := IDOf(autoscaler)
	if !id.IsAutoscaler() {
		return ID{}, false
	}
	ref := func(key string) string {
		text, _, _ := unstructured.NestedString(autoscaler.Object, "spec", "scaleTargetRef", key)
		return text
	}
	// The defaults are KEDA's.
	kind := schema.FromAPIVersionAndKind(cmp.Or(ref("apiVersion"), "apps/v1"), cmp.Or(ref("kind"), "Deployment"))
	target = ID{Group: kind.Group, Kind: kind.Kind, Namespace: id.Namespace, Name: ref("name")}
	return target, target.Name != ""
}
