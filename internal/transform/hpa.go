package transform

import (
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
		if id, ok := object.ScaleTarget(o.Unstructured); ok {
			targets[id] = true
		}
	}
	return targets
}
