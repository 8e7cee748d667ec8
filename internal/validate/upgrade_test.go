package validate

import (
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"
)

func yamlMap(t *testing.T, text string) (fields map[string]any) {
	t.Helper()
	if err := yaml.Unmarshal([]byte(text), &fields); err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return fields
}

func TestOnlyASchemaThatMayRefuseMoreNarrows(t *testing.T) {
	for _, c := range []struct {
		before, after string
		want          bool
	}{
		{"{type: string}", "{type: string, description: More., default: a}", false},
		{"{properties: {a: {type: string}}}", "{properties: {a: {type: string}, b: {type: string}}}", false},
		{"{enum: [a], required: [a, b], pattern: x}", "{enum: [a, b], required: [a], nullable: true}", false},
		{"{x-kubernetes-validations: [{rule: a}, {rule: b}]}", "{x-kubernetes-validations: [{rule: b}]}", false},
		{"{properties: {a: {type: string}}}", "{properties: {b: {type: string}}}", true},
		{"{properties: {a: {type: string}}}", "{}", true},
		{"{items: {properties: {a: {type: string}}}}", "{items: {properties: {a: {type: integer}}}}", true},
		{"{additionalProperties: {maxLength: 9}}", "{additionalProperties: {maxLength: 3}}", true},
		{"{x-kubernetes-preserve-unknown-fields: true}", "{}", true},
		{"{x-kubernetes-preserve-unknown-fields: true}", "{x-kubernetes-preserve-unknown-fields: false}", true},
		{"{x-kubernetes-preserve-unknown-fields: true}", "{x-kubernetes-preserve-unknown-fields: true, properties: {a: {type: string}}}", true},
		{"{}", "{required: [a]}", true},
		{"{}", "{enum: [a]}", true},
		{"{enum: [a, b]}", "{enum: [a]}", true},
		{"{nullable: true}", "{}", true},
		{"{}", "{x-kubernetes-validations: [{rule: a}]}", true},
	} {
		if got := narrows(yamlMap(t, c.before), yamlMap(t, c.after)); got != c.want {
			t.Errorf("%s to %s: got %v", c.before, c.after, got)
		}
	}
}

func TestAStoredResourcesValuesAreNotQuoted(t *testing.T) {
	schema := func(field map[string]any) map[string]any {
		return map[string]any{"type": "object", "properties": map[string]any{"password": field}}
	}
	for key, value := range map[string]any{"minLength": 20, "format": "date-time", "enum": []any{"a"}, "pattern": "^a$"} {
		change := Narrowing(schema(map[string]any{"type": "string"}), schema(map[string]any{"type": "string", key: value}))
		invalid := change.Check(t.Context(), &unstructured.Unstructured{Object: map[string]any{"password": "hunter2"}}).Invalid
		if len(invalid) != 1 || !strings.HasPrefix(invalid[0], "password: ") || strings.Contains(invalid[0], "hunter2") {
			t.Errorf("%s: got %q", key, invalid)
		}
	}
}

func TestWhichSchemasDropFields(t *testing.T) {
	const open = "x-kubernetes-preserve-unknown-fields: true"
	for _, c := range []struct {
		before, after string
		want          bool
	}{
		{"{properties: {a: {items: {}}}}", "{properties: {a: {items: {}, maxItems: 3}, b: {}}, required: [b]}", false},
		{"{properties: {a: {}}}", "{" + open + "}", false},
		{"{properties: {a: {}}}", "{additionalProperties: {}}", false},
		{"{" + open + "}", "{" + open + ", maxProperties: 3}", false},
		{"{properties: {a: {}}}", "{properties: {b: {}}}", true},
		{"{items: {properties: {a: {}}}}", "{items: {}}", true},
		{"{additionalProperties: {}}", "{properties: {a: {}}}", true},
		{"{" + open + "}", "{}", true},
		{"{" + open + "}", "{" + open + ", properties: {a: {}}}", true},
	} {
		if got := DropsFields(yamlMap(t, c.before), yamlMap(t, c.after)); got != c.want {
			t.Errorf("%s to %s: got %v", c.before, c.after, got)
		}
	}
}

func TestWhatASchemaChangeDoesToAResource(t *testing.T) {
	const (
		list  = "a: {type: array, items: {type: object, properties: {name: {type: string}}}}"
		keyed = "a: {type: array, x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [name], items: {type: object, required: [name], properties: {name: {type: string}}}}"
	)
	for _, c := range []struct {
		name, before, after, resource string
		lost, mistyped                string
		invalid                       int
	}{
		{name: "a field goes", before: "a: {type: string}", resource: "a: x", lost: "a"},
		{name: "a field that is not set goes", before: "a: {type: string}"},
		{name: "a default goes", before: "a: {type: integer, default: 3}", resource: "a: 3"},
		{name: "a field with a default goes", before: "a: {type: integer, default: 3}", resource: "a: 4", lost: "a"},
		{name: "a bound", before: "a: {type: integer}", after: "a: {type: integer, maximum: 3}", resource: "a: 4", invalid: 1},
		{name: "a format", before: "a: {type: string}", after: "a: {type: string, format: date}", resource: "a: x", invalid: 1},
		{name: "another type", before: "a: {type: integer}", after: "a: {type: string}", resource: "a: 4", mistyped: "a", invalid: 1},
		{name: "a key that an item lacks", before: list, after: keyed, resource: "a: [{}]", mistyped: "a", invalid: 1},
		{name: "a key that every item has", before: list, after: keyed, resource: "a: [{name: x}]"},
	} {
		schema := func(fields string) map[string]any { return yamlMap(t, "{type: object, properties: {"+fields+"}}") }
		harm := Narrowing(schema(c.before), schema(c.after)).Check(t.Context(), &unstructured.Unstructured{Object: yamlMap(t, "{metadata: {name: x}, "+c.resource+"}")})
		if strings.Join(harm.Lost, " ") != c.lost || strings.Join(harm.Mistyped, " ") != c.mistyped || len(harm.Invalid) != c.invalid {
			t.Errorf("%s: got %+v", c.name, harm)
		}
	}
}
