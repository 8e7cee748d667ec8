// Package crdtypes writes a Pulumi SDK for CRDs: it describes them as a Pulumi package, for Pulumi's own code generators.
package crdtypes

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/pulumi/pulumi/pkg/v3/codegen/schema"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
)

const (
	packageName = "crds"
	// providerName starts every token, so that the stock Kubernetes provider serves the resources.
	providerName = "kubernetes"
	metaModule   = "meta/v1"
)

type props = apiextensionsv1.JSONSchemaProps

// builder turns CRDs into a package.
type builder struct {
	spec         schema.PackageSpec
	descriptions descriptions
	names        *names
	// enums get their values' names last, so that a type keeps its name where a constant would want it too.
	enums []*enum
}

func newBuilder(language Language) *builder {
	b := &builder{descriptions: descriptions{}, names: newNames(language), spec: schema.PackageSpec{
		Name: packageName, Description: "Custom resources for Pulumi's Kubernetes provider.", AllowedPackageNames: []string{providerName},
		Types: map[string]schema.ComplexTypeSpec{}, Resources: map[string]schema.ResourceSpec{},
	}}
	b.names.modules[metaModule] = metaModule
	return b
}

func token(module, name string) string { return providerName + ":" + module + ":" + name }

func reference(module, name string) schema.TypeSpec {
	return schema.TypeSpec{Ref: "#/types/" + strings.ReplaceAll(token(module, name), "/", "%2F")}
}

func anyType() schema.TypeSpec { return schema.TypeSpec{Ref: "pulumi.json#/Any"} }

func mapOf(values schema.TypeSpec) schema.TypeSpec {
	return schema.TypeSpec{Type: "object", AdditionalProperties: &values}
}

func (b *builder) addCRDs(crds []apiextensionsv1.CustomResourceDefinition) {
	type served struct {
		module, kind string
		root         *props
	}
	var all []served
	for _, crd := range crds {
		for _, version := range crd.Spec.Versions {
			if version.Served && version.Schema != nil && version.Schema.OpenAPIV3Schema != nil {
				module := b.names.addModule(crd.Spec.Group, version.Name, crds)
				b.names.addKind(module, crd.Spec.Names.Kind)
				all = append(all, served{module, crd.Spec.Names.Kind, version.Schema.OpenAPIV3Schema})
			}
		}
	}
	metadata := b.typeOf(metaModule, "ObjectMeta", objectMeta())
	for _, s := range all {
		b.addResource(s.module, s.kind, s.root, metadata)
	}
	for _, e := range b.enums {
		b.nameValues(e)
	}
}

func (b *builder) addResource(module, kind string, root *props, metadata schema.TypeSpec) {
	own := *root
	own.Properties = map[string]props{}
	if isTrue(root.XPreserveUnknownFields) {
		own.Properties = map[string]props{"spec": {Type: "object"}, "status": {Type: "object"}}
	}
	maps.Copy(own.Properties, root.Properties)
	for _, key := range []string{"apiVersion", "kind", "metadata", "id", "urn"} { // Pulumi never sends the last two
		delete(own.Properties, key)
	}
	outputs := b.objectOf(module, kind, &own, true)
	text := schema.TypeSpec{Type: "string"}
	outputs.Properties["apiVersion"] = schema.PropertySpec{TypeSpec: text, Const: module}
	outputs.Properties["kind"] = schema.PropertySpec{TypeSpec: text, Const: kind}
	outputs.Properties["metadata"] = schema.PropertySpec{TypeSpec: metadata}

	resource := schema.ResourceSpec{ObjectTypeSpec: outputs, InputProperties: maps.Clone(outputs.Properties)}
	delete(resource.InputProperties, "status")
	resource.RequiredInputs = slices.DeleteFunc(slices.Clone(outputs.Required), func(key string) bool { return key == "status" })
	resource.Required = append(slices.Clone(resource.RequiredInputs), "apiVersion", "kind", "metadata")
	b.spec.Resources[token(module, kind)] = resource
}

// typeOf names what needs a name. The items of a list and the values of a map have that of the field.
func (b *builder) typeOf(module, name string, s *props) schema.TypeSpec {
	switch {
	case s.XIntOrString:
		return schema.TypeSpec{OneOf: []schema.TypeSpec{{Type: "integer"}, {Type: "string"}}}
	case s.Type == "":
		return anyType()
	case s.Type == "array":
		items := anyType()
		if s.Items != nil && s.Items.Schema != nil {
			items = b.typeOf(module, name, s.Items.Schema)
		}
		return schema.TypeSpec{Type: "array", Items: &items}
	case s.Type != "object":
		if e := enumOf(s); e != nil {
			e.module, e.name = module, b.names.addType(module, name)
			b.enums = append(b.enums, e)
			return reference(module, e.name)
		}
		return schema.TypeSpec{Type: s.Type}
	case s.AdditionalProperties != nil && s.AdditionalProperties.Schema != nil:
		return mapOf(b.typeOf(module, name, s.AdditionalProperties.Schema))
	case isFreeForm(s):
		return mapOf(anyType())
	default:
		name = b.names.addType(module, name)
		b.spec.Types[token(module, name)] = schema.ComplexTypeSpec{ObjectTypeSpec: b.objectOf(module, name, s, false)}
		return reference(module, name)
	}
}

// isFreeForm is also true for an object that lists some fields and takes others, which no class can say.
func isFreeForm(s *props) bool {
	return len(s.Properties) == 0 || isTrue(s.XPreserveUnknownFields) || s.XEmbeddedResource ||
		s.AdditionalProperties != nil && s.AdditionalProperties.Allows ||
		slices.ContainsFunc(slices.Collect(maps.Keys(s.Properties)), func(key string) bool { return !fitsInCode(key) })
}

func isTrue(flag *bool) bool { return flag != nil && *flag }

// objectOf leaves out defaults. They are the server's to set, so a field that has one is optional.
func (b *builder) objectOf(module, name string, s *props, isResource bool) schema.ObjectTypeSpec {
	object := schema.ObjectTypeSpec{Type: "object", Properties: map[string]schema.PropertySpec{}}
	b.descriptions[member{token: token(module, name)}] = asComment(s.Description)
	keys := slices.DeleteFunc(slices.Sorted(maps.Keys(s.Properties)), func(key string) bool { return !fitsInCode(key) })
	for i, property := range b.names.properties(keys, isResource) {
		field := s.Properties[keys[i]]
		object.Properties[property] = schema.PropertySpec{TypeSpec: b.typeOf(module, name+pascalCase(keys[i]), &field)}
		b.descriptions[member{token(module, name), property}] = asComment(field.Description)
		if slices.Contains(s.Required, keys[i]) && field.Default == nil && !field.Nullable {
			object.Required = append(object.Required, property)
		}
	}
	return object
}

// objectMeta is the package's own, so that it depends on no version of Pulumi's Kubernetes SDK.
func objectMeta() *props {
	text, flag := props{Type: "string"}, props{Type: "boolean"}
	texts := props{Type: "object", AdditionalProperties: &apiextensionsv1.JSONSchemaPropsOrBool{Schema: &text}}
	listOf := func(item props) props {
		return props{Type: "array", Items: &apiextensionsv1.JSONSchemaPropsOrArray{Schema: &item}}
	}
	return &props{Type: "object", Properties: map[string]props{
		"name": text, "generateName": text, "namespace": text, "labels": texts, "annotations": texts, "finalizers": listOf(text),
		"uid": text, "resourceVersion": text, "creationTimestamp": text, "generation": {Type: "integer"},
		"ownerReferences": listOf(props{Type: "object", Required: []string{"apiVersion", "kind", "name", "uid"}, Properties: map[string]props{
			"apiVersion": text, "kind": text, "name": text, "uid": text, "controller": flag, "blockOwnerDeletion": flag,
		}}),
	}}
}

type enum struct {
	module, name, kind string
	values             []any
}

// enumOf returns nil for a field that takes any value, or whose values would not do as constants.
func enumOf(s *props) *enum {
	e := &enum{kind: s.Type}
	for _, raw := range s.Enum {
		var value any
		_ = json.Unmarshal(raw.Raw, &value) // it has been decoded before
		switch v := value.(type) {
		case nil:
			continue
		case string:
			if s.Type != "string" || v != "" && !fitsInString(v) {
				return nil
			}
		case float64:
			if s.Type != "integer" || v != float64(int32(v)) {
				return nil
			}
		default:
			return nil
		}
		if !slices.Contains(e.values, value) {
			e.values = append(e.values, value)
		}
	}
	if len(e.values) == 0 {
		return nil
	}
	return e
}

func (b *builder) nameValues(e *enum) {
	spec := schema.ComplexTypeSpec{ObjectTypeSpec: schema.ObjectTypeSpec{Type: e.kind}}
	for _, value := range e.values {
		spec.Enum = append(spec.Enum, schema.EnumValueSpec{Name: b.names.addConstant(e.module, e.name, fmt.Sprint(value)), Value: value})
	}
	b.spec.Types[token(e.module, e.name)] = spec
}
