package render

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/kustomize/api/resource"

	"github.com/kdeploy/kdeploy/config"
)

const widgetCRD = `apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: widgets.example.com
spec:
  versions:
  - name: v1
    schema:
      openAPIV3Schema:
        description: |+
          A widget.

        properties:
          on: {type: string, default: yes}
          containers: {default: [{name: app, image: app}]}
        type: object
    served: true
`

func TestHidingSchemasFromKustomizeChangesNoResult(t *testing.T) {
	const resources = "resources: [crd.yaml]\n"
	patch := func(operation string) string {
		return resources + "patches: [{target: {kind: CustomResourceDefinition}, patch: '[" + operation + "]'}]\n"
	}
	edited := func(old, replacement string) string { return strings.Replace(widgetCRD, old, replacement, 1) }
	for name, test := range map[string]struct {
		kustomization, crd string
		hides              bool
	}{
		"labels and images":      {resources + "labels: [{pairs: {a: b}}]\nimages: [{name: app, newTag: v2}]\n", widgetCRD, true},
		"a patch beside it":      {patch(`{"op": "add", "path": "/spec/scope", "value": "Cluster"}`), widgetCRD, true},
		"a patch into it":        {patch(`{"op": "add", "path": "/spec/versions/0/schema/openAPIV3Schema/title", "value": "t"}`), widgetCRD, false},
		"a copied version":       {patch(`{"op": "copy", "from": "/spec/versions/0", "path": "/spec/versions/-"}`), widgetCRD, false},
		"a removed version":      {patch(`{"op": "remove", "path": "/spec/versions/0"}`), widgetCRD, false},
		"a generator's file":     {"configMapGenerator: [{name: crd, files: [crd.yaml]}]\n", widgetCRD, false},
		"another kind":           {resources + "images: [{name: app, newTag: v2}]\n", edited("CustomResourceDefinition", "Composite"), false},
		"text in a ConfigMap":    {resources, configMap("a", "text: |\n    openAPIV3Schema:\n      type: object"), false},
		"an anchor":              {resources, edited("type: object", "type: &t object\n        title: *t"), false},
		"an alias from outside":  {resources, strings.Replace(edited("type: object", "title: *n"), "name: v1", "name: &n v1", 1), false},
		"an unindented comment":  {resources, edited("        type: object", "# note\n        type: object"), false},
		"a schema on a line":     {resources, strings.Split(widgetCRD, "openAPIV3Schema:")[0] + "openAPIV3Schema: {type: object}\n", false},
		"the placeholder's text": {resources, edited("name: v1", "name: "+placeholderPrefix+"0"), false},
	} {
		t.Run(name, func(t *testing.T) {
			env := newEnv(t, tree{"kustomization.yaml": test.kustomization, "crd.yaml": test.crd})
			files := newKustomizeTree(env, config.Source{})
			root, err := files.root(t.Context(), ".")
			ok(t, err)
			values := func(resources []*resource.Resource, err error) (all []map[string]any) {
				ok(t, err)
				for _, res := range resources {
					fields, err := res.Map()
					ok(t, err)
					all = append(all, fields)
				}
				return all
			}
			j := &kustomizeJob{Dir: root.dir, Files: files.files}
			want := values(j.buildWith(func(data []byte) []byte { return data }))
			if diff := cmp.Diff(want, values(j.build())); diff != "" || len(want) != 1 {
				t.Errorf("%d objects, and against a plain build:\n%s", len(want), diff)
			}
			hidden := &hiddenSchemas{}
			built, _ := j.buildWith(hidden.hide)
			if hides := hidden.restore(built) && len(hidden.schemas) > 0; hides != test.hides {
				t.Errorf("the schema stayed hidden: %t, want %t", hides, test.hides)
			}
		})
	}
}
