package transform

import (
	"fmt"
	"slices"

	"github.com/kdeploy/kdeploy/internal/object"
)

// RestartOnConfig is the name of the transform that restarts a workload when its ConfigMaps or Secrets change.
const RestartOnConfig = "restart-on-config"

// restartOnConfig only marks the workloads. The planner adds the digest, which takes the data key and the live objects.
type restartOnConfig struct{}

func (restartOnConfig) apply(s *applyState, o *object.Object) error {
	path := object.ConfigDigestPath()
	switch {
	case !o.ID().RollsOut():
	case slices.ContainsFunc(o.Ignored, func(ignored object.Mark) bool { return ignored.Path.Covers(path) }):
		s.warn(fmt.Sprintf("%s cannot restart %s, since %s is ignored; ignore the pod's other annotations one by one", RestartOnConfig, o.ID(), path))
	default:
		o.RestartsOnConfig = true
		mark(&o.Edited, RestartOnConfig, path)
	}
	return nil
}
