package fields

import (
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	fieldset "sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/kdeploy/kdeploy/internal/object/fieldpath"
)

// Predict returns what the manager's apply of send would make of live, before defaults and admission, if live had these
// entries. Shape must have all of live's fields. The leftovers are the undeclared fields that stay, outside metadata and status.
func Predict(live, send *unstructured.Unstructured, manager string, entries []Entry, shape *fieldset.Set) (_ *unstructured.Unstructured, leftovers []Field) {
	var m merger
	at := root(entries, appliedBy(manager))
	at.shape.below = shape
	predicted := (&unstructured.Unstructured{Object: m.maps(live.Object, send.Object, at)}).DeepCopy()
	predicted.SetManagedFields(entries)
	return predicted, slices.DeleteFunc(m.leftovers, func(field Field) bool {
		return field.Path[0].Key == "metadata" || field.Path[0].Key == "status"
	})
}

type merger struct{ leftovers []Field }

func (m *merger) merge(c child) any {
	liveMap, hasMap := c.live.(map[string]any)
	declaredMap, wantsMap := c.declared.(map[string]any)
	liveList, hasList := c.live.([]any)
	declaredList, wantsList := c.declared.([]any)
	switch {
	case hasMap && (wantsMap || c.declared == nil):
		return m.maps(liveMap, declaredMap, c.position)
	case hasList && (wantsList || c.declared == nil) && c.shape.hasParts():
		return m.lists(liveList, declaredList, c.position)
	default:
		return c.declared
	}
}

func (m *merger) maps(live, declared map[string]any, at position) map[string]any {
	result := make(map[string]any, len(live))
	maps.Copy(result, declared)
	for _, c := range at.children(live, declared) {
		if _, isDeclared := declared[c.step.Key]; !isDeclared {
			if kept, stays := m.undeclared(c); stays {
				result[c.step.Key] = kept
			}
		} else if atomic := c.shape.self && !c.shape.hasParts(); !atomic {
			// A declared null stays one, unless other managers' keys are left.
			if merged := m.merge(c); c.declared != nil || !IsEmpty(merged) {
				result[c.step.Key] = merged
			}
		}
	}
	return result
}

// lists merges by key. A live item that is not declared keeps its place behind the item before it.
func (m *merger) lists(live, declared []any, at position) []any {
	merged, behind, previous := slices.Clone(declared), map[int][]any{}, -1
	for _, c := range at.children(live, declared) {
		if c.index >= 0 {
			merged[c.index], previous = m.merge(c), c.index
		} else if kept, stays := m.undeclared(c); stays {
			behind[previous] = append(behind[previous], kept)
		}
	}
	for i := len(declared) - 1; i >= -1; i-- {
		merged = slices.Insert(merged, i+1, behind[i]...)
	}
	return merged
}

// undeclared removes what the manager applied last time, unless another manager owns it too.
func (m *merger) undeclared(c child) (kept any, stays bool) {
	isField := c.step.Kind == fieldpath.Field
	// Owning a field inside a list item does not keep the item.
	if shared := c.theirs.self || isField && c.theirs.hasParts(); c.ours.exists() && !shared {
		return nil, false
	}
	switch {
	case !c.shape.hasParts() && !c.ours.hasParts():
		kept = c.live
	case isField:
		kept = m.merge(c) // its parts are leftovers too, and come first
	default:
		kept = new(merger).merge(c) // a list item stays or is removed as a whole
	}
	m.leftovers = append(m.leftovers, c.Field)
	return kept, true
}
