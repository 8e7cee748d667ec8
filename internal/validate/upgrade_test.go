package validate

import (
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"
)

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
		var before, after map[string]any
		if yaml.Unmarshal([]byte(c.before), &before) != nil || yaml.Unmarshal([]byte(c.after), &after) != nil {
			t.Fatalf("not YAML: %v", c)
		}
		if got := narrows(before, after); got != c.want {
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
		_, invalid := change.Check(t.Context(), &unstructured.Unstructured{Object: map[string]any{"password": "hunter2"}})
		if len(invalid) != 1 || !strings.HasPrefix(invalid[0], "password: ") || strings.Contains(invalid[0], "hunter2") {
			t.Errorf("%s: got %q", key, invalid)
		}
	}
}
