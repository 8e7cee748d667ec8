package crdschema

import (
	"bytes"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"
)

const widgets = `
metadata: {name: widgets.example.com}
spec:
  group: example.com
  names: {kind: Widget}
  versions:
    - {name: v1alpha1, served: false}
    - {name: v2, served: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}
    - name: v1
      served: true
      schema:
        openAPIV3Schema:
          type: object
          properties:
            metadata: {type: object, properties: {name: {type: string, maxLength: 5}}}
            spec:
              type: object
              required: [mode]
              properties:
                mode: {type: string, default: fast}
                pools:
                  type: object
                  additionalProperties: {type: object, required: [size], properties: {size: {type: integer}}}
                port: {x-kubernetes-int-or-string: true, nullable: true, anyOf: [{type: integer}, {type: string}]}
                surge: {x-kubernetes-int-or-string: true, pattern: "%$"}
                colour: {type: string, nullable: true, enum: [red]}
                ratio: {type: number, minimum: 0, exclusiveMinimum: true, maximum: 1, exclusiveMaximum: false}
                every: {type: string, format: duration}
                tags: {type: array, items: {type: string}, x-kubernetes-list-type: set}
                anything: {x-kubernetes-preserve-unknown-fields: true}
                free:
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                  properties: {fixed: {type: object}}
                embedded: {type: object, x-kubernetes-embedded-resource: true, properties: {nullable: {type: string}}}
                from:
                  type: object
                  properties: {a: {type: string}, b: {type: string}, c: {type: string}}
                  oneOf: [{required: [a], properties: {a: {minLength: 1}}}, {required: [b]}]
`

func parse(t *testing.T, text string) *unstructured.Unstructured {
	t.Helper()
	var u unstructured.Unstructured
	if err := yaml.Unmarshal([]byte(text), &u.Object); err != nil {
		t.Fatal(err)
	}
	return &u
}

// compile also checks each schema against its draft's meta-schema.
func compile(t *testing.T, crd *unstructured.Unstructured) map[string]*jsonschema.Schema {
	t.Helper()
	files, err := Files([]*unstructured.Unstructured{crd})
	if err != nil || len(files) == 0 {
		t.Fatalf("%d files, %v", len(files), err)
	}
	schemas := map[string]*jsonschema.Schema{}
	for name, content := range files {
		document, err := jsonschema.UnmarshalJSON(bytes.NewReader(content))
		if err != nil {
			t.Fatal(err)
		}
		compiler := jsonschema.NewCompiler()
		if err := compiler.AddResource(name, document); err != nil {
			t.Fatal(err)
		}
		if schemas[name], err = compiler.Compile(name); err != nil {
			t.Fatal(err)
		}
	}
	return schemas
}

func wantValid(t *testing.T, schema *jsonschema.Schema, document string, valid bool) {
	t.Helper()
	if err := schema.Validate(parse(t, document).Object); (err == nil) != valid {
		t.Errorf("%s: want valid=%v, got %v", document, valid, err)
	}
}

func TestEachServedVersionGetsAFileAndTheCRDIsUnchanged(t *testing.T) {
	crd := parse(t, widgets)
	names := slices.Sorted(maps.Keys(compile(t, crd)))
	if !slices.Equal(names, []string{"example.com/widget_v1.json", "example.com/widget_v2.json"}) {
		t.Errorf("got %v", names)
	}
	if !reflect.DeepEqual(crd, parse(t, widgets)) {
		t.Error("the CRD changed")
	}
}

func TestSchemasAgreeWithTheServer(t *testing.T) {
	schema := compile(t, parse(t, widgets))["example.com/widget_v1.json"]
	for valid, specs := range map[bool][]string{
		true: {
			``, `pools: {a: {size: 1}}`, `port: 80`, `port: http`, `port: null`, `surge: 1`, `surge: 5%`,
			`colour: null`, `colour: red`, `ratio: 1`, `every: 5m`, `anything: [1]`, `free: {a: {b: 1}, fixed: {}}`,
			`embedded: {apiVersion: v1, kind: Pod, metadata: {name: a}, nullable: x}`, `from: {a: a, c: c}`,
		},
		false: {
			`typo: 1`, `pools: {a: 1}`, `pools: {a: {}}`, `pools: {a: {size: 1, typo: 1}}`, `port: 1.5`, `surge: true`, `surge: five`,
			`colour: green`, `ratio: 0`, `ratio: 2`, `tags: [a, a]`, `tags: [null]`, `free: {fixed: {a: 1}}`,
			`embedded: {kind: Pod}`, `from: {a: a, b: b}`,
		},
	} {
		for _, spec := range specs {
			wantValid(t, schema, `{apiVersion: example.com/v1, kind: Widget, spec: {`+spec+`}}`, valid)
		}
	}
}

func TestSchemasKnowTheirKindAndOrdinaryMetadata(t *testing.T) {
	schemas := compile(t, parse(t, widgets))
	for document, valid := range map[string]bool{
		`{apiVersion: example.com/v1, kind: Widget, metadata: {name: a, labels: {a: b}, finalizers: [x], creationTimestamp: null}}`: true,
		`{apiVersion: example.com/v1, kind: Widget, metadata: {name: too-long}}`:                                                    false,
		`{apiVersion: example.com/v1, kind: Widget, sepc: {}}`:                                                                      false,
		`{apiVersion: example.com/v1, kind: Gadget}`:                                                                                false,
		`{apiVersion: example.com/v2, kind: Widget}`:                                                                                false,
	} {
		wantValid(t, schemas["example.com/widget_v1.json"], document, valid)
	}
	wantValid(t, schemas["example.com/widget_v2.json"], `{apiVersion: example.com/v2, kind: Widget, anything: 1}`, true)
}

func TestABadCRDIsAnErrorAndNeverABadFileName(t *testing.T) {
	for _, c := range []struct{ old, new, want string }{
		{"group: example.com", "group: ../example.com", "spec.group"},
		{"group: example.com", "group: ''", "spec.group"},
		{"kind: Widget", `kind: a\b`, "spec.names.kind"},
		{"name: v2", "name: v2/..", "spec.versions"},
		{"name: v2", "name: v1", "defined twice"},
		{"served: false", "served: true", "spec.versions[0].schema.openAPIV3Schema is missing"},
		{"versions:", "version:", "spec.versions is empty"},
	} {
		_, err := Files([]*unstructured.Unstructured{parse(t, strings.Replace(widgets, c.old, c.new, 1))})
		if err == nil || !strings.Contains(err.Error(), "widgets.example.com: ") || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %q", c.new, err, c.want)
		}
	}
}

func TestStorageClustersMapOfObjectsIsNotFlattened(t *testing.T) {
	root := os.Getenv("KDEPLOY_CORPUS")
	if root == "" {
		t.Skip("KDEPLOY_CORPUS is not set")
	}
	content, err := os.ReadFile(filepath.Join(root, "ocs-operator", "storagecluster.crd.yaml"))
	if err != nil {
		t.Fatal(err)
	}
	schema := compile(t, parse(t, string(content)))["ocs.openshift.io/storagecluster_v1.json"]
	const start = `{apiVersion: ocs.openshift.io/v1, kind: StorageCluster, metadata: {name: ocs}, spec: {resources: {mds: `
	wantValid(t, schema, start+`{limits: {cpu: 3, memory: 8Gi}, claims: [{name: disk}]}}}}`, true)
	wantValid(t, schema, start+`{limits: "3"}}}}`, false)
}
