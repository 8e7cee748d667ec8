package fieldpath

import (
	"cmp"
	"reflect"
	"slices"
)

// Change is one difference between two objects. Old is nil for an added
// field and New for a removed one. Both share memory with the objects.
type Change struct {
	Path     Path
	Old, New any
}

// Diff lists the differences between two objects, leaf by leaf, sorted by
// path. An added or removed subtree is one change.
//
// Lists of maps with unique names are paired by name, and other lists by
// position. A list that cannot be paired, or whose named items changed order,
// is one change.
//
// Diff is exact: null, absent and empty all differ. Only numbers are compared
// by value, whether they are int64 or float64.
func Diff(old, new map[string]any) []Change {
	var d differ
	d.maps(old, new)
	slices.SortFunc(d.changes, func(a, b Change) int {
		return slices.CompareFunc(a.Path, b.Path, func(a, b Step) int {
			return cmp.Or(cmp.Compare(a.Index, b.Index), cmp.Compare(a.Key, b.Key))
		})
	})
	return d.changes
}

// differ keeps the current path on one stack, so that equal subtrees allocate no paths.
type differ struct {
	at      Path
	changes []Change
}

func (d *differ) maps(old, new map[string]any) {
	shared := 0
	for key, before := range old {
		step := Step{Kind: Field, Key: key}
		if after, ok := new[key]; ok {
			shared++
			d.descend(step, before, after)
		} else {
			d.record(d.at.With(step), before, nil)
		}
	}
	if shared == len(new) {
		return
	}
	for key, after := range new {
		if _, ok := old[key]; !ok {
			d.record(d.at.Key(key), nil, after)
		}
	}
}

func (d *differ) descend(step Step, old, new any) {
	d.at = append(d.at, step)
	oldMap, wasMap := old.(map[string]any)
	newMap, isMap := new.(map[string]any)
	oldList, wasList := old.([]any)
	newList, isList := new.([]any)
	switch {
	case wasMap && isMap:
		d.maps(oldMap, newMap)
	case wasList && isList:
		d.lists(oldList, newList)
	case !sameScalar(old, new):
		d.record(slices.Clone(d.at), old, new)
	}
	d.at = d.at[:len(d.at)-1]
}

func (d *differ) lists(old, new []any) {
	oldPositions, wasNamed := positionsByName(old)
	newPositions, isNamed := positionsByName(new)
	named := wasNamed && isNamed
	switch {
	case named && !reordered(old, newPositions):
		d.namedLists(old, new, oldPositions, newPositions)
	case !named && len(old) == len(new):
		for i := range old {
			d.descend(sharedStep(old, new, i), old[i], new[i])
		}
	default:
		d.record(slices.Clone(d.at), old, new)
	}
}

func (d *differ) namedLists(old, new []any, oldPositions, newPositions map[string]int) {
	for name, i := range newPositions {
		step := Step{Kind: Named, Key: name, Index: i}
		if was, ok := oldPositions[name]; ok {
			d.descend(step, old[was], new[i])
		} else {
			d.record(d.at.With(step), nil, new[i])
		}
	}
	for name, i := range oldPositions {
		if _, ok := newPositions[name]; !ok {
			d.record(d.at.With(Step{Kind: Named, Key: name, Index: i}), old[i], nil)
		}
	}
}

func (d *differ) record(path Path, old, new any) {
	d.changes = append(d.changes, Change{Path: path, Old: old, New: new})
}

// sharedStep returns the step to item i of two lists that are paired by position. It is a
// Named step if the name is unique and the same in both lists, so that [name=x] still
// matches when other items repeat a name, as env entries and volume mounts do.
func sharedStep(old, new []any, i int) Step {
	step := ItemStep(new[i], i)
	if step.Kind != Named || step != ItemStep(old[i], i) {
		return Step{Kind: Index, Index: i}
	}
	for j, other := range new {
		if j != i && step.matches(ItemStep(other, j)) {
			return Step{Kind: Index, Index: i}
		}
	}
	return step
}

// positionsByName maps each item's name to its index. It returns false unless every item
// has a unique name.
func positionsByName(list []any) (positions map[string]int, ok bool) {
	for i, item := range list {
		step := ItemStep(item, i)
		if _, repeated := positions[step.Key]; step.Kind != Named || repeated {
			return nil, false
		}
		if positions == nil {
			positions = make(map[string]int, len(list))
		}
		positions[step.Key] = i
	}
	return positions, true
}

// reordered reports whether the items that are in both lists changed order.
func reordered(old []any, newPositions map[string]int) bool {
	previous := -1
	for i, item := range old {
		if position, ok := newPositions[ItemStep(item, i).Key]; ok {
			if position < previous {
				return true
			}
			previous = position
		}
	}
	return false
}

func sameScalar(old, new any) bool {
	switch old := old.(type) {
	case string, bool, nil:
		return old == new
	case int64:
		if float, ok := new.(float64); ok {
			return sameNumber(old, float)
		}
	case float64:
		if integer, ok := new.(int64); ok {
			return sameNumber(integer, old)
		}
	}
	return reflect.DeepEqual(old, new)
}

// sameNumber converts both ways, because either way alone can round.
func sameNumber(integer int64, float float64) bool {
	return float64(integer) == float && float < 1<<63 && int64(float) == integer
}
