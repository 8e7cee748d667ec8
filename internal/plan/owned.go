package plan

import (
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	fieldset "sigs.k8s.io/structured-merge-diff/v6/fieldpath"
	"sigs.k8s.io/structured-merge-diff/v6/value"

	"github.com/kdeploy/kdeploy/internal/kube"
	"github.com/kdeploy/kdeploy/internal/object"
	"github.com/kdeploy/kdeploy/internal/state/inventory"
)

// ReadOwned returns, for each of the entries that exists and is ours, the live fields that kdeploy has applied.
// It leaves out what cannot be read for a cause that the run may be about to mend.
func (p *Planner) ReadOwned(ctx context.Context, entries []inventory.Entry) (map[object.ID]*unstructured.Unstructured, error) {
	var reads []*read
	for _, entry := range entries {
		if kind := entry.GroupKind().WithVersion(entry.Version); p.Client.Catalog().Serves(kind) {
			reads = append(reads, &read{id: entry.ID, version: entry.Version})
		} else if !p.Client.Catalog().IsNotServed(kind.GroupKind()) {
			reads = append(reads, &read{id: entry.ID})
		}
	}
	p.readAll(ctx, reads)
	owned := map[object.ID]*unstructured.Unstructured{}
	for _, r := range reads {
		if r.err != nil && !kube.IsWebhookDown(r.err) && !kube.IsUnknownKind(r.err) && !kube.IsRBACForbidden(r.err) {
			return nil, fmt.Errorf("read %s: %w", r.id, r.err)
		}
		if p.hasOwnerLabel(r.live) {
			owned[r.id] = ownedPart(r.live)
		}
	}
	return owned, nil
}

func ownedPart(live *unstructured.Unstructured) *unstructured.Unstructured {
	entries := live.GetManagedFields()
	fields, _ := extract(live.Object, unionOf(entries, IsOurApply)).(map[string]any)
	part := &unstructured.Unstructured{Object: fields}
	part.SetGroupVersionKind(live.GroupVersionKind())
	part.SetNamespace(live.GetNamespace())
	part.SetName(live.GetName())
	return part
}

// extract needs no schema, since the set says how the items of each list are told apart. A member without children is taken whole.
func extract(from any, set *fieldset.Set) any {
	take := func(child any, at fieldset.PathElement) (_ any, owned bool) {
		if below, found := set.Children.Get(at); found {
			return extract(child, below), true
		}
		return child, set.Members.Has(at)
	}
	switch from := from.(type) {
	case map[string]any:
		fields := map[string]any{}
		for key, child := range from {
			if part, owned := take(child, fieldset.PathElement{FieldName: &key}); owned {
				fields[key] = part
			}
		}
		return fields
	case []any:
		elements := slices.Concat(slices.Collect(set.Members.All()), slices.Collect(set.Children.All()))
		items := []any{}
		for _, item := range from {
			if i := slices.IndexFunc(elements, func(at fieldset.PathElement) bool { return selects(at, item) }); i >= 0 {
				part, _ := take(item, elements[i])
				items = append(items, part)
			}
		}
		return items
	default:
		return from
	}
}

func selects(at fieldset.PathElement, item any) bool {
	if at.Value != nil {
		return value.Equals(*at.Value, value.NewValueInterface(item))
	}
	fields, _ := item.(map[string]any)
	return at.Key != nil && !slices.ContainsFunc(*at.Key, func(key value.Field) bool {
		return !value.Equals(key.Value, value.NewValueInterface(fields[key.Name]))
	})
}
