package live

import (
	"reflect"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/kdeploy/kdeploy/config"
	"github.com/kdeploy/kdeploy/internal/kube"
	"github.com/kdeploy/kdeploy/internal/object/fieldpath"
	"github.com/kdeploy/kdeploy/internal/output"
)

func TestWhichFieldsAreOutputsAndWhichAreSecret(t *testing.T) {
	const content = `{apiVersion: v1, metadata: {name: db, annotations: {note: copy}}, data: {a: aHVudGVyMg==, empty: ""},
		spec: {ready: false, port: 0, env: [{name: USER, value: admin}, {name: PASS, value: hunter2}]}}`
	secret := func(value any) any { return output.Secret{Value: value} }
	for _, tc := range []struct {
		name, kind, path, secretPath string
		want                         any
	}{
		{"a field", "ConfigMap", "data.a", "", "aHVudGVyMg=="},
		{"false is a value", "Pod", "spec.ready", "", false},
		{"zero is a value", "Pod", "spec.port", "", int64(0)},
		{"an empty text is none", "ConfigMap", "data.empty", "", nil},
		{"a missing field is none", "Secret", "data.b", "", nil},
		{"a Secret's data is decoded", "Secret", "data.a", "", secret("hunter2")},
		{"a Secret's name is public", "Secret", "metadata.name", "", "db"},
		{"a Secret's annotation is secret", "Secret", `metadata["annotations"].note`, "", secret("copy")},
		{"so is the map around it", "Secret", "metadata", "", secret(map[string]any{"name": "db", "annotations": map[string]any{"note": "copy"}})},
		{"a field that had a secret", "Pod", "spec.env[name=PASS].value", "spec.env[name=PASS].value", secret("hunter2")},
		{"the same field by its index", "Pod", "spec.env[1].value", "spec.env[name=PASS].value", secret("hunter2")},
		{"the item around it", "Pod", "spec.env[1]", "spec.env[*].value", secret(map[string]any{"name": "PASS", "value": "hunter2"})},
		{"not the field next to it", "Pod", "spec.env[name=USER].value", "spec.env[name=PASS].value", "admin"},
		{"any field if a recorded path is damaged", "Pod", "metadata.name", "[", secret("db")},
	} {
		t.Run(tc.name, func(t *testing.T) {
			u := &unstructured.Unstructured{}
			if err := yaml.Unmarshal([]byte(content), &u.Object); err != nil {
				t.Fatal(err)
			}
			u.SetKind(tc.kind)
			var secretPaths []string
			if tc.secretPath != "" {
				secretPaths = []string{tc.secretPath}
			}
			if got := valueAt(u, fieldpath.MustParse(tc.path), secretPaths); !reflect.DeepEqual(got, tc.want) {
				t.Errorf("got %#v, want %#v", got, tc.want)
			}
		})
	}
}

func TestWhichKindAnOutputMeans(t *testing.T) {
	kinds := map[schema.GroupKind]kube.Kind{}
	for _, kind := range []string{"Service", "Service.serving.knative.dev", "Ingress.a.example.com", "Ingress.networking.k8s.io", "Widget.a.example.com", "Cluster.a.example.com", "Cluster.b.example.com"} {
		kinds[schema.ParseGroupKind(kind)] = kube.Kind{}
	}
	for _, tc := range []struct{ name, apiVersion, kind, want string }{
		{"a core kind before a custom one", "", "Service", "Service"},
		{"any built-in kind before a custom one", "", "Ingress", "Ingress.networking.k8s.io"},
		{"the only custom kind", "", "Widget", "Widget.a.example.com"},
		{"that of the apiVersion", "serving.knative.dev/v1", "Service", "Service.serving.knative.dev"},
		{"none of two custom kinds", "", "Cluster", "Cluster is a kind of a.example.com and b.example.com; give the output an apiVersion"},
		{"one that is not served yet", "", "Gadget", "unknown"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			kind, err := findKind(kinds, config.Output{APIVersion: tc.apiVersion, Kind: tc.kind})
			got := kind.GroupKind().String()
			if kube.IsUnknownKind(err) {
				got = "unknown"
			} else if err != nil {
				got = err.Error()
			}
			if got != tc.want {
				t.Errorf("got %q, want %q", got, tc.want)
			}
		})
	}
}
