package transform

import "github.com/kdeploy/kdeploy/internal/object"

// exclude drops objects.
type exclude struct{}

func (exclude) apply(s *applyState, o *object.Object) error {
	s.excluded[o] = true
	return nil
}
