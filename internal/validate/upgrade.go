package validate

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	structural "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/pruning"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/kube-openapi/pkg/schemaconv"
	"k8s.io/kube-openapi/pkg/validation/spec"
	mergeschema "sigs.k8s.io/structured-merge-diff/v6/schema"
	"sigs.k8s.io/structured-merge-diff/v6/typed"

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

// Harm is what a SchemaChange does to one stored resource.
type Harm struct {
	// Lost are the paths of the fields that the server drops.
	Lost []string
	// Invalid says what the new schema refuses, and the old one did not.
	Invalid []string
	// Mistyped are the paths of the values that no longer have their field's type. The server refuses every apply of such a resource.
	Mistyped []string
}

// Check does not change the resource.
func (c *SchemaChange) Check(ctx context.Context, resource *unstructured.Unstructured) Harm {
	harm := Harm{Lost: c.lostFields(resource)}
	now := c.after.storedViolations(ctx, resource)
	if len(now) == 0 {
		return harm
	}
	earlier := c.before.storedViolations(ctx, resource)
	for _, v := range now {
		if !slices.Contains(earlier, v) {
			harm.Invalid = append(harm.Invalid, strings.TrimPrefix(fmt.Sprint(v.path, ": ", v.message), ": "))
		}
	}
	slices.Sort(harm.Invalid)
	if len(harm.Invalid) > 0 {
		harm.Mistyped = c.mistypedFields(resource)
	}
	return harm
}

// lostFields is empty if all that is dropped is the old schema's defaults, which nobody has chosen.
func (c *SchemaChange) lostFields(resource *unstructured.Unstructured) []string {
	whole, pruned := object.WithoutNulls(resource.Object), object.WithoutNulls(resource.Object)
	lost := pruning.PruneWithOptions(pruned, c.after.structural, true, structural.UnknownFieldPathOptions{TrackUnknownFieldPaths: true})
	if len(lost) == 0 {
		return nil
	}
	defaulting.Default(whole, c.before.structural)
	defaulting.Default(pruned, c.before.structural)
	if reflect.DeepEqual(whole, pruned) {
		return nil
	}
	return lost
}

// mistypedFields reads the resource as a server-side apply does, which minds types and the keys of lists, and no other rule.
func (c *SchemaChange) mistypedFields(resource *unstructured.Unstructured) (paths []string) {
	const name = "resource"
	types, err := schemaconv.ToSchemaFromOpenAPI(map[string]*spec.Schema{name: c.after.structural.ToKubeOpenAPI()}, true)
	if err != nil {
		return nil // the server then applies without a schema
	}
	resourceType := typed.ParseableType{Schema: types, TypeRef: mergeschema.TypeRef{NamedType: new(name)}}
	_, err = resourceType.FromUnstructured(resource.Object, typed.AllowDuplicates)
	mismatches, _ := errors.AsType[typed.ValidationErrors](err)
	for _, mismatch := range mismatches {
		paths = append(paths, strings.TrimPrefix(mismatch.Path, "."))
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

// DropsFields reports whether a resource of the schema before can have a field that the schema after prunes.
func DropsFields(before, after map[string]any) bool {
	const preserves = "x-kubernetes-preserve-unknown-fields"
	drops := func(old, next any) bool {
		oldField, existed := old.(map[string]any)
		if nextField, stays := next.(map[string]any); existed && stays {
			return DropsFields(oldField, nextField)
		}
		return old != nil && next == nil && after[preserves] != true
	}
	oldFields, _ := before["properties"].(map[string]any)
	nextFields, _ := after["properties"].(map[string]any)
	for name, old := range oldFields {
		next, declared := nextFields[name]
		if !declared {
			next = after["additionalProperties"]
		}
		if drops(old, next) {
			return true
		}
	}
	if before[preserves] == true {
		for name := range nextFields {
			if oldFields[name] == nil {
				return true // it prunes below a field that took anything
			}
		}
		if after[preserves] != true {
			return true
		}
	}
	return drops(before["items"], after["items"]) || drops(before["additionalProperties"], after["additionalProperties"])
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
