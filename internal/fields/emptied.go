package fields

import (
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	fieldset "sigs.k8s.io/structured-merge-diff/v6/fieldpath"
)

// Emptied returns live without the contents of those maps and lists that the manager's apply of send would leave empty.
// It is nil if there are none. The manager owns each such map, so that it goes when it leaves the manifest.
func Emptied(live, send *unstructured.Unstructured, manager string) *unstructured.Unstructured {
	entries := live.GetManagedFields()
	ours := slices.IndexFunc(entries, appliedBy(manager))
	if ours < 0 {
		return nil
	}
	predicted, _ := Predict(live, send, manager, entries, Of(entries...))
	delete(predicted.Object, "metadata")
	delete(predicted.Object, "status")

	emptied, places, emptyMaps := live.DeepCopy(), &fieldset.Set{}, &fieldset.Set{}
	var visit func(at position, live, predicted any)
	visit = func(at position, live, predicted any) {
		parent, inMap := live.(map[string]any)
		for _, c := range at.children(live, predicted) {
			switch {
			case !c.ours.hasParts() || IsEmpty(c.live) || reflect.TypeOf(c.live) != reflect.TypeOf(c.declared):
			case inMap && IsEmpty(c.declared):
				parent[c.step.Key] = c.declared
				places.Insert(c.Key)
				if _, isMap := c.declared.(map[string]any); isMap {
					emptyMaps.Insert(c.Key)
				}
			default:
				visit(c.position, c.live, c.declared)
			}
		}
	}
	if visit(root(entries, appliedBy(manager)), emptied.Object, predicted.Object); places.Empty() {
		return nil
	}
	entries[ours] = With(entries[ours], Of(entries[ours]).RecursiveDifference(places).Union(emptyMaps))
	emptied.SetManagedFields(entries)
	return emptied
}
