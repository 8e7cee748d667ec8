// Package transform edits rendered objects, and marks the fields that the
// planner must leave to others.
package transform

import (
	"errors"
	"fmt"
	"slices"

	"github.com/kdeploy/kdeploy/config"
	"github.com/kdeploy/kdeploy/internal/fault"
	"github.com/kdeploy/kdeploy/internal/object"
	"github.com/kdeploy/kdeploy/internal/object/fieldpath"
)

// Env is what transforms know beyond the source that they work on.
type Env struct {
	// All holds every source's objects. Apply only reads it.
	All []*object.Object
	// Autoscaled holds the targets of the cluster's live autoscalers.
	Autoscaled []object.ID
}

// Result is a source after its transforms.
type Result struct {
	Objects  []*object.Object
	Warnings []string
	// Matched says, for each transform, whether its match selected an object.
	Matched []bool
}

// transformer is one configured transform.
type transformer interface {
	apply(s *applyState, o *object.Object) error
}

// applyState is what the transforms of one Apply share.
type applyState struct {
	env      Env
	excluded map[*object.Object]bool
	warnings []string
}

// step is a transform with the objects that it selected.
type step struct {
	transformer
	config   config.Transform
	selected []*object.Object
}

// Apply runs the transforms in order on one source's objects, which it edits
// in place.
func Apply(transforms []config.Transform, objects []*object.Object, env Env) (Result, error) {
	s := &applyState{env: env, excluded: map[*object.Object]bool{}}
	matched := make([]bool, len(transforms))
	var postponed []step
	for i, t := range transforms {
		next, err := newStep(t, s.remaining(objects))
		if err != nil {
			return Result{}, fmt.Errorf("%s: %w", describe(t), err)
		}
		matched[i] = len(next.selected) > 0
		if t.Name == "only" {
			next.selected = others(objects, next.selected)
		}
		if readsFinalObjects(t) {
			postponed = append(postponed, next)
		} else if err := next.run(s); err != nil {
			return Result{}, err
		}
	}
	for _, next := range postponed {
		if err := next.run(s); err != nil {
			return Result{}, err
		}
	}
	return Result{Objects: s.remaining(objects), Warnings: s.warnings, Matched: matched}, nil
}

// Unmatched returns the warning for a transform that selected no object, or ""
// if that is nothing to warn about.
func Unmatched(t config.Transform) string {
	switch t.Name {
	case "patch", "exclude", "only", "ignore":
		return describe(t) + " matches no object; correct its match, or remove it"
	default:
		return ""
	}
}

// readsFinalObjects reports whether a transform must run after all others. These are
// usually top-level and so listed first, but a source's own patch or exclude can remove
// the privileged container or the autoscaler that they would react to.
func readsFinalObjects(t config.Transform) bool {
	return t.Name == "autopilot" || t.Name == "hpa" || t.Name == "ca-bundle" || t.Name == RestartOnConfig
}

func newStep(t config.Transform, objects []*object.Object) (step, error) {
	action, err := newTransformer(t)
	if err != nil {
		return step{}, err
	}
	selected, err := selectObjects(t.Match, objects)
	return step{transformer: action, config: t, selected: selected}, err
}

func newTransformer(t config.Transform) (transformer, error) {
	switch t.Name {
	case "annotations", "labels":
		return newMetadata(t.Name, t.Set)
	case "autopilot":
		return autopilot{}, nil
	case "ca-bundle":
		return caBundle{}, nil
	case "exclude", "only":
		return exclude{}, nil
	case "hpa":
		return &hpa{}, nil
	case "ignore":
		return newIgnore(t.Paths)
	case "images":
		return newImages(t.Rewrite)
	case "keep":
		return keep{}, nil
	case "patch":
		return newPatch(t.Merge, t.JSON)
	case RestartOnConfig:
		return restartOnConfig{}, nil
	default:
		return nil, errors.New("unknown transform; use annotations, autopilot, ca-bundle, exclude, hpa, ignore, images, keep, labels, only, patch or restart-on-config")
	}
}

func (st step) run(s *applyState) error {
	var errs []error
	for _, o := range s.remaining(st.selected) {
		err := st.apply(s, o)
		if err == nil {
			continue
		}
		err = fmt.Errorf("%s: %s: %w", o.ID(), describe(st.config), err)
		if o.Origin != "" {
			err = fmt.Errorf("%s: %w", o.Origin, err)
		}
		errs = append(errs, err)
	}
	return fault.Join(errs...)
}

func (s *applyState) remaining(objects []*object.Object) []*object.Object {
	return slices.DeleteFunc(slices.Clone(objects), func(o *object.Object) bool { return s.excluded[o] })
}

func (s *applyState) warn(warning string) {
	if !slices.Contains(s.warnings, warning) {
		s.warnings = append(s.warnings, warning)
	}
}

// mark adds the paths that the transform has not marked yet.
func mark(marks *[]object.Mark, transform string, paths ...fieldpath.Path) {
	for _, path := range paths {
		if !slices.ContainsFunc(*marks, func(m object.Mark) bool { return m.Transform == transform && slices.Equal(m.Path, path) }) {
			*marks = append(*marks, object.Mark{Path: path, Transform: transform})
		}
	}
}

// lookup returns the value under the keys, or the zero value if there is none
// of that type. Wrong types are for validation to report.
func lookup[T any](value any, keys ...string) T {
	for _, key := range keys {
		fields, _ := value.(map[string]any)
		value = fields[key]
	}
	typed, _ := value.(T)
	return typed
}
