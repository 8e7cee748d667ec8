package transform

import "github.com/kdeploy/kdeploy/internal/object"

// keep protects objects from deletion.
type keep struct{}

func (keep) apply(_ *applyState, o *object.Object) error {
	o.Keep = true
	return nil
}
