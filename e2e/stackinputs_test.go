package e2e

import (
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utiljson "k8s.io/apimachinery/pkg/util/json"
)

// unusualObjects are valid, but Pulumi's components, Kustomize or Helm would drop or change them at a second reading.
var unusualObjects = `---
{apiVersion: v1, kind: ConfigMap, metadata: {name: depends, annotations: {config.kubernetes.io/depends-on: /namespaces/other/Secret/missing}}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: local}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: hook, annotations: {helm.sh/hook-weight: '1', pulumi.com/skipAwait: 'true', pulumi.com/patchForce: 'true'}}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: control}, data: {text: "a\u0001\u001b[0m\u007f\u0085\u00a0\ufeff\U0001F600"}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: separator}, data: {text: "a\u2028 b\u2029\r\n---\n\t c \u0000"}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: scalars, annotations: {a: 'yes', b: '1e3', c: ''}}, data: {a: 'yes', b: '1e3', c: '2024-01-01', d: '0o17', e: 'null', f: '~', g: '1_000', 'on': '=', '1': '12:30'}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: braces}, data: {text: '{{ .Values.missing }} $(NAME) <no value>'}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: empty, annotations: {}}, data: {}}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: 'system::leader-locking'}, rules: []}
` +
	customResource("Widget", "items", "items: {first: 1}") + // the API server itself fails on a list there
	customResource("AllowList", "list", "spec: {hosts: [a]}") +
	customResource("WidgetPatch", "patch", "spec: {size: 1}") +
	customResource("Widget", "merge", "spec: {b: 2}") +
	customResource("Widget", "empties", `spec: {map: {}, list: [], text: '', nested: [{}, []], zero: 0, disabled: false}`) +
	customResource("Widget", "underscores", `spec: {__internal: 1}, __top: 2`) +
	customResource("Widget", "numbers", "spec: {exact: 9007199254740992, million: 1000000, small: 0.000000001}") +
	customResource("Widget", "large", "spec: {id: 9007199254740993}") +
	customResource("Widget", "signature", "spec: {'"+signatureKey+"': 1b47061264138c4ac30d75fd1eb44270, value: x}") +
	customResource("Widget", "unknown", "spec: {value: 04da6b54-80e4-46f7-96ec-b56ff0331ba9}")

// unusualTransforms add what a kustomization's own build would not let through.
const unusualTransforms = `transforms:
  - annotations: {match: {name: local}, set: {config.kubernetes.io/local-config: 'true'}}
  - patch: {match: {name: merge}, json: [{op: add, path: '/spec/<<', value: {a: 1}}]}`

func TestUnusualObjectsAreDeployedAndExportedAsTheyAre(t *testing.T) {
	t.Parallel()
	for kind, source := range map[string]string{"files": "files: overlay/a.yaml", "kustomize": "kustomize: overlay", "chart": "chart: ./chart"} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			p := newProject(t, map[string]string{
				"crds/kustomization.yaml":    "resources: [a.yaml]",
				"crds/a.yaml":                crdOf("Widget", "Namespaced") + crdOf("AllowList", "Namespaced") + crdOf("WidgetPatch", "Namespaced"),
				"overlay/kustomization.yaml": "resources: [a.yaml]", "overlay/a.yaml": unusualObjects,
				"chart/Chart.yaml": chartYAML, "chart/a.yaml": unusualObjects, "chart/templates/a.yaml": `{{ .Files.Get "a.yaml" }}`,
			})
			p.sources(unusualTransforms, "{name: crds, kustomize: crds}", "{name: app, "+source+"}")
			p.upWithoutRebuild()
			p.start("preview", "--detailed-exitcode").exits(0)
			equal(t, "the control characters", p.kubectl("get", "configmap/control", "-o", "jsonpath={.data.text}"), "a\x01\x1b[0m\x7f\u0085\u00a0\ufeff\U0001F600")
			equal(t, "the large integer", p.kubectl("get", "widgets."+p.id+".example.com/large", "-o", "jsonpath={.spec.id}"), "9007199254740993")

			rendered, cli := p.rendered(), p.embeddedCLI()
			equal(t, "the objects in a stack of only CRDs", len(cli.members("src-crds")), 0)
			for _, r := range cli.members("src-app") {
				// What Pulumi cannot hold as data, it holds as JSON text.
				if text, isText, _ := unstructured.NestedString(r.Inputs, "spec"); isText {
					var spec any
					must(t, utiljson.Unmarshal([]byte(text), &spec))
					r.Inputs["spec"] = spec
				}
				if got, want := p.asJSON(r.Inputs), p.asJSON(rendered[r.name()]); got != want {
					t.Errorf("the stack holds\n%s, want\n%s", got, want)
				}
				delete(rendered, r.name())
			}
			for name := range rendered {
				if !strings.HasPrefix(name, "CustomResourceDefinition/") && !strings.HasPrefix(name, "Namespace/") {
					t.Errorf("%s is not in the stack", name)
				}
			}

			// The engine must also be able to start from such a checkpoint.
			p.sources(unusualTransforms, "{name: crds, kustomize: crds}", "{name: app, "+source+", transforms: [{labels: {set: {round: two}}}]}")
			p.upWithoutRebuild()
		})
	}
}
