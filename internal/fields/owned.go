package fields

import (
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kdeploy/kdeploy/internal/object/fieldpath"
)

// Owned returns the live fields that the manager has applied, as a manifest that can be applied again. If it has
// applied none, the manifest has only the object's type and name. Read live in the API version that was applied.
func Owned(live *unstructured.Unstructured, manager string) (*unstructured.Unstructured, error) {
	entries := live.GetManagedFields()
	if _, err := decode(entries); err != nil {
		return nil, err
	}
	content, _ := extract(live.DeepCopy().Object, root(entries, appliedBy(manager))).(map[string]any)
	owned := &unstructured.Unstructured{Object: content}
	owned.SetGroupVersionKind(live.GroupVersionKind())
	owned.SetNamespace(live.GetNamespace())
	owned.SetName(live.GetName())
	return owned, nil
}

func extract(live any, at position) any {
	children := at.children(live, nil)
	if len(children) == 0 || !at.shape.hasParts() && len(at.Path) > 0 {
		return live // a scalar, or atomic
	}
	fields, items := map[string]any{}, []any{}
	for _, c := range children {
		if c.ours.exists() {
			part := extract(c.live, c.position)
			fields[c.step.Key], items = part, append(items, part)
		}
	}
	if _, isList := live.([]any); isList {
		return items
	}
	return fields
}

// Found is a result of Undeclared.
type Found struct {
	Field
	Value   any
	Manager string
}

// Undeclared returns the live fields that the manifest lacks, and that only the selected managers own.
// It leaves out what skip selects, and reports the maps that split selects key by key.
func Undeclared(live, manifest *unstructured.Unstructured, by func(manager string) bool, skip func(fieldpath.Path, any) bool, split func(fieldpath.Path) bool) (found []Found) {
	entries := live.GetManagedFields()
	selected := func(entry Entry) bool { return by(entry.Manager) }
	var visit func(children []child)
	visit = func(children []child) {
		for _, c := range children {
			switch _, isList := c.live.([]any); {
			case !c.ours.exists() || skip(c.Path, c.live):
			case c.ours.hasParts() && (c.declared != nil || isList || c.theirs.hasParts() || split(c.Path)):
				visit(c.children(c.live, c.declared))
			case c.declared == nil && !c.theirs.exists() && !IsEmpty(c.live):
				owner := slices.IndexFunc(entries, func(entry Entry) bool { return selected(entry) && Owns(entry, c.Field) })
				found = append(found, Found{c.Field, c.live, entries[owner].Manager})
			}
		}
	}
	visit(root(entries, selected).children(live.Object, manifest.Object))
	return found
}
