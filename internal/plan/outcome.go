package plan

import (
	"maps"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kdeploy/kdeploy/internal/fields"
	"github.com/kdeploy/kdeploy/internal/kube"
	"github.com/kdeploy/kdeploy/stacks/report"
)

// Outcome returns the object as it will be after the step: the dry run's result where there is one, and else an estimate.
// It is Live itself for an object that stays as it is, or that is refused. It is not for a CRD.
func (s *Step) Outcome() *unstructured.Unstructured {
	switch {
	case s.Action == report.Replace:
		successor := maps.Clone(s.manifest.Object)
		successor["status"] = s.Live.Object["status"] // only that has the number of a DaemonSet's pods
		return &unstructured.Unstructured{Object: successor}
	case !s.Writes() || s.Status == report.Failed:
		return s.Live
	case s.Action == report.Create:
		return s.manifest
	case s.Live == nil:
		return nil
	}
	outcome := s.Live
	if s.predicted != nil {
		outcome = s.predicted
	} else if !s.Verified && s.Send != nil {
		outcome = fields.Estimate(s.Live, s.Send, kube.Manager)
	}
	for _, removed := range s.Removes {
		outcome = &unstructured.Unstructured{Object: fields.Without(outcome.Object, removed.Path)}
	}
	return outcome
}
