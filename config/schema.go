package config

import (
	"encoding/json"
	"reflect"
	"time"

	"github.com/invopop/jsonschema"
)

const (
	expressionPattern = `\$\{\{`
	dnsLabelPattern   = `^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$`
	durationPattern   = `^(([0-9]+(\.[0-9]*)?|\.[0-9]+)(ns|us|µs|ms|s|m|h))+$`
)

// Schema returns the JSON Schema of a config file, for editors. A file that is
// merged over another may be partial, so the schema requires no top-level key.
// Load checks more than a schema can.
func Schema() ([]byte, error) {
	schema := structSchema(reflect.TypeFor[Config]())
	environments := anyOf(&jsonschema.Schema{Type: "object", AdditionalProperties: anyOf(structSchema(reflect.TypeFor[environment]()), ofType("null"))}, ofType("null"))
	environments.Description = "Variants of this config by name, of which -e chooses."
	schema.Properties.Set(environmentsKey, environments)
	schema.Version = jsonschema.Version
	schema.Title = "kdeploy cluster.yaml"
	schema.PatternProperties = map[string]*jsonschema.Schema{
		"^" + anchorPrefix: {Description: "Ignored; a place for YAML anchors."},
	}
	schema.Definitions = jsonschema.Definitions{
		"expression": {Type: "string", Pattern: expressionPattern},
		"text":       anyOf(ofType("string"), ofType("number"), ofType("boolean")),
		"match":      structSchema(reflect.TypeFor[Match]()),
		"transform":  transformSchema(),
	}
	data, err := json.MarshalIndent(schema, "", "  ")
	return append(data, '\n'), err
}

// structSchema describes a struct, any of whose fields can be an expression or null.
func structSchema(t reflect.Type) *jsonschema.Schema {
	reflector := jsonschema.Reflector{Anonymous: true, DoNotReference: true, Mapper: func(inner reflect.Type) *jsonschema.Schema {
		if inner == t {
			return nil
		}
		return typeSchema(inner)
	}}
	schema := reflector.ReflectFromType(t)
	schema.Version = ""
	for field := range t.Fields() {
		key := keyOf(field)
		if property, ok := schema.Properties.Get(key); ok {
			property = anyOf(fieldSchema(t, key, property), definition("expression"), ofType("null"))
			property.Description = field.Tag.Get("doc")
			schema.Properties.Set(key, property)
		}
	}
	return schema
}

// fieldSchema returns a stricter schema for the fields that accept less than their Go type does.
func fieldSchema(t reflect.Type, key string, schema *jsonschema.Schema) *jsonschema.Schema {
	named := t == reflect.TypeFor[Config]() || t == reflect.TypeFor[Source]()
	switch {
	case key == "apiVersion":
		return &jsonschema.Schema{Const: APIVersion}
	case key == "valuesFiles":
		entry := structSchema(reflect.TypeFor[writtenValuesFile]())
		return anyOf(ofType("string"), entry, &jsonschema.Schema{Type: "array", Items: anyOf(definition("text"), entry)})
	case key == "onLoss":
		return &jsonschema.Schema{Enum: []any{"warn", "refuse"}}
	case named && (key == "name" || key == "namespace"):
		return anyOf(&jsonschema.Schema{Type: "string", Pattern: dnsLabelPattern}, ofType("integer"))
	default:
		return schema
	}
}

// typeSchema describes the forms that decode accepts for a type.
func typeSchema(t reflect.Type) *jsonschema.Schema {
	switch t {
	case reflect.TypeFor[string]():
		return definition("text")
	case reflect.TypeFor[int]():
		return &jsonschema.Schema{Type: "integer", Minimum: "1"}
	case reflect.TypeFor[time.Duration]():
		return &jsonschema.Schema{Type: "string", Pattern: durationPattern}
	case reflect.TypeFor[[]string]():
		return anyOf(ofType("string"), &jsonschema.Schema{Type: "array", Items: definition("text")})
	case reflect.TypeFor[map[string]string]():
		return &jsonschema.Schema{Type: "object", AdditionalProperties: anyOf(ofType("string"), ofType("number"))}
	case reflect.TypeFor[map[string]any]():
		return ofType("object")
	case reflect.TypeFor[Wait]():
		return anyOf(ofType("boolean"), typeSchema(reflect.TypeFor[[]Condition]()))
	case reflect.TypeFor[Condition]():
		schema := structSchema(t)
		schema.Required = []string{"kind"}
		schema.AllOf = []*jsonschema.Schema{{AnyOf: []*jsonschema.Schema{{Required: []string{"condition"}}, {Required: []string{"ready"}}, {Required: []string{"failed"}}}}}
		return schema
	case reflect.TypeFor[Source]():
		schema := structSchema(t)
		each := anyOf(ofType("object"), &jsonschema.Schema{Type: "array", Items: definition("text")}, definition("expression"), ofType("null"))
		each.Description = "A map, or a list of names. The source is repeated for each item, which is each.key and each.value."
		schema.Properties.Set(eachKey, each)
		return schema
	case reflect.TypeFor[SecretSource]():
		return anyOf(ofType("string"), structSchema(t), ofType("null"))
	case reflect.TypeFor[Handover]():
		return anyOf(ofType("boolean"), &jsonschema.Schema{Const: string(HandOverToHelm)})
	case reflect.TypeFor[Match]():
		return definition("match")
	case reflect.TypeFor[Transform]():
		return definition("transform")
	}
	switch t.Kind() {
	case reflect.Slice:
		return &jsonschema.Schema{Type: "array", Items: anyOf(typeSchema(t.Elem()), definition("expression"))}
	case reflect.Map:
		return &jsonschema.Schema{Type: "object", AdditionalProperties: anyOf(typeSchema(t.Elem()), definition("expression"))}
	case reflect.Struct:
		return structSchema(t)
	default:
		return nil
	}
}

func transformSchema() *jsonschema.Schema {
	fields := structSchema(reflect.TypeFor[Transform]()).Properties
	bare := &jsonschema.Schema{Type: "string"}
	withOptions := closedObject()
	withOptions.MinProperties, withOptions.MaxProperties = new(uint64(1)), new(uint64(1))
	for _, name := range transformNames() {
		options := closedObject()
		options.Properties.Set("match", fields.Value("match"))
		for _, key := range transformOptions(name) {
			options.Properties.Set(key, fields.Value(key))
			options.OneOf = append(options.OneOf, &jsonschema.Schema{Required: []string{key}})
		}
		forms := anyOf(options, definition("expression"))
		if name == "only" {
			options.Required = []string{"match"}
		} else if options.OneOf == nil {
			bare.Enum = append(bare.Enum, name)
			forms = anyOf(forms, ofType("null"))
		}
		withOptions.Properties.Set(name, forms)
	}
	return anyOf(bare, withOptions)
}

func closedObject() *jsonschema.Schema {
	return &jsonschema.Schema{Type: "object", Properties: jsonschema.NewProperties(), AdditionalProperties: jsonschema.FalseSchema}
}

func ofType(name string) *jsonschema.Schema { return &jsonschema.Schema{Type: name} }

func definition(name string) *jsonschema.Schema { return &jsonschema.Schema{Ref: "#/$defs/" + name} }

func anyOf(choices ...*jsonschema.Schema) *jsonschema.Schema {
	flat := &jsonschema.Schema{}
	for _, choice := range choices {
		if choice.AnyOf != nil {
			flat.AnyOf = append(flat.AnyOf, choice.AnyOf...)
		} else {
			flat.AnyOf = append(flat.AnyOf, choice)
		}
	}
	return flat
}
