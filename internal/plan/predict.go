package plan

import (
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	fieldset "sigs.k8s.io/structured-merge-diff/v6/fieldpath"
	"sigs.k8s.io/structured-merge-diff/v6/value"

	"github.com/kdeploy/kdeploy/internal/object/fieldpath"
)

// leftover is a live field or list item that is not declared, and that an apply leaves in place.
type leftover struct {
	path fieldpath.Path
	// key is the same path as managedFields have it.
	key fieldset.Path
}

// predictApply returns what an apply of send would make of live if that had these managedFields, before defaults and
// admission. It also lists the leftovers, other than those in the object's metadata and status.
func predictApply(live, send *unstructured.Unstructured, entries []metav1.ManagedFieldsEntry, shape *fieldset.Set) (*unstructured.Unstructured, []leftover) {
	var m merger
	merged := m.maps(live.Object, send.Object, position{
		shape: shape, ours: unionOf(entries, IsOurApply),
		theirs: unionOf(entries, func(entry metav1.ManagedFieldsEntry) bool { return !IsOurApply(entry) }),
	})
	predicted := (&unstructured.Unstructured{Object: merged}).DeepCopy()
	predicted.SetManagedFields(entries)
	return predicted, slices.DeleteFunc(m.leftovers, func(field leftover) bool {
		return field.path[0].Key == "metadata" || field.path[0].Key == "status"
	})
}

// position is a place in an object, with the field sets below it.
type position struct {
	leftover
	shape, ours, theirs *fieldset.Set
}

func (at position) descend(step fieldpath.Step, element fieldset.PathElement) position {
	return position{
		leftover{at.path.With(step), append(slices.Clip(at.key), element)},
		at.shape.WithPrefix(element), at.ours.WithPrefix(element), at.theirs.WithPrefix(element),
	}
}

type merger struct{ leftovers []leftover }

func (m *merger) merge(got, want any, at position) any {
	gotMap, hasMap := got.(map[string]any)
	wantMap, wantsMap := want.(map[string]any)
	gotList, hasList := got.([]any)
	wantList, wantsList := want.([]any)
	switch {
	case hasMap && (wantsMap || want == nil):
		return m.maps(gotMap, wantMap, at)
	case hasList && (wantsList || want == nil) && !at.shape.Empty():
		return m.lists(gotList, wantList, at)
	default:
		return want
	}
}

func (m *merger) maps(got, want map[string]any, at position) map[string]any {
	result := make(map[string]any, len(got))
	maps.Copy(result, want)
	for _, key := range slices.Sorted(maps.Keys(got)) {
		step, element := fieldpath.Step{Key: key}, fieldset.FieldNameElement(key)
		below := at.descend(step, element)
		if _, declared := want[key]; !declared {
			if kept, stays := m.undeclared(got[key], at, step, element); stays {
				result[key] = kept
			}
		} else if atomic := at.shape.Members.Has(element) && below.shape.Empty(); !atomic {
			result[key] = m.merge(got[key], want[key], below)
		}
	}
	return result
}

// lists merges by key. A live item that is not declared keeps its place behind the item before it.
func (m *merger) lists(got, want []any, at position) []any {
	result := slices.Clone(want)
	// origins has the index in want of each item of result, or -1.
	origins := make([]int, len(want))
	for i := range origins {
		origins[i] = i
	}
	next := 0
	for j, item := range got {
		element := itemElement(at.shape, item)
		if i := slices.IndexFunc(want, func(wanted any) bool { return selectsItem(element, wanted) }); i >= 0 {
			place := slices.Index(origins, i)
			result[place], next = m.merge(item, want[i], at.descend(fieldpath.ItemStep(item, j), element)), place+1
		} else if kept, stays := m.undeclared(item, at, fieldpath.ItemStep(item, j), element); stays {
			result, origins = slices.Insert(result, next, kept), slices.Insert(origins, next, -1)
			next++
		}
	}
	return result
}

// undeclared removes what we applied last time, as far as nobody else owns it.
func (m *merger) undeclared(got any, parent position, step fieldpath.Step, element fieldset.PathElement) (kept any, stays bool) {
	at := parent.descend(step, element)
	ours := parent.ours.Members.Has(element) || !at.ours.Empty()
	// Owning a field inside a list item does not keep the item.
	theirs := parent.theirs.Members.Has(element) || element.FieldName != nil && !at.theirs.Empty()
	if ours && !theirs {
		return nil, false
	}
	switch {
	case at.shape.Empty() && at.ours.Empty():
		kept = got
	case element.FieldName != nil:
		kept = m.merge(got, nil, at) // its parts are leftovers too, and come first
	default:
		kept = new(merger).merge(got, nil, at) // a list item stays or goes as a whole
	}
	m.leftovers = append(m.leftovers, at.leftover)
	return kept, true
}

// itemElement names a list item by the same key fields as the list's other items, or by its value in a set.
func itemElement(list *fieldset.Set, item any) fieldset.PathElement {
	var sample *value.FieldList
	list.Iterate(func(path fieldset.Path) { sample = path[0].Key })
	if sample == nil {
		return fieldset.ValueElement(value.NewValueInterface(item))
	}
	fields, _ := item.(map[string]any)
	var key value.FieldList
	for _, field := range *sample {
		key = append(key, value.Field{Name: field.Name, Value: value.NewValueInterface(fields[field.Name])})
	}
	return fieldset.KeyElement(key...)
}

// selectsItem lets a declared item leave out a key field that has a default.
func selectsItem(element fieldset.PathElement, item any) bool {
	if element.Key == nil {
		return value.Equals(*element.Value, value.NewValueInterface(item))
	}
	fields, _ := item.(map[string]any)
	return !slices.ContainsFunc(*element.Key, func(field value.Field) bool {
		declared := fields[field.Name]
		if declared == nil && field.Name == "protocol" {
			declared = "TCP"
		}
		return declared != nil && !value.Equals(field.Value, value.NewValueInterface(declared))
	})
}
