package fieldpath

import (
	"maps"
	"slices"
)

// Covers reports whether the pattern p matches q or one of q's ancestors.
func (p Path) Covers(q Path) bool {
	if len(p) > len(q) {
		return false
	}
	for i, step := range p {
		if !step.matches(q[i]) {
			return false
		}
	}
	return true
}

// MayOverlap reports whether the two patterns can select a field in common.
func (p Path) MayOverlap(q Path) bool {
	for i := range min(len(p), len(q)) {
		if p[i].Kind == q[i].Kind && !p[i].matches(q[i]) {
			return false
		}
	}
	return true
}

func (s Step) matches(concrete Step) bool {
	switch s.Kind {
	case Every:
		return true
	case Index:
		return (concrete.Kind == Index || concrete.Kind == Named) && concrete.Index == s.Index
	default:
		return concrete.Kind == s.Kind && concrete.Key == s.Key
	}
}

// Exists reports whether the pattern selects at least one field of obj. A
// field that holds null exists.
func (p Path) Exists(obj map[string]any) bool {
	_, found := p.First(obj)
	return found
}

// First returns the value of a field that the pattern selects.
func (p Path) First(value any) (_ any, found bool) {
	if len(p) == 0 {
		return value, true
	}
	switch value := value.(type) {
	case map[string]any:
		for key, child := range value {
			if !p[0].matches(Step{Kind: Field, Key: key}) {
				continue
			}
			if field, found := p[1:].First(child); found {
				return field, true
			}
		}
	case []any:
		for i, item := range value {
			if !p[0].matches(ItemStep(item, i)) {
				continue
			}
			if field, found := p[1:].First(item); found {
				return field, true
			}
		}
	}
	return nil, false
}

// ItemStep is the step to a list item: Named if the item has a name.
func ItemStep(item any, index int) Step {
	fields, _ := item.(map[string]any)
	if name, ok := fields["name"].(string); ok {
		return Step{Kind: Named, Key: name, Index: index}
	}
	return Step{Kind: Index, Index: index}
}

// Walk visits value and all that is in it, in a stable order. It skips what is inside a value for which visit returns false.
func Walk(value any, visit func(at Path, value any) (descend bool)) { walk(nil, value, visit) }

func walk(at Path, value any, visit func(Path, any) bool) {
	if !visit(at, value) {
		return
	}
	switch value := value.(type) {
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			walk(at.Key(key), value[key], visit)
		}
	case []any:
		for i, item := range value {
			walk(at.Item(item, i), item, visit)
		}
	}
}
