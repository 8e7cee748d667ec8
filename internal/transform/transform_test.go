package transform

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/kdeploy/kdeploy/config"
	"github.com/kdeploy/kdeploy/internal/object"
)

const web = `
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, namespace: shop, labels: {app: web}}
spec:
  replicas: 2
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers:
        - {name: app, image: "nginx:1.27"}
        - {name: proxy, image: "quay.io/acme/proxy:2"}
`

func parse[T any](t *testing.T, text string) T {
	t.Helper()
	var value T
	if err := yaml.Unmarshal([]byte(text), &value); err != nil {
		t.Fatal(err)
	}
	return value
}

func objects(t *testing.T, documents ...string) []*object.Object {
	t.Helper()
	var all []*object.Object
	for _, document := range documents {
		content := parse[map[string]any](t, document)
		all = append(all, &object.Object{Unstructured: &unstructured.Unstructured{Object: content}, Origin: "app.yaml:1"})
	}
	return all
}

// run applies transforms that are written as a YAML list of config.Transform.
func run(t *testing.T, transforms string, all []*object.Object) Result {
	t.Helper()
	result, err := Apply(parse[[]config.Transform](t, transforms), all, Env{All: all})
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func failure(t *testing.T, transforms string, all []*object.Object, want string) string {
	t.Helper()
	_, err := Apply(parse[[]config.Transform](t, transforms), all, Env{All: all})
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Fatalf("%s: got %v, want an error with %q", transforms, err, want)
	}
	return err.Error()
}

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

func marked(t *testing.T, marks []object.Mark, want ...string) {
	t.Helper()
	var got []string
	for _, m := range marks {
		got = append(got, m.Transform+" "+m.Path.String())
	}
	equal(t, got, want)
}

func TestMatchSelectsObjectsThatAgreeWithEveryField(t *testing.T) {
	for match, want := range map[string]string{
		`{}`:                            "web web-svc knative",
		`{kind: Service}`:               "web-svc knative",
		`{kind: deployment}`:            "web",
		`{kind: Service, group: core}`:  "web-svc",
		`{group: apps}`:                 "web",
		`{name: "web*"}`:                "web web-svc",
		`{name: web}`:                   "web",
		`{namespace: other}`:            "knative",
		`{labels: {app: web}}`:          "web",
		`{labels: {app: ""}}`:           "",
		`{kind: Service, name: "[!]*"}`: "",
	} {
		all := objects(t, web,
			`{apiVersion: v1, kind: Service, metadata: {name: web-svc, namespace: shop}}`,
			`{apiVersion: serving.knative.dev/v1, kind: Service, metadata: {name: knative, namespace: other}}`)
		result := run(t, `[{name: keep, match: `+match+`}]`, all)
		var kept []string
		for _, o := range result.Objects {
			if o.Keep {
				kept = append(kept, o.GetName())
			}
		}
		if got := strings.Join(kept, " "); got != want || result.Matched[0] != (want != "") {
			t.Errorf("%s: kept %q, matched %v; want %q", match, got, result.Matched, want)
		}
	}
}

func TestLaterTransformsSeeWhatEarlierOnesDid(t *testing.T) {
	all := objects(t, web, `{apiVersion: v1, kind: ConfigMap, metadata: {name: extra}}`)
	given := slices.Clone(all)
	result := run(t, `
- {name: labels, match: {name: web}, set: {drop: "yes"}}
- {name: exclude, match: {labels: {drop: "yes"}}}
- {name: ignore, match: {name: web}, paths: [spec.replicas]}`, all)
	equal(t, result.Matched, []bool{true, true, false})
	if !slices.Equal(result.Objects, given[1:]) || !slices.Equal(all, given) {
		t.Errorf("result %v, caller's list %v", result.Objects, all)
	}
}

func TestOnlyPatchExcludeAndIgnoreWarnWhenUnmatched(t *testing.T) {
	match := config.Match{Kind: "Deployment", Name: "web-*"}
	for _, name := range []string{"patch", "exclude", "ignore"} {
		equal(t, Unmatched(config.Transform{Name: name, Match: match}),
			`transform "`+name+`" (kind Deployment, name web-*) matches no object; correct its match, or remove it`)
	}
	for _, name := range []string{"autopilot", "hpa", "ca-bundle", "labels", "annotations", "images", "keep", "restart-on-config"} {
		equal(t, Unmatched(config.Transform{Name: name, Match: match}), "")
	}
}

func TestBadOptionsFailEvenWithNoObjects(t *testing.T) {
	for transform, want := range map[string]string{
		`{name: autopilt}`:                                     "unknown transform",
		`{name: keep, match: {name: "web["}}`:                  "not a valid glob",
		`{name: ignore}`:                                       "paths is empty",
		`{name: ignore, paths: ["spec..x"]}`:                   "column 5",
		`{name: ignore, paths: [metadata]}`:                    "identifies the object",
		`{name: labels}`:                                       "set is empty",
		`{name: images}`:                                       "rewrite is empty",
		`{name: images, rewrite: {docker.io: "https://m.io"}}`: "no scheme",
		`{name: images, rewrite: {docker.io: ""}}`:             "not the start of an image",
		`{name: patch}`:                                        "exactly one of",
		`{name: patch, merge: {a: 1}, json: [{op: remove}]}`:   "exactly one of",
		`{name: patch, json: [{op: delete, path: /a}]}`:        "json[0] needs",
		`{name: patch, json: [{op: add, path: /a}]}`:           "json[0] needs",
	} {
		failure(t, "["+transform+"]", nil, want)
	}
}

func TestLabelsAndAnnotationsTouchOnlyTheObjectsOwnMetadata(t *testing.T) {
	all := objects(t, web)
	metadata := lookup[map[string]any](all[0].Object, "metadata")
	metadata["labels"] = lookup[any](all[0].Object, "spec", "selector", "matchLabels")
	metadata["annotations"] = nil
	run(t, `[{name: labels, set: {app: web, team: shop}}, {name: annotations, set: {example.com/owner: shop}}]`, all)
	equal(t, all[0].GetLabels(), map[string]string{"app": "web", "team": "shop"})
	equal(t, all[0].GetAnnotations(), map[string]string{"example.com/owner": "shop"})
	equal(t, all[0].Object["spec"], objects(t, web)[0].Object["spec"])
	marked(t, all[0].Edited, "labels metadata.labels.team", `annotations metadata.annotations["example.com/owner"]`)
}

func TestLabelsLoseNothingThatValidationShouldSee(t *testing.T) {
	all := objects(t, `{apiVersion: v1, kind: ConfigMap, metadata: {name: a, labels: {version: 2}, annotations: [x]}}`)
	run(t, `[{name: labels, set: {team: shop}}]`, all)
	equal(t, lookup[map[string]any](all[0].Object, "metadata", "labels"), map[string]any{"version": int64(2), "team": "shop"})
	failure(t, `[{name: annotations, set: {a: b}}]`, all, "metadata.annotations is not a map")
}
