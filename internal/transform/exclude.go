package transform

import (
	"slices"

	"github.com/kdeploy/kdeploy/internal/object"
)

// exclude drops objects.
type exclude struct{}

func (exclude) apply(s *applyState, o *object.Object) error {
	s.excluded[o] = true
	return nil
}

// others are what only excludes.
func others(all, kept []*object.Object) []*object.Object {
	isKept := make(map[*object.Object]bool, len(kept))
	for _, o := range kept {
		isKept[o] = true
	}
	return slices.DeleteFunc(slices.Clone(all), func(o *object.Object) bool { return isKept[o] })
}
