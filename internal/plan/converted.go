package plan

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/kubernetes/scheme"
	fieldset "sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/kdeploy/kdeploy/internal/fields"
	"github.com/kdeploy/kdeploy/internal/object"
	"github.com/kdeploy/kdeploy/internal/object/fieldpath"
)

// renamedFields returns a change if an apply would own a custom resource's fields under other names, as after a conversion
// webhook has renamed them. That apply must be sent even if it changes no value: once the old version has left the CRD,
// the old names mean nothing, and a field that leaves the manifest would stay.
func renamedFields(live, applied *unstructured.Unstructured) []fieldpath.Change {
	if id := object.IDOf(live); id.IsCRD() || scheme.Scheme.IsGroupRegistered(id.Group) {
		return nil
	}
	ours := func(u *unstructured.Unstructured) *fieldset.Set {
		return fields.Of(slices.DeleteFunc(u.GetManagedFields(), func(entry fields.Entry) bool { return !IsOurApply(entry) })...)
	}
	names := func(set *fieldset.Set) string {
		var paths []string
		for path := range set.Leaves().All() {
			paths = append(paths, strings.TrimPrefix(path.String(), "."))
		}
		return strings.Join(paths, ", ")
	}
	before, after := ours(live), ours(applied)
	lost, gained := before.Difference(after), after.Difference(before)
	if lost.Empty() || gained.Empty() {
		return nil
	}
	return []fieldpath.Change{{Path: pathOf([]string{"metadata", "managedFields"}), Old: names(lost), New: names(gained)}}
}
