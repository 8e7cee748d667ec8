package render

import (
	"encoding/base64"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/kdeploy/kdeploy/config"
	"github.com/kdeploy/kdeploy/internal/object"
	"github.com/kdeploy/kdeploy/internal/sandbox"
	"github.com/kdeploy/kdeploy/internal/testing/testserver"
)

// dataOf prints an object's data, with a Secret's decoded.
func dataOf(t *testing.T, o *object.Object) string {
	data, _ := asStored(o)["data"].(map[string]any)
	for key, value := range data {
		if o.ID().IsSecret() {
			text, err := base64.StdEncoding.DecodeString(fmt.Sprint(value))
			ok(t, err)
			data[key] = string(text)
		}
	}
	return fmt.Sprint(data)
}

func TestSOPSWorksInsideAKustomization(t *testing.T) {
	key := useAgeKey(t)
	secret := func(annotations, data string) string {
		return testserver.Encrypt(t, key, "yaml", "^stringData$", "{apiVersion: v1, kind: Secret, metadata: {name: db, annotations: {"+annotations+"}}, stringData: {"+data+"}}")
	}
	env := withWorker(t, newEnv(t, tree{
		"db.yaml":   secret("", "password: hunter2"),
		"hash.yaml": secret("kustomize.config.k8s.io/needs-hash: 'true'", "password: hunter2"), "merge.yaml": secret("kustomize.config.k8s.io/behavior: merge", "password: hunter2"),
		"plain.yaml":            "{apiVersion: v1, kind: Secret, metadata: {name: db}, data: {user: cm9vdA==}}",
		"db.env":                strings.ReplaceAll(testserver.Encrypt(t, key, "dotenv", "", "# note\nPASSWORD=hunter2\n"), "\n", "\r\n"),
		"quoted.env":            testserver.Encrypt(t, key, "dotenv", "", "PASSWORD=\"hunter2\" # note\n"),
		"token":                 testserver.Encrypt(t, key, "binary", "", "hunter2"),
		"app.ini":               testserver.Encrypt(t, key, "ini", "", "[db]\npassword = hunter2\n"),
		"app.json":              testserver.Encrypt(t, key, "json", "", `{"data": "hunter2"}`),
		"values.yaml":           testserver.Encrypt(t, key, "yaml", "", "password: hunter2\n"),
		"ksops.yaml":            "apiVersion: viaduct.ai/v1\nkind: ksops\nmetadata:\n  name: g\n  annotations:\n    config.kubernetes.io/function: 'exec: {path: ksops}'\nfiles: [./hash.yaml]\n",
		"charts/web/Chart.yaml": chartFile("web", ""), "charts/web/templates/a.yaml": configMap("db", "password: {{ .Values.password }}"),
	}), 0)
	const plainName = ", options: {disableNameSuffixHash: true}}]"
	tests := map[string]string{
		"resources: [db.yaml]":                                                                                                            "db map[password:hunter2]",
		"resources: [plain.yaml]\npatches: [{path: db.yaml}]":                                                                             "db map[password:hunter2 user:root]",
		"secretGenerator: [{name: db, envs: [db.env]" + plainName:                                                                         "db map[PASSWORD:hunter2]",
		"secretGenerator: [{name: db, files: [token, b=token]" + plainName:                                                                "db map[b:hunter2 token:hunter2]",
		"secretGenerator: [{name: db, files: [values.yaml]" + plainName:                                                                   "db map[values.yaml:password: hunter2\n]",
		"secretGenerator: [{name: db, files: [app.ini]" + plainName:                                                                       "db map[app.ini:[db]\npassword = hunter2\n]",
		"secretGenerator: [{name: db, files: [app.json]" + plainName:                                                                      "db map[app.json:{\n\t\"data\": \"hunter2\"\n}\n]",
		"helmCharts: [{name: web, valuesFile: values.yaml}]":                                                                              "db map[password:hunter2]",
		"helmCharts: [{name: web, additionalValuesFiles: [values.yaml]}]":                                                                 "db map[password:hunter2]",
		"generators: [ksops.yaml]":                                                                                                        "db-HASH map[password:hunter2]",
		"resources: [plain.yaml]\ngenerators: ['{kind: ksops, files: [merge.yaml]}']":                                                     "db map[password:hunter2 user:root]",
		"generators: ['{kind: ksops, secretFrom: [{metadata: {name: db}, envs: [quoted.env], files: [a=token], binaryFiles: [token]}]}']": "db map[PASSWORD:hunter2 a:hunter2 token:hunter2]",
	}
	for kustomization, want := range tests {
		testserver.WriteFiles(t, env.Dir, tree{"kustomization.yaml": kustomization})
		out, err := kustomize(t.Context(), env, config.Source{Kustomize: "."})
		ok(t, err)
		name := out.Objects[0].GetName()
		if len(name) == len("db-0123456789") {
			name = "db-HASH"
		}
		equal(t, name+" "+dataOf(t, out.Objects[0]), want)
		equal(t, len(out.Objects[0].GetAnnotations()), 0)
		equal(t, slices.Contains(out.Secrets, "hunter2"), true)
	}
	equal(t, slices.ContainsFunc(filesIn(t, filepath.Dir(env.Dir)), func(path string) bool { return strings.Contains(path, "builds-v1") }), false)

	// A sandbox has the key at hand, and must not use it.
	for kustomization := range tests {
		testserver.WriteFiles(t, env.Dir, tree{"kustomization.yaml": kustomization})
		out, err := kustomize(sandbox.New(env.Dir).Enter(t.Context()), env, config.Source{Kustomize: "."})
		ok(t, err)
		data := dataOf(t, out.Objects[0])
		equal(t, fmt.Sprint(strings.Contains(data, "hunter2"), len(sandbox.StandInsIn(data)) > 0), "false true")
	}

	testserver.WriteFiles(t, env.Dir, tree{"kustomization.yaml": "configMapGenerator: [{name: db, files: [token]}]"})
	out, err := kustomize(t.Context(), env, config.Source{Kustomize: "."})
	ok(t, err)
	equal(t, strings.Contains(dataOf(t, out.Objects[0]), sopsPrefix), true)

	// Pinning needs no key.
	t.Setenv("SOPS_AGE_KEY", "")
	for kustomization := range tests {
		testserver.WriteFiles(t, env.Dir, tree{"kustomization.yaml": kustomization})
		ok(t, Fetch(t.Context(), env, config.Source{Kustomize: "."}))
	}
}

func TestAKustomizationsErrorsShowNothingDecrypted(t *testing.T) {
	key := useAgeKey(t)
	env := withWorker(t, newEnv(t, tree{
		"nameless.yaml": testserver.Encrypt(t, key, "yaml", "^stringData$", "{apiVersion: v1, kind: Secret, stringData: {password: hunter2, pin: x4711}}"),
		"db.yaml":       testserver.Encrypt(t, key, "yaml", "^stringData$", "{apiVersion: v1, kind: Secret, metadata: {name: db}, stringData: {password: hunter2, pin: x4711}}"),
		"bad.env":       testserver.Encrypt(t, key, "binary", "", "A=x4711\nA=hunter2\n"), "a.yaml": configMap("a"),
	}), 0)
	for _, kustomization := range []string{
		"resources: [nameless.yaml]", "resources: [a.yaml]\npatches: [{path: nameless.yaml}]", "resources: [a.yaml]\npatches: [{path: db.yaml}]",
		"resources: [a.yaml]\npatchesStrategicMerge: [nameless.yaml]", "transformers: [db.yaml]", "replacements: [{path: db.yaml}]",
		"secretGenerator: [{name: a, envs: [bad.env]}]", "generators: ['{kind: ksops, files: [nameless.yaml]}']",
	} {
		testserver.WriteFiles(t, env.Dir, tree{"kustomization.yaml": kustomization})
		_, err := kustomize(t.Context(), env, config.Source{Kustomize: "."})
		if err == nil || strings.Contains(err.Error(), "hunter2") || strings.Contains(err.Error(), "x4711") {
			t.Errorf("%s: got %v", kustomization, err)
		}
	}
	useAgeKey(t)
	testserver.WriteFiles(t, env.Dir, tree{"kustomization.yaml": "secretGenerator: [{name: a, envs: [bad.env]}]"})
	_, err := kustomize(t.Context(), env, config.Source{Kustomize: "."})
	fails(t, err, "bad.env: SOPS cannot decrypt it with any key")
}
