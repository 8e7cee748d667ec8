package transform

import (
	"cmp"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kdeploy/kdeploy/internal/object"
	"github.com/kdeploy/kdeploy/internal/object/fieldpath"
)

// hpa ignores spec.replicas of autoscaled workloads.
type hpa struct{ targets map[object.ID]bool }

func (t *hpa) apply(s *applyState, o *object.Object) error {
	if t.targets == nil {
		t.targets = autoscaled(s)
	}
	if t.targets[o.ID()] {
		mark(&o.Ignored, "hpa", fieldpath.MustParse("spec.replicas"))
	}
	return nil
}

func autoscaled(s *applyState) map[object.ID]bool {
	targets := map[object.ID]bool{}
	for _, id := range s.env.Autoscaled {
		targets[id] = true
	}
	for _, o := range s.remaining(s.env.All) {
		if id, ok := scaleTarget(o.Unstructured); ok {
			targets[id] = true
		}
	}
	return targets
}

// scaleTarget returns the workload that a HorizontalPodAutoscaler or a KEDA
// ScaledObject scales. For any other object ok is false.
func scaleTarget(autoscaler *unstructured.Unstructured) (target object.ID, ok bool) {
	id := object.IDOf(autoscaler)
	if !id.Is("autoscaling", "HorizontalPodAutoscaler") && !id.Is("keda.sh", "ScaledObject") {
		return object.ID{}, false
	}
	ref := lookup[map[string]any](autoscaler.Object, "spec", "scaleTargetRef")
	// The defaults are KEDA's.
	kind := schema.FromAPIVersionAndKind(
		cmp.Or(lookup[string](ref, "apiVersion"), "apps/v1"),
		cmp.Or(lookup[string](ref, "kind"), "Deployment"),
	)
	target = object.ID{Group: kind.Group, Kind: kind.Kind, Namespace: id.Namespace, Name: lookup[string](ref, "name")}
	return target, target.Name != ""
}
