package validate

import (
	"reflect"
	"strings"
	"testing"
)

const widgets = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.example.com}
spec:
  group: example.com
  names: {kind: Widget, plural: widgets}
  versions:
    - {name: v1beta1, served: false}
    - {name: v2, served: true, schema: {openAPIV3Schema: {type: object, properties: {spec: {}}}}}
    - name: v1
      served: true
      subresources: {status: {}}
      schema:
        openAPIV3Schema:
          type: object
          properties:
            status: {type: object, default: {}, required: [phase], properties: {phase: {type: string}}}
            spec:
              type: object
              required: [min, max]
              x-kubernetes-validations: [{rule: self.min <= self.max, message: min must not exceed max}]
              properties:
                min: {type: integer, minimum: 0}
                max: {type: integer, default: 10}
                colour: {type: string, enum: [red, blue]}
                id: {type: string, x-kubernetes-validations: [{rule: self == oldSelf}]}
                size: {x-kubernetes-int-or-string: true}
                free: {type: object, x-kubernetes-preserve-unknown-fields: true}
                embedded: {type: object, x-kubernetes-embedded-resource: true, x-kubernetes-preserve-unknown-fields: true}
                from: {type: object, properties: {a: {type: string}, b: {type: string}}, not: {required: [a, b]}}
                tags: {type: array, items: {type: string}, x-kubernetes-list-type: set}
                ports:
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [port]
                  items: {type: object, required: [port], properties: {port: {type: integer}}}
`

func widget(version, spec string) string {
	return `{apiVersion: example.com/` + version + `, kind: Widget, metadata: {name: a, creationTimestamp: null}, status: {typo: 1}, spec: ` + spec + `}`
}

func TestCustomResourcesAreCheckedAsTheServerWould(t *testing.T) {
	for spec, want := range map[string][]string{
		`{min: 1}`: nil,
		`{min: 1.0, max: null, colour: null, typo: null, id: a, size: 5%, free: {a: {b: 1}}}`: nil,
		`{}`:                                      {"app.yaml:1: Widget/a: spec.min: Required value"},
		`{min: "1"}`:                              {"spec.min: must be of type integer"},
		`{min: -1, typo: 1}`:                      {"spec.min: Invalid value: -1: should be greater than or equal to 0", "spec.typo: unknown field"},
		`{min: 11}`:                               {"min must not exceed max"},
		`{min: 1, colour: green}`:                 {`spec.colour: Unsupported value: "green": supported values: "red", "blue"`},
		`{min: 1, size: true}`:                    {"spec.size: must be of type integer,string"},
		`{min: 1, from: {a: a, b: b}}`:            {"Widget/a: spec.from: must not validate the schema"},
		`{min: 1, embedded: {kind: Pod}}`:         {"spec.embedded.apiVersion: Required value"},
		`{min: 1, tags: [a, a]}`:                  {"spec.tags[1]: Duplicate value"},
		`{min: 1, ports: [{port: 1, x: 1}]}`:      {"spec.ports[0].x: unknown field"},
		`{min: 1, ports: [{port: 1}, {port: 1}]}`: {"spec.ports[1]: Duplicate value"},
	} {
		t.Run(spec, func(t *testing.T) {
			objects := parse(t, widget("v1", spec), widgets)
			expectProblems(t, objects, want...)
			if !reflect.DeepEqual(objects, parse(t, widget("v1", spec), widgets)) {
				t.Error("validation changed the objects")
			}
		})
	}
}

func TestACustomResourcesNameMustBeADomainName(t *testing.T) {
	expectProblems(t, parse(t, widgets, strings.Replace(widget("v1", "{min: 1}"), "name: a", "name: My_Widget", 1)), "metadata.name: must be")
}

func TestAnUnservedVersionNamesTheServedOnes(t *testing.T) {
	expectProblems(t, parse(t, widgets, widget("v1beta1", "{}"), widget("v3", "{}")),
		"apiVersion: the CRD widgets.example.com does not serve v1beta1; it serves v2, v1", "does not serve v3")
}

func TestABrokenSchemaIsReportedOnceAndOnlyWhenUsed(t *testing.T) {
	expectProblems(t, parse(t, widgets))
	expectProblems(t, parse(t, widgets, widget("v2", "{}"), widget("v2", "{}")),
		"CustomResourceDefinition/widgets.example.com: spec.versions[1].schema.openAPIV3Schema.properties[spec].type: Required value")
	for schema, want := range map[string]string{"null": "type: Required value", "{type: [a]}": "is not a valid schema", "{$ref: a}": "is not a valid schema"} {
		crd := strings.Replace(widgets, "{type: object, properties: {spec: {}}}", schema, 1)
		expectProblems(t, parse(t, crd, widget("v2", "{}")), want)
	}
}
