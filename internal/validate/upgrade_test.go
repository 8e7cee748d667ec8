package validate

import (
	"testing"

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
