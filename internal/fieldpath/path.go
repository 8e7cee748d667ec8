// Package fieldpath names fields inside Kubernetes objects.
package fieldpath

// Path leads from an object's root to a field.
type Path []Step

// Step is one part of a Path.
type Step struct {
	Kind StepKind
	// Key is the map key of a Field, or the name of a Named list item.
	Key   string
	Index int
}

// StepKind says how a Step selects.
type StepKind int

// The kinds of step, with how users write them.
const (
	Field StepKind = iota // .key or ["key"]
	Index                 // [0]
	Named                 // [name=app]
	Every                 // [*]: each item of a list, or each key of a map
)
