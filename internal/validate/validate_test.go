package validate

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/randfill"

	"github.com/kdeploy/kdeploy/internal/object"
)

func parse(t testing.TB, documents ...string) []*object.Object {
	t.Helper()
	var objects []*object.Object
	for _, text := range documents {
		for decoder := yaml.NewYAMLToJSONDecoder(strings.NewReader(text)); ; {
			var u unstructured.Unstructured
			if err := decoder.Decode(&u); errors.Is(err, io.EOF) {
				break
			} else if err != nil {
				t.Fatal(err)
			}
			if u.Object != nil {
				objects = append(objects, &object.Object{Unstructured: &u, Source: "app", Origin: "app.yaml:1"})
			}
		}
	}
	return objects
}

// expectProblems wants one problem for each text, in order.
func expectProblems(t *testing.T, objects []*object.Object, want ...string) []Problem {
	t.Helper()
	problems := Objects(t.Context(), objects)
	if len(problems) != len(want) {
		t.Errorf("got %d problems, want %q:\n%v", len(problems), want, problems)
		return problems
	}
	for i, problem := range problems {
		if !strings.Contains(problem.Err.Error(), want[i]) || problem.Source != "app" {
			t.Errorf("got %v, want %q", problem, want[i])
		}
	}
	return problems
}

const deployment = `
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, namespace: shop, creationTimestamp: null, annotations: null, labels: {app.kubernetes.io/name: web, empty: ""}}
spec:
  replicas: 2.0
  strategy: {rollingUpdate: {maxSurge: 25%, maxUnavailable: 1}}
  template:
    metadata: {creationTimestamp: null, annotations: {Example.com/Key: any text}}
    spec:
      unknownButNull:
      volumes: [{name: a, configMap: {name: a, defaultMode: 0644}}]
      containers:
        - {name: app, env: [], resources: {limits: {cpu: 0.5, memory: 2048Mi, nvidia.com/gpu: 1}}}
status: {anything: 1}
`

func TestWhatTheServerAcceptsIsNoProblem(t *testing.T) {
	expectProblems(t, parse(t, deployment,
		`{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: "system:Reader"}, rules: []}`,
		`{apiVersion: v1, kind: Secret, metadata: {name: a}, data: {a: "YWJj\nZGVm\n", b: ""}, status: {}}`,
		`{apiVersion: example.com/v1, kind: Unknown, metadata: {name: a}, spec: {anything: 1}}`))
}

func TestEveryFaultOfABuiltInKindIsReportedWithItsPath(t *testing.T) {
	expectProblems(t, parse(t, `
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, namespace: shop}
spec:
  Replicas: 1
  minReadySeconds: 3000000000
  paused: "no"
  replicas: "2"
  revisionHistoryLimit: 1.5
  strategy: {rollingUpdate: {maxSurge: true}}
  template:
    metadata: {labels: {version: 1.2}}
    spec:
      containers:
        - {name: app, args: run, env: [{name: DEBUG, value: true}], resources: {limits: {memory: 2GB}}}`),
		"app.yaml:1: Deployment/shop/web: spec.Replicas: unknown field: a typo, or newer than the Kubernetes 1.37 API",
		"spec.minReadySeconds: must be a whole number that fits in 32 bits",
		"spec.paused: must be a boolean, not a string",
		"spec.replicas: must be a whole number, not a string",
		"spec.revisionHistoryLimit: must be a whole number",
		"spec.strategy.rollingUpdate.maxSurge: must be a whole number or a string",
		"spec.template.metadata.labels.version: must be a string, not a number; put it in quotes",
		"containers[name=app].args: must be a list, not a string",
		"containers[name=app].env[name=DEBUG].value: must be a string, not a boolean; put it in quotes",
		"containers[name=app].resources.limits.memory: must be a quantity")
}

func TestMetadataIsCheckedOnEveryKind(t *testing.T) {
	for _, kind := range []string{"v1, kind: ConfigMap", "example.com/v1, kind: Unknown"} {
		expectProblems(t, parse(t, fmt.Sprintf(`{apiVersion: %s, metadata: {name: a/b, namespace: Shop, lables: {},
  labels: {"bad key": a, chart: a+b}, annotations: {a/b/c: x, big: %s}}}`, kind, strings.Repeat("x", 256<<10))),
			"metadata.annotations: hold", `metadata.annotations.a/b/c: the key must be`,
			"metadata.labels.chart: the value must be", `metadata.labels["bad key"]: the key must be`,
			"metadata.lables: unknown field", "metadata.name: may not contain '/'", "metadata.namespace: must be")
	}
}

func TestASecretsValuesAreNeverQuoted(t *testing.T) {
	problems := expectProblems(t, parse(t, `{apiVersion: v1, kind: Secret, metadata: {name: a},
  data: {a: "271828!", b: 271828}, stringData: {c: 271828, d: {e: "271828"}}, stringdata: {f: "271828"}}`),
		"data.a: must be base64", "data.b: must be a string", "stringData.c: must be a string", "stringData.d: must be a string", "stringdata: unknown field")
	if text := fmt.Sprint(problems); strings.Contains(text, "271828") {
		t.Error(text)
	}
}

func TestEveryFieldOfEveryBuiltInKindIsKnown(t *testing.T) {
	filler := randfill.NewWithSeed(1).NilChance(0).NumElements(1, 1).MaxDepth(30).Funcs(
		func(text *string, _ randfill.Continue) { *text = "a" },
		func(*runtime.RawExtension, randfill.Continue) {},
	).SkipFieldsWithPattern(regexp.MustCompile("^FieldsV1$"))
	checked := 0
	builtIn := runtime.NewScheme() // the shared one may hold CRDs, whose schemas nest without end
	if err := scheme.AddToScheme(builtIn); err != nil {
		t.Fatal(err)
	}
	for kind, goType := range builtIn.AllKnownTypes() {
		if _, isObject := goType.FieldByName("ObjectMeta"); !isObject {
			continue
		}
		typed := reflect.New(goType).Interface()
		filler.Fill(typed)
		var u unstructured.Unstructured
		if err := convert(typed, &u.Object); err != nil {
			t.Fatalf("%s: %v", kind, err)
		}
		u.SetGroupVersionKind(kind)
		expectProblems(t, []*object.Object{{Unstructured: &u}})
		checked++
	}
	if checked == 0 {
		t.Error("the scheme has no kinds")
	}
}

func TestMessagesNameTheLinkedAPIVersion(t *testing.T) {
	module, err := os.ReadFile("../../go.mod")
	if err != nil {
		t.Fatal(err)
	}
	if !strings.Contains(string(module), "\tk8s.io/api v0"+strings.TrimPrefix(knownAPI, "1")+".") {
		t.Errorf("knownAPI is %s, and go.mod has another k8s.io/api", knownAPI)
	}
}

func TestACancelledRunDoesNotPassForValid(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if problems := Objects(ctx, parse(t, deployment)); len(problems) != 1 || !errors.Is(problems[0].Err, context.Canceled) {
		t.Errorf("got %v", problems)
	}
}

func BenchmarkTwoThousandDeployments(b *testing.B) {
	objects := parse(b, strings.Repeat(deployment+"---\n", 2000))
	for b.Loop() {
		if problems := Objects(b.Context(), objects); len(problems) > 0 {
			b.Fatal(problems)
		}
	}
}

func TestOnlyAListIsRefusedAsACustomResourcesItems(t *testing.T) {
	widget := func(items any) []*object.Object {
		objects := parse(t, "apiVersion: example.com/v1\nkind: Widget\nmetadata: {name: a}")
		objects[0].Object["items"] = items
		return objects
	}
	expectProblems(t, widget([]any{}), "Widget/a: items: the API server takes a resource with this field for a list")
	expectProblems(t, widget(map[string]any{"first": "a"}))
}
