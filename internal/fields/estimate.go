package fields

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	fieldset "sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/kdeploy/kdeploy/internal/object/fieldpath"
)

// Estimate guesses what the server stores after the manager's apply. Unlike Predict it needs no shape, and allows
// for the server's normal forms. Saved plans depend on its exact result, which is why the two are separate.
func Estimate(live, send *unstructured.Unstructured, manager string) *unstructured.Unstructured {
	own, _ := partition(live.GetManagedFields(), func(entry Entry) bool { return entry.Manager == manager })
	last := own[max(len(own)-1, 0):]
	return &unstructured.Unstructured{Object: overlayMap(live.Object, send.Object, ownershipOf(last...))}
}

// DeclaredChanges lists where a live value differs from a declared one, leaving out what was never declared.
func DeclaredChanges(at fieldpath.Path, got, want any) []fieldpath.Change {
	const key = ""
	changes := fieldpath.Diff(map[string]any{key: got}, map[string]any{key: overlay(got, want, ownershipOf())})
	for i := range changes {
		changes[i].Path = slices.Concat(at, changes[i].Path[1:])
	}
	return changes
}

// overlay puts want over got, and removes the owned fields that are no longer wanted.
func overlay(got, want any, owned ownership) any {
	gotMap, hasMap := got.(map[string]any)
	wantMap, wantsMap := want.(map[string]any)
	gotList, hasList := got.([]any)
	wantList, wantsList := want.([]any)
	switch {
	case got == nil && (IsEmpty(want) || want == false || want == int64(0)):
		return nil // the server leaves most zero values out
	case hasMap && (wantsMap || want == nil && owned.hasParts()):
		return overlayMap(gotMap, wantMap, owned)
	case hasList && wantsList:
		return overlayList(gotList, wantList, owned)
	case want == nil && !owned.exists(), sameQuantity(got, want):
		return got
	default:
		return want
	}
}

func overlayMap(got, want map[string]any, owned ownership) map[string]any {
	result := make(map[string]any, len(got))
	maps.Copy(result, got)
	maps.Copy(result, want)
	for key := range result {
		if result[key] = overlay(got[key], want[key], owned.at(fieldset.FieldNameElement(key))); result[key] == nil {
			delete(result, key)
		}
	}
	return result
}

func overlayList(got, want []any, owned ownership) []any {
	ownedItem := func(item any) ownership {
		name := fieldpath.ItemStep(item, 0).Key
		if quoted, _ := json.Marshal(name); string(quoted) != strconv.Quote(name) {
			return ownershipOf() // in saved plans, an item with a name such as "a&b" counts as unowned
		}
		return owned.at(fieldset.KeyElementByFields("name", name))
	}
	result, partners := slices.Clone(want), pairItems(want, got)
	for i, j := range partners {
		if j >= 0 {
			result[i] = overlay(got[j], want[i], ownedItem(want[i]))
		}
	}
	byName := slices.ContainsFunc(owned.parts(), func(part fieldset.PathElement) bool { return part.Key != nil && (*part.Key)[0].Name == "name" })
	for j, item := range got {
		if byName && !slices.Contains(partners, j) && !ownedItem(item).exists() {
			result = append(result, item) // another manager's
		}
	}
	return result
}

// sameQuantity accepts only a live value in the form that the server gives to quantities.
func sameQuantity(got, want any) bool {
	quantity, err := resource.ParseQuantity(fmt.Sprint(want))
	if err != nil {
		return false
	}
	canonical := resource.NewDecimalQuantity(*quantity.AsDec(), quantity.Format)
	return got == canonical.String()
}
