package fields

import (
	"maps"
	"slices"

	fieldset "sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/kdeploy/kdeploy/internal/object/fieldpath"
)

// Field is a field or a list item of a live object.
type Field struct {
	Path fieldpath.Path
	// Key is the same path as managedFields spell it.
	Key fieldset.Path
}

// position is a Field with its owners.
type position struct {
	Field
	// shape stands in for the schema: it tells which lists have keys, and which maps are atomic.
	shape        ownership
	ours, theirs ownership
}

// root is the position of a whole object.
func root(entries []Entry, isOurs func(Entry) bool) position {
	ours, theirs := partition(entries, isOurs)
	return position{shape: ownershipOf(entries...), ours: ownershipOf(ours...), theirs: ownershipOf(theirs...)}
}

// child is a field of a live map, or an item of a live list.
type child struct {
	position
	step fieldpath.Step
	// live is the child's value, and declared is the manifest's, if it has one.
	live, declared any
	// index is a list item's place in the declared list, or -1.
	index int
}

// children returns the parts of a live map or list, in a stable order, each with what is declared for it.
func (at position) children(live, declared any) (all []child) {
	add := func(step fieldpath.Step, element fieldset.PathElement, live, declared any, index int) {
		field := Field{at.Path.With(step), append(slices.Clip(at.Key), element)}
		all = append(all, child{position{field, at.shape.at(element), at.ours.at(element), at.theirs.at(element)}, step, live, declared, index})
	}
	switch live := live.(type) {
	case map[string]any:
		declared, _ := declared.(map[string]any)
		for _, key := range slices.Sorted(maps.Keys(live)) {
			add(fieldpath.Step{Key: key}, fieldset.FieldNameElement(key), live[key], declared[key], -1)
		}
	case []any:
		declared, _ := declared.([]any)
		keys := keysOf(at.shape)
		for i, item := range live {
			partner, index := keys.find(declared, item)
			add(fieldpath.ItemStep(item, i), keys.element(item), item, partner, index)
		}
	}
	return all
}
