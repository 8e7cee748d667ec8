package validate

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"strings"

	structural "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/pruning"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/kdeploy/kdeploy/internal/object"
)

// SchemaChange is a CRD's way from one schema to another that may not take all that the first one did.
type SchemaChange struct{ before, after *versionSchema }

// Narrowing returns nil if after takes every resource that before does, or if the server would refuse it.
func Narrowing(before, after map[string]any) *SchemaChange {
	if !narrows(before, after) {
		return nil
	}
	old, _ := compileSchema(before, field.NewPath("schema"))
	next, _ := compileSchema(after, field.NewPath("schema"))
	if old == nil || next == nil {
		return nil
	}
	return &SchemaChange{old, next}
}

// Check returns the fields that a stored resource would lose, and what would make it invalid that does not now.
func (c *SchemaChange) Check(ctx context.Context, resource *unstructured.Unstructured) (lost, invalid []string) {
	options := structural.UnknownFieldPathOptions{TrackUnknownFieldPaths: true}
	lost = pruning.PruneWithOptions(object.WithoutNulls(resource.Object), c.after.structural, true, options)
	now := c.after.storedViolations(ctx, resource)
	if len(now) == 0 {
		return lost, nil
	}
	earlier := c.before.storedViolations(ctx, resource)
	for _, v := range now {
		if !slices.Contains(earlier, v) {
			invalid = append(invalid, strings.TrimPrefix(fmt.Sprint(v.path, ": ", v.message), ": "))
		}
	}
	slices.Sort(invalid)
	return lost, invalid
}

// storedViolations quote no value, since a resource may be anyone's, and hold a secret that no mask knows.
func (s *versionSchema) storedViolations(ctx context.Context, resource *unstructured.Unstructured) []violation {
	errs := s.validate(ctx, resource.DeepCopy().Object, true)
	for _, err := range errs {
		if err.BadValue = (field.OmitValueType{}); err.Type == field.ErrorTypeTypeInvalid {
			err.Detail, _, _ = strings.Cut(err.Detail, `: "`)
		}
	}
	return violationsOf(errs)
}

// narrows errs towards true, which only costs reading the resources.
func narrows(before, after map[string]any) bool {
	for key := range before {
		// These let values in. Without any other, the schema takes more.
		widens := slices.Contains([]string{"properties", "additionalProperties", "nullable", "x-kubernetes-preserve-unknown-fields", "x-kubernetes-embedded-resource"}, key)
		if _, stays := after[key]; !stays && (widens && before[key] != false || key == "default") {
			return true
		}
	}
	for key, value := range after {
		if keyNarrows(key, before[key], value, before["x-kubernetes-preserve-unknown-fields"] == true) {
			return true
		}
	}
	return false
}

func keyNarrows(key string, before, after any, tookUnknownFields bool) bool {
	oldMap, _ := before.(map[string]any)
	newMap, isMap := after.(map[string]any)
	switch key {
	case "description", "title", "example", "externalDocs", "default":
		return false
	case "properties":
		for name, old := range oldMap {
			oldField, _ := old.(map[string]any)
			if newField, stays := newMap[name].(map[string]any); !stays || narrows(oldField, newField) {
				return true
			}
		}
		return tookUnknownFields && len(newMap) > len(oldMap)
	case "items", "additionalProperties":
		if isMap && oldMap != nil {
			return narrows(oldMap, newMap)
		}
	case "required", "x-kubernetes-validations":
		return !isSubset(after, before)
	case "enum":
		return before == nil || !isSubset(before, after)
	case "nullable", "x-kubernetes-preserve-unknown-fields":
		return before == true && after != true
	}
	return !reflect.DeepEqual(before, after) && fmt.Sprint(before) != fmt.Sprint(after) // 1 and 1.0 are the same
}

func isSubset(some, all any) bool {
	items, _ := some.([]any)
	others, _ := all.([]any)
	return !slices.ContainsFunc(items, func(item any) bool {
		return !slices.ContainsFunc(others, func(other any) bool { return reflect.DeepEqual(item, other) })
	})
}
