// Package fields reads an object's managedFields, and works out what a server-side apply does to the object.
// Its functions need no cluster, and do not change their arguments.
package fields

import (
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	fieldset "sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/kdeploy/kdeploy/internal/object/fieldpath"
)

// Entry is one manager's part of managedFields.
type Entry = metav1.ManagedFieldsEntry

// Of returns the fields that any of the entries owns.
func Of(entries ...Entry) *fieldset.Set {
	set, _ := decode(entries) // the server wrote them
	return set
}

func decode(entries []Entry) (*fieldset.Set, error) {
	union := &fieldset.Set{}
	for _, entry := range entries {
		if set := (&fieldset.Set{}); entry.FieldsV1 != nil {
			if err := set.FromJSON(entry.FieldsV1.GetRawReader()); err != nil {
				return union, fmt.Errorf("read the managedFields of %q: %w", entry.Manager, err)
			}
			union = union.Union(set)
		}
	}
	return union, nil
}

// With returns a copy of the entry that owns exactly the set.
func With(entry Entry, set *fieldset.Set) Entry {
	raw, _ := set.ToJSON() // all of it was decoded from JSON
	entry.FieldsType, entry.FieldsV1 = "FieldsV1", metav1.NewFieldsV1(string(raw))
	return entry
}

func partition(entries []Entry, selects func(Entry) bool) (selected, others []Entry) {
	others = slices.DeleteFunc(slices.Clone(entries), selects)
	return slices.DeleteFunc(slices.Clone(entries), func(entry Entry) bool { return !selects(entry) }), others
}

func appliedBy(manager string) func(Entry) bool {
	return sameManager(Entry{Manager: manager, Operation: metav1.ManagedFieldsOperationApply})
}

func sameManager(entry Entry) func(Entry) bool {
	return func(other Entry) bool {
		return entry.Manager == other.Manager && entry.Operation == other.Operation && entry.Subresource == other.Subresource
	}
}

// ownership is what a set of fields has at one place in an object.
type ownership struct {
	// self says that the set has the field itself.
	self  bool
	below *fieldset.Set
}

func ownershipOf(entries ...Entry) ownership { return ownership{below: Of(entries...)} }

func (o ownership) at(path ...fieldset.PathElement) ownership {
	for _, element := range path {
		o = ownership{o.below.Members.Has(element), o.below.WithPrefix(element)}
	}
	return o
}

func (o ownership) parts() []fieldset.PathElement {
	return slices.AppendSeq(slices.Collect(o.below.Members.All()), o.below.Children.All())
}

func (o ownership) hasParts() bool { return !o.below.Empty() }
func (o ownership) exists() bool   { return o.self || o.hasParts() }

// Owns reports whether the entry has the field, or a part of it.
func Owns(entry Entry, field Field) bool { return ownershipOf(entry).at(field.Key...).exists() }

// Owners reports whether the manager, and whether any other, owns the field. Inside an atomic list or map, nobody does.
func Owners(live *unstructured.Unstructured, manager string, at fieldpath.Path) (ours, theirs bool) {
	var key fieldset.Path
	for _, step := range at {
		if step.Kind == fieldpath.Field {
			key = append(key, fieldset.FieldNameElement(step.Key))
		} else {
			key = append(key, fieldset.KeyElementByFields("name", step.Key))
		}
	}
	own, others := partition(live.GetManagedFields(), func(entry Entry) bool { return entry.Manager == manager })
	return ownershipOf(own...).at(key...).exists(), ownershipOf(others...).at(key...).exists()
}

// HasManager reports whether any manager's name matches. It decodes no fields, so it can be asked of every object.
func HasManager(live *unstructured.Unstructured, matches func(manager string) bool) bool {
	value, _, _ := unstructured.NestedFieldNoCopy(live.Object, "metadata", "managedFields")
	entries, _ := value.([]any)
	return slices.ContainsFunc(entries, func(item any) bool {
		entry, _ := item.(map[string]any)
		manager, _ := entry["manager"].(string)
		return matches(manager)
	})
}

// AtVersion moves every entry to one API version. The fields keep their paths, as under a CRD that converts nothing.
func AtVersion(entries []Entry, apiVersion string) (moved []Entry) {
	for len(entries) > 0 {
		same, others := partition(entries, sameManager(entries[0]))
		same[0].APIVersion = apiVersion
		moved, entries = append(moved, With(same[0], Of(same...))), others
	}
	return moved
}

// HandOver returns entries in which only the manager owns the fields, so that its next apply removes them.
func HandOver(entries []Entry, manager, apiVersion string, fields []Field) (result []Entry) {
	taken := &fieldset.Set{}
	for _, field := range fields {
		taken.Insert(field.Key)
	}
	ours := Entry{Manager: manager, Operation: metav1.ManagedFieldsOperationApply, APIVersion: apiVersion}
	for _, entry := range entries {
		if appliedBy(manager)(entry) {
			ours = entry
		} else if left := Of(entry).RecursiveDifference(taken); !left.Empty() {
			result = append(result, With(entry, left))
		}
	}
	if all := Of(ours).Union(taken); !all.Empty() {
		result = append(result, With(ours, all))
	}
	return result
}

// Lost returns the fields of the entry that its manager no longer owns in the later entries.
func Lost(entry Entry, later []Entry) *fieldset.Set {
	same, _ := partition(later, sameManager(entry))
	return Of(entry).Difference(Of(same...))
}
