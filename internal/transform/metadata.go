package transform

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kdeploy/kdeploy/internal/object"
	"github.com/kdeploy/kdeploy/internal/object/fieldpath"
)

// metadata is the labels or the annotations transform. Each has the name of
// the field that it edits.
type metadata struct {
	field string
	set   map[string]string
}

func newMetadata(field string, set map[string]string) (transformer, error) {
	if len(set) == 0 {
		return nil, errors.New("set is empty; write set: {key: value}")
	}
	return metadata{field: field, set: set}, nil
}

// apply avoids GetLabels, which returns nothing if one value is not a string.
func (t metadata) apply(_ *applyState, o *object.Object) error {
	at := fieldpath.MustParse("metadata").Key(t.field)
	declared := lookup[any](o.Object, "metadata", t.field)
	old, isMap := declared.(map[string]any)
	if declared != nil && !isMap {
		return fmt.Errorf("%s is not a map; write it as key: value", at)
	}
	// A YAML anchor may share the old map with a selector.
	entries := make(map[string]any, len(old)+len(t.set))
	maps.Copy(entries, old)
	for _, key := range slices.Sorted(maps.Keys(t.set)) {
		if entries[key] != t.set[key] {
			entries[key] = t.set[key]
			mark(&o.Edited, t.field, at.Key(key))
		}
	}
	return unstructured.SetNestedMap(o.Object, entries, "metadata", t.field)
}
