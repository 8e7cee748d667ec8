package render

import (
	"archive/tar"
	"bytes"
	"cmp"
	"compress/gzip"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kdeploy/kdeploy/config"
	"github.com/kdeploy/kdeploy/internal/source/fetch"
	"github.com/kdeploy/kdeploy/internal/testing/testserver"
)

func chartYAML(name, version string) string {
	return fmt.Sprintf("apiVersion: v2\nname: %s\nversion: %s\n", name, version)
}

// webChart puts files into a chart in the folder web.
func webChart(files tree) tree {
	all := tree{"web/Chart.yaml": chartYAML("web", "1.0.0")}
	for name, content := range files {
		all[path.Join("web", name)] = content
	}
	return all
}

func tryWeb(t *testing.T, env Env, src config.Source, previous *Rendering) (*Output, error) {
	src.Name, src.Chart, src.Namespace = "site", cmp.Or(src.Chart, "web"), cmp.Or(src.Namespace, "prod")
	loaded, err := LoadChart(t.Context(), env, src)
	if err != nil {
		return nil, err
	}
	return loaded.Render(t.Context(), env, previous, previous != nil)
}

func renderWeb(t *testing.T, env Env, src config.Source, previous *Rendering) *Output {
	t.Helper()
	out, err := tryWeb(t, env, src, previous)
	ok(t, err)
	return out
}

func TestValuesMergeAsUnderHelm(t *testing.T) {
	env := newEnv(t, webChart(tree{
		"values.yaml":         "gone: {a: 1}\nmap: {kept: 1, gone: 2, file: 0, inline: 0}\ntable: {a: 1}\n",
		"../one.yaml":         "map: {file: one, inline: one, gone: null}\nid: 9007199254740993\nsize: 1000000\n",
		"../two.yaml":         "map:\n  file: ${{ vars.name }}\n",
		"../empty.yaml":       "# nothing\n",
		"templates/NOTES.txt": "{{ .Release.Name }} in {{ .Release.Namespace }}\n",
		"templates/a.yaml":    configMap("a", "json: {{ toJson .Values | quote }}", `text: "{{ .Values.size }} {{ kindOf .Values.small }}"`),
	}))
	wantSilence(t)
	inline := map[string]any{"gone": nil, "map": map[string]any{"inline": true}, "Dotted.Key": uint64(7), "small": 2, "table": "text"}
	out := renderWeb(t, env, config.Source{Release: "blue", Substitute: true, ValuesFiles: []string{"one.yaml", "empty.yaml", "two.yaml"}, Values: inline}, nil)
	equal(t, at(out.Objects[0], "data", "json"), `{"Dotted.Key":7,"id":9007199254740993,"map":{"file":"expanded","inline":true,"kept":1},"size":1000000,"small":2,"table":"text"}`)
	equal(t, at(out.Objects[0], "data", "text"), "1000000 float64")
	equal(t, out.Notes, "blue in prod")
	equal(t, out.Objects[0].GetNamespace(), "")
	equal(t, out.Objects[0].Source+" "+out.Objects[0].Origin, "site web/templates/a.yaml")
	equal[any](t, inline["small"], 2)
}

func TestHooksComeInHelmsOrder(t *testing.T) {
	hook := func(kind, name, annotations string) string {
		return fmt.Sprintf("---\napiVersion: v1\nkind: %s\nmetadata:\n  name: %s\n  annotations: {%s}\n", kind, name, annotations)
	}
	env := newEnv(t, webChart(tree{"templates/a.yaml": configMap("a") +
		hook("Pod", "b", "helm.sh/hook: 'pre-install, Post-Upgrade', helm.sh/hook-delete-policy: 'hook-succeeded,hook-failed'") +
		hook("ServiceAccount", "b", "helm.sh/hook: pre-install") +
		hook("Pod", "z", "helm.sh/hook: 'pre-delete,test', helm.sh/hook-weight: '-5'") +
		hook("Pod", "", "helm.sh/hook: test") + hook("Pod", "old", "helm.sh/hook: crd-install"),
	}))
	out := renderWeb(t, env, config.Source{}, nil)
	equal(t, names(out.Objects), "a")
	var got strings.Builder
	for _, h := range out.Hooks {
		fmt.Fprintln(&got, h.Object.ID(), h.Weight, h.Events, h.DeletePolicies)
	}
	equal(t, got.String(), `Pod/z -5 [pre-delete] [before-hook-creation]
ServiceAccount/b 0 [pre-install] [before-hook-creation]
Pod/b 0 [pre-install post-upgrade] [hook-succeeded hook-failed]
`)
	out = renderWeb(t, env, config.Source{Hooks: new(false)}, out.Rendering)
	equal(t, fmt.Sprint(names(out.Objects), len(out.Hooks)), "a0")
}

func TestChartMistakesNameTheCause(t *testing.T) {
	for want, files := range map[string]tree{
		"at '/replicas': got string, want integer": {"values.yaml": "replicas: two", "values.schema.json": `{"properties": {"replicas": {"type": "integer"}}}`},
		"requires kubeVersion >=9.0.0":             {"Chart.yaml": chartYAML("web", "1.0.0") + "kubeVersion: '>=9.0.0'"},
		"Helm 4 installs only v1 and v2":           {"Chart.yaml": "{apiVersion: v3, name: web, version: 1.0.0}"},
		"is a library":                             {"Chart.yaml": chartYAML("web", "1.0.0") + "type: library"},
		"dependency db: it is not in charts/":      {"Chart.yaml": chartYAML("web", "1.0.0") + "dependencies: [{name: db, version: 1.0.0}]"},
		"do they form a cycle":                     {"Chart.yaml": chartYAML("web", "1.0.0") + "dependencies: [{name: web, version: 1.0.0, repository: 'file://.'}]"},
		"web/templates/a.yaml:1:3): set a host":    {"templates/a.yaml": `{{ required "set a host" .Values.host }}`},
		"web/templates/a.yaml (as rendered):2":     {"templates/a.yaml": "a:\n\tb: 1"},
		"chart web: no objects":                    {"templates/a.yaml": "# off"},
	} {
		_, err := tryWeb(t, newEnv(t, webChart(files)), config.Source{}, nil)
		fails(t, err, want)
	}
	env := newEnv(t, webChart(tree{"../list.yaml": "- a"}))
	for want, src := range map[string]config.Source{
		"needs `repo`": {Chart: "redis"}, "has no Chart.yaml": {Chart: "."}, "not a usable chart archive": {Chart: "list.yaml"},
		"must be a map": {ValuesFiles: []string{"list.yaml"}}, "gone.yaml: no such file": {ValuesFiles: []string{"gone.yaml"}}, "set `release`": {Release: "Web"},
	} {
		_, err := tryWeb(t, env, src, nil)
		fails(t, err, want)
	}
}

func TestMissingDependenciesAreFetchedIntoMemory(t *testing.T) {
	subchart := func(name, version string) tree {
		return tree{
			"Chart.yaml": chartYAML(name, version), "templates/a.yaml": configMap("{{ .Chart.Name }}-{{ .Chart.Version }}"),
			"crds/crd.yaml": "{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: " + name + "s}}",
		}
	}
	repo, registry := testserver.NewChartRepo(t, testserver.Login{}), testserver.NewRegistry(t, testserver.Login{})
	for _, version := range []string{"1.0.0", "1.1.0"} {
		repo.PushChart(t, testserver.WriteFiles(t, t.TempDir(), subchart("db", version)))
	}
	registry.PushChart(t, testserver.WriteFiles(t, t.TempDir(), subchart("cache", "2.0.0")))
	env := newEnv(t, webChart(tree{
		"Chart.lock": "dependencies: [{name: db, version: 1.0.0}]",
		"Chart.yaml": chartYAML("web", "1.0.0") + fmt.Sprintf(`dependencies:
- {name: cache, version: 2.x, repository: "oci://%s/charts", alias: store}
- {name: db, version: 1.x, repository: %q}
- {name: extra, version: 1.0.0, repository: "file://../extra", condition: extra.enabled}
`, registry.Host, repo.URL),
	}))
	testserver.WriteFiles(t, filepath.Join(env.Dir, "extra"), subchart("extra", "1.0.0"))
	src := config.Source{Name: "site", Chart: "web", Auth: config.Auth{PlainHTTP: true}, Values: map[string]any{"extra": map[string]any{"enabled": false}}}
	loaded, err := LoadChart(t.Context(), env, src)
	ok(t, err)
	loaded.CRDs()[0].SetName("edited by the caller")
	equal(t, names(loaded.CRDs()), "dbs caches")
	for range 2 {
		out, err := loaded.Render(t.Context(), env, nil, false)
		ok(t, err)
		equal(t, names(out.Objects), "dbs caches db-1.0.0 store-2.0.0")
	}
	if _, err := os.Stat(filepath.Join(env.Dir, "web", "charts")); err == nil {
		t.Error("the chart's folder was written to")
	}
	out := renderWeb(t, env, config.Source{Chart: "db", Repo: repo.URL}, nil)
	equal(t, names(out.Objects), "dbs db-1.1.0")
	repo.Close()
	registry.Close()
	src.Values = nil
	out = renderWeb(t, nextRun(t, env, fetch.Options{Offline: true}), src, nil)
	equal(t, names(out.Objects), "dbs extras caches db-1.0.0 extra-1.0.0 store-2.0.0")
}

func archiveOf(t *testing.T, files tree) string {
	var packed bytes.Buffer
	zipped, err := gzip.NewWriterLevel(&packed, gzip.BestSpeed)
	ok(t, err)
	archive := tar.NewWriter(zipped)
	for name, content := range files {
		ok(t, archive.WriteHeader(&tar.Header{Name: name, Size: int64(len(content)), Mode: 0o600}))
		_, err := archive.Write([]byte(content))
		ok(t, err)
	}
	ok(t, errors.Join(archive.Close(), zipped.Close()))
	return packed.String()
}

func TestArchivesWithoutEndOrOutsideTheirFolderAreRefused(t *testing.T) {
	good := archiveOf(t, webChart(tree{"templates/a.yaml": configMap("a")}))
	nested, wide := good, tree{}
	for range 12 {
		nested = archiveOf(t, webChart(tree{"charts/web.tgz": nested}))
	}
	large := archiveOf(t, webChart(tree{"zeros": strings.Repeat("0", 4<<20)}))
	for i := range 30 {
		wide[fmt.Sprintf("charts/%d.tgz", i)] = large
	}
	env := newEnv(t, webChart(tree{
		"charts/nested.tgz": nested, "../good.tgz": good, "../wide.tgz": archiveOf(t, webChart(wide)),
		"../outside.tgz": archiveOf(t, tree{"web/../../escaped": "x"}),
	}))
	equal(t, names(renderWeb(t, env, config.Source{Chart: "good.tgz"}, nil).Objects), "a")
	for chart, want := range map[string]string{"web": "archives nest deeper", "wide.tgz": "exceeds maximum decompressed size of 104857600 bytes", "outside.tgz": "parent directory"} {
		_, err := tryWeb(t, env, config.Source{Chart: chart}, nil)
		fails(t, err, want)
	}
}

func TestAHookWithOnlyAGenerateNameGetsAStableName(t *testing.T) {
	const hook = "---\n{apiVersion: batch/v1, kind: Job, metadata: {generateName: migrate-, annotations: {helm.sh/hook: pre-install}}}\n"
	env := withWorker(t, newEnv(t, webChart(tree{"templates/a.yaml": hook + hook})), 0)
	seen := map[string]bool{}
	for _, release := range []string{"blue", "blue", "green"} {
		for _, h := range renderWeb(t, env, config.Source{Release: release}, nil).Hooks {
			equal(t, len(strings.TrimPrefix(h.Object.GetName(), "migrate-")), 5)
			seen[h.Object.GetName()] = true
		}
	}
	equal(t, len(seen), 4)
}

func TestOfTwoCRDsWithOneNameTheOuterChartsIsTaken(t *testing.T) {
	const crd = "{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: widgets}}"
	env := newEnv(t, webChart(tree{"crds/a.yaml": crd, "charts/db/Chart.yaml": chartYAML("db", "1.0.0"), "charts/db/crds/a.yaml": crd}))
	out := renderWeb(t, env, config.Source{}, nil)
	equal(t, names(out.Objects)+" "+out.Objects[0].Origin, "widgets web/crds/a.yaml")
}
