package transform

import (
	"strings"
	"testing"
)

func TestMergePairsABuiltInKindsContainersByName(t *testing.T) {
	all := objects(t, web, web)
	run(t, `[{name: patch, merge: {spec: {replicas: 2, template: {spec: {containers: [{name: proxy, image: "proxy:3"}]}}}}}]`, all)
	for _, o := range all {
		equal(t, o.Object, objects(t, strings.Replace(web, "quay.io/acme/proxy:2", "proxy:3", 1))[0].Object)
		marked(t, o.Edited, "patch spec.template.spec.containers[name=proxy].image")
	}
}

func TestMergeReplacesACustomResourcesListsAndNullRemoves(t *testing.T) {
	all := objects(t, `{apiVersion: example.com/v1, kind: Widget, metadata: {name: a}, spec: {parts: [{name: a}], old: 1, big: 9007199254740993}}`)
	run(t, `[{name: patch, merge: {spec: {parts: [{name: b}], old: null}}}]`, all)
	equal(t, all[0].Object["spec"], parse[any](t, `{parts: [{name: b}], big: 9007199254740993}`))
}

func TestJSONOperationsRunInOrder(t *testing.T) {
	all := objects(t, web)
	run(t, `[{name: patch, json: [
  {op: add, path: /metadata/labels/example.com~1tier, value: front},
  {op: test, path: /metadata/labels/example.com~1tier, value: front},
  {op: remove, path: /spec/replicas}]}]`, all)
	equal(t, all[0].GetLabels(), map[string]string{"app": "web", "example.com/tier": "front"})
	marked(t, all[0].Edited, `patch metadata.labels["example.com/tier"]`, "patch spec.replicas")
}

func TestAPatchThatDoesNotFitFailsAndChangesNothing(t *testing.T) {
	for options, want := range map[string]string{
		`json: [{op: remove, path: /spec/replicas}, {op: replace, path: /spec/x/y, value: 1}]`: `app.yaml:1: Deployment/shop/web: transform "patch": json[1] (replace /spec/x/y)`,
		`json: [{op: remove, path: /spec/template/spec/containers/7}]`:                         "json[0]",
		`json: [{op: remove, path: /kind}]`:                                                    "use exclude",
		`merge: {$patch: delete}`:                                                              "use exclude",
		`merge: {metadata: {namespace: null}}`:                                                 "namespace",
		`merge: {spec: {template: {spec: {containers: [{image: x}]}}}}`:                        "merge key: name",
		`merge: {spec: {template: {spec: {containers: [null]}}}}`:                              "does not fit",
	} {
		all := objects(t, web)
		failure(t, `[{name: patch, `+options+`}]`, all, want)
		equal(t, all[0].Object, objects(t, web)[0].Object)
	}
}

func TestPatchErrorsDoNotQuoteASecret(t *testing.T) {
	for _, options := range []string{
		`json: [{op: test, path: /stringData/password, value: other}]`,
		`json: [{op: add, path: /stringData/password/x, value: hunter2}]`,
		`json: [{op: ad, path: /stringData/password, value: hunter2}]`,
		`merge: {stringData: {$patch: wrong, password: hunter2}}`,
	} {
		all := objects(t, `{apiVersion: v1, kind: Secret, metadata: {name: a}, stringData: {password: hunter2}}`)
		if message := failure(t, `[{name: patch, `+options+`}]`, all, "patch"); strings.Contains(message, "hunter2") {
			t.Error(message)
		}
	}
}
