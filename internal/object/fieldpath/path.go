// Package fieldpath names fields inside Kubernetes objects.
package fieldpath

import (
	"slices"
	"strconv"
	"strings"
)

// Path leads from an object's root to a field.
type Path []Step

// Step is one part of a Path.
type Step struct {
	Kind StepKind
	// Key is the map key of a Field, or the name of a Named list item.
	Key string
	// Index is a list item's position. A Named step carries it too when it
	// comes from Diff, and holds -1 when it comes from Parse.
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

// Key returns a copy of the path that goes on to the map key k.
func (p Path) Key(k string) Path { return p.With(Step{Kind: Field, Key: k}) }

// Item returns a copy of the path that goes on to a list's item, by its name
// if it has one.
func (p Path) Item(item any, index int) Path { return p.With(ItemStep(item, index)) }

// With returns a copy of the path with one more step.
func (p Path) With(step Step) Path { return append(slices.Clip(p), step) }

// String writes the path as Parse reads it.
func (p Path) String() string {
	var text strings.Builder
	for i, step := range p {
		switch {
		case step.Kind == Every:
			text.WriteString("[*]")
		case step.Kind == Index:
			text.WriteString("[" + strconv.Itoa(step.Index) + "]")
		case step.Kind == Named && isBare(step.Key, nameDelimiters):
			text.WriteString("[name=" + step.Key + "]")
		case step.Kind == Named:
			text.WriteString("[name=" + strconv.Quote(step.Key) + "]")
		case !isBare(step.Key, keyDelimiters):
			text.WriteString("[" + strconv.Quote(step.Key) + "]")
		case i == 0:
			text.WriteString(step.Key)
		default:
			text.WriteString("." + step.Key)
		}
	}
	return text.String()
}
