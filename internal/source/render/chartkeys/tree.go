package chartkeys

import (
	"maps"
	"slices"
)

// globalKey holds the values that Helm copies into every subchart.
const globalKey = "global"

// tree is a key that a chart knows, with those below it.
type tree struct {
	children map[string]*tree
	// isChart says that the values of a chart or a subchart start here.
	isChart bool
	// isFreeForm says that any key may be below it. So may it below a key without children.
	isFreeForm bool
}

func (t *tree) insert(path Path) *tree {
	for _, key := range path {
		if t.children[key] == nil {
			if t.children == nil {
				t.children = map[string]*tree{}
			}
			t.children[key] = &tree{}
		}
		t = t.children[key]
	}
	return t
}

// find returns nil for an unknown key.
func (t *tree) find(path Path) *tree {
	for _, key := range path {
		if t = t.children[key]; t == nil {
			break
		}
	}
	return t
}

func (t *tree) isChartAt(path Path) bool {
	found := t.find(path)
	return found != nil && found.isChart
}

// globalIn returns the index of a chart's global in the path, or -1.
func (t *tree) globalIn(path Path) int {
	if i := slices.Index(path, globalKey); i >= 0 && t.isChartAt(path[:i]) {
		return i
	}
	return -1
}

// add returns the key's nodes. A subchart's global key has several, since each of its parents can set it.
func (t *tree) add(path Path) []*tree {
	added := []*tree{t.insert(path)}
	global := t.globalIn(path)
	for parent := range global {
		added = append(added, t.insert(path[:parent].with(path[global:]...)))
	}
	return added
}

// addFreeForm never makes all of a chart's values free-form: only a rendering shows what becomes of those.
func (t *tree) addFreeForm(path Path) {
	for _, added := range t.add(path) {
		added.isFreeForm = !added.isChart
	}
}

func (t *tree) addDefaults(at Path, defaults map[string]any) {
	for key, value := range defaults {
		path := at.with(key)
		switch fields, _ := value.(map[string]any); {
		case len(fields) > 0:
			t.addDefaults(path, fields)
		case t.globalIn(path) == len(at):
			t.add(path) // an empty global says nothing about what subcharts read
		default:
			t.addFreeForm(path)
		}
	}
}

// match sorts the keys of values into known and unknown ones. Those in a free-form map are neither.
func (t *tree) match(at Path, values map[string]any) (known, unknown []Path) {
	for _, key := range slices.Sorted(maps.Keys(values)) {
		path, child := at.with(key), t.children[key]
		if child == nil {
			if !t.isFreeForm && (t.isChart || len(t.children) > 0) && !isOnlyNulls(values[key]) {
				unknown = append(unknown, path)
			}
			continue
		}
		fields, _ := values[key].(map[string]any)
		knownBelow, unknownBelow := child.match(path, fields)
		known = append(append(known, path), knownBelow...)
		if !t.isFreeForm {
			unknown = append(unknown, unknownBelow...)
		}
	}
	return known, unknown
}

// isOnlyNulls reports whether a value sets nothing. An overlay takes a key back with null.
func isOnlyNulls(value any) bool {
	fields, _ := value.(map[string]any)
	for _, field := range fields {
		if !isOnlyNulls(field) {
			return false
		}
	}
	return value == nil || len(fields) > 0
}

// paths lists the keys below t, which is at the given place.
func (t *tree) paths(at Path) (all []Path) {
	for _, key := range slices.Sorted(maps.Keys(t.children)) {
		all = append(append(all, at.with(key)), t.children[key].paths(at.with(key))...)
	}
	return all
}
