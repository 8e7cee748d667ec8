package render

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/kdeploy/kdeploy/config"
	"github.com/kdeploy/kdeploy/internal/object"
	"github.com/kdeploy/kdeploy/internal/sandbox"
	"github.com/kdeploy/kdeploy/internal/source/fetch"
	"github.com/kdeploy/kdeploy/internal/testing/testserver"
)

// echoChart prints all that it is rendered with, a hook, a test and a CRD.
func echoChart(dir string) tree {
	metadata := func(suffix, more string) string {
		return "metadata: {name: {{ .Release.Name }}" + suffix + ", namespace: {{ .Release.Namespace }}" + more + "}\n"
	}
	return tree{
		dir + "/Chart.yaml":       chartFile("echo", ""),
		dir + "/values.yaml":      "color: red\nsize: 1\nlist: [{name: a}, {name: b}]\nnested: {kept: 1, dropped: 2}\nnothing: null\n",
		dir + "/values-prod.yaml": "color: gold\n",
		dir + "/crds/crd.yaml": `apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: things.example.com}
spec: {group: example.com, versions: [{name: v1, schema: {openAPIV3Schema: {type: object, enum: ["yes", "1e3", "2024-01-01", "a\n b\n"]}}}]}
`,
		dir + "/templates/a.yaml": "apiVersion: v1\nkind: ConfigMap\n" + metadata("", "") + `data:
  values: {{ toJson .Values | quote }}
  release: "{{ .Release.IsInstall }} {{ .Release.Revision }} {{ lookup "v1" "Namespace" "" "default" | len }}"
  cluster: "{{ .Capabilities.KubeVersion.Minor | eq "29" }} {{ .Capabilities.APIVersions.Has "example.com/v9" }}"
`,
		dir + "/templates/hook.yaml": "apiVersion: v1\nkind: ConfigMap\n" + metadata("-hook", ", annotations: {helm.sh/hook: pre-install}"),
		dir + "/templates/test.yaml": "apiVersion: v1\nkind: Pod\n" + metadata("-test", ", annotations: {helm.sh/hook: test}"),
	}
}

func with(files, more tree) tree {
	maps.Copy(files, more)
	return files
}

func filesIn(t *testing.T, dir string) (paths []string) {
	ok(t, filepath.WalkDir(dir, func(path string, _ os.DirEntry, err error) error {
		paths = append(paths, path)
		return err
	}))
	return paths
}

func TestHelmChartsMatchStockKustomize(t *testing.T) {
	repo := testserver.NewChartRepo(t, testserver.Login{})
	repo.PushChart(t, testserver.WriteFiles(t, t.TempDir(), echoChart(".")))
	const inline = "valuesInline: {color: blue, list: [{name: c}], nested: {dropped: null, added: 'yes'}, size: 2.5}"
	env := newEnv(t, with(echoChart("base/vendor/echo"), tree{
		"base/values.yaml": "color: green\nfromFile: true\n", "base/more.yaml": "size: 7\nnested: {kept: null}\n",
		"base/kustomization.yaml": `helmGlobals: {chartHome: vendor}
helmCharts:
- {name: echo, includeCRDs: true}
- {name: echo, releaseName: override, skipHooks: true, ` + inline + `}
- {name: echo, releaseName: merge, skipTests: true, valuesMerge: merge, ` + inline + `}
- {name: echo, releaseName: replace, valuesMerge: replace, valuesFile: values.yaml, ` + inline + `}
- {name: echo, releaseName: files, namespace: own, valuesFile: values.yaml, additionalValuesFiles: [more.yaml], ` + inline + `}
- {name: echo, nameTemplate: '{{ "NAMED" | lower }}', kubeVersion: "1.29", apiVersions: [example.com/v9]}
`,
		"component/kustomization.yaml": fmt.Sprintf(`apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
helmCharts: [{name: echo, repo: %q, version: 1.0.0, releaseName: pulled, valuesFile: charts/echo-1.0.0/echo/values-prod.yaml}]
`, repo.URL),
		"tenant/kustomization.yaml": fmt.Sprintf("helmCharts: [{name: echo, repo: %q, releaseName: tenant}]", repo.URL),
		"a/kustomization.yaml":      "namespace: a\nresources: [../tenant]", "b/kustomization.yaml": "namePrefix: b-\nresources: [../tenant]",
		"prod/generator.yaml": fmt.Sprintf("{apiVersion: builtin, kind: HelmChartInflationGenerator, metadata: {name: g}, name: echo, repo: %q, releaseName: generated}", repo.URL),
		"prod/kustomization.yaml": `namespace: prod
nameSuffix: -x
labels: [{pairs: {tier: front}}]
resources: [../base, ../a, ../b]
components: [../component]
generators: [generator.yaml]
configMapGenerator: [{name: override, namespace: prod, behavior: merge, literals: [merged=here]}]
patches:
- {target: {name: merge}, patch: '[{"op": "add", "path": "/metadata/annotations", "value": {"patched": "here"}}]'}
- patch: '{apiVersion: v1, kind: ConfigMap, metadata: {name: files-hook, namespace: own}, data: {patched: here}}'
- patch: '{apiVersion: v1, kind: ConfigMap, metadata: {name: replace, namespace: prod}, $patch: delete}'
`,
	}))
	before := filesIn(t, env.Dir)
	t.Setenv("PATH", "")
	out, err := kustomize(t.Context(), withWorker(t, env, 0), config.Source{Name: "web", Kustomize: "prod"})
	ok(t, err)
	equal(t, slices.Equal(filesIn(t, env.Dir), before), true)
	tests, err := out.Rendering.Tests(t.Context(), "web", "web")
	ok(t, err)
	equal(t, fmt.Sprint(len(out.Objects), len(out.Hooks), len(tests)), "10 9 8")
	helm := filepath.Join(setting(t, "KDEPLOY_TEST_TOOLS"), "helm")
	sameAsTool(t, slices.Concat(out.Objects, objectsOf(out.Hooks), objectsOf(tests)), "kustomize", "build", "--enable-helm", "--helm-command", helm, filepath.Join(env.Dir, "prod"))
}

func TestHelmChartsOfARemoteBaseArePinnedAndWorkOffline(t *testing.T) {
	repo, registry, git := testserver.NewChartRepo(t, testserver.Login{}), testserver.NewRegistry(t, testserver.Login{}), testserver.NewGit(t, testserver.Login{})
	chart := testserver.WriteFiles(t, t.TempDir(), echoChart("."))
	repo.PushChart(t, chart)
	oci := strings.TrimSuffix(registry.PushChart(t, chart), "/echo")
	env := withWorker(t, newEnv(t, with(echoChart("echo"), tree{
		"values.yaml": "color: local", "oci/kustomization.yaml": fmt.Sprintf("helmCharts: [{name: echo, repo: %q, version: 1.0.0}]", oci),
	})), 0)
	git.Commit(t, "repo", with(echoChart("base/charts/echo"), tree{
		"base/kustomization.yaml":   fmt.Sprintf("helmCharts: [{name: echo, releaseName: a, valuesFile: v.yaml}, {name: echo, releaseName: b, repo: %q, version: 1.x}]", repo.URL),
		"base/v.yaml":               "color: remote",
		"home/kustomization.yaml":   fmt.Sprintf("helmGlobals: {chartHome: %q}\nhelmCharts: [{name: echo}]", env.Dir),
		"values/kustomization.yaml": fmt.Sprintf("helmCharts: [{name: echo, repo: %q, valuesFile: %q}]", repo.URL, filepath.Join(env.Dir, "values.yaml")),
	}))
	for _, folder := range []string{"home", "values"} {
		_, err := kustomize(t.Context(), env, config.Source{Kustomize: git.RepoURL("repo") + "//" + folder})
		fails(t, err, "out of the repository")
	}
	build := func(ctx context.Context, env Env) {
		t.Helper()
		out, err := kustomize(ctx, env, config.Source{Kustomize: git.RepoURL("repo") + "//base"})
		ok(t, err)
		equal(t, names(out.Objects), "a b")
		equal(t, strings.Contains(fmt.Sprint(at(out.Objects[0], "data", "values")), "remote"), true)
		_, err = kustomize(ctx, env, config.Source{Kustomize: "oci", Auth: config.Auth{PlainHTTP: true}})
		ok(t, err)
	}
	pinning := nextRun(t, env, fetch.Options{Pin: true})
	ok(t, Fetch(t.Context(), pinning, config.Source{Kustomize: git.RepoURL("repo") + "//base"}))
	ok(t, Fetch(t.Context(), pinning, config.Source{Kustomize: "oci", Auth: config.Auth{PlainHTTP: true}}))
	_, err := pinning.Fetcher.WriteLock(false)
	ok(t, err)
	build(sandbox.New(env.Dir).Enter(t.Context()), nextRun(t, env, fetch.Options{}))
	git.Close()
	repo.Close()
	registry.Close()
	build(t.Context(), nextRun(t, env, fetch.Options{Offline: true}))
}

func TestHelmChartsMistakesNameThePlace(t *testing.T) {
	outside := testserver.WriteFiles(t, t.TempDir(), with(echoChart("echo"), tree{"values.yaml": "a: 1"}))
	shared := withWorker(t, Env{}, 0).Worker
	for kustomization, want := range map[string]string{
		"helmCharts: [{repo: x}]":                                               "kustomization.yaml: helmCharts: a chart has no name",
		"helmCharts: [{name: web}]":                                             "kustomization.yaml: helmCharts: web: there is no folder charts/web; give the chart a repo",
		"helmCharts: [{name: echo, valuesFile: gone.yaml}]":                     "gone.yaml: no such file",
		"helmCharts: [{name: echo, valuesMerge: deep}]":                         "write override, merge or replace",
		"helmCharts: [{name: echo, valuesInline: {color: {a: b}}}]":             "valuesInline does not fit",
		"helmCharts: [{name: echo, releaseName: Web}]":                          "set releaseName",
		"helmCharts: [{name: echo, releaseName: a, nameTemplate: b}]":           "both releaseName and nameTemplate",
		"helmCharts: [{name: echo, nameTemplate: '{{ randAlpha 5 }}'}]":         "the same in every run",
		"helmCharts: [{name: echo, nameTemplate: '{{ env \"HOME\" }}'}]":        "the same in every run",
		"helmCharts: [{name: echo, kubeVersion: new}]":                          `kustomization.yaml: kubeVersion "new" is not a version`,
		"helmCharts: [{name: echo}, {name: echo}]":                              "already registered id",
		"helmCharts: [{name: echo}]\nresources: [.]":                            "cycle",
		"helmCharts: [{name: echo, valuesFile: " + outside + "/values.yaml}]":   "only with --trust",
		"helmCharts: [{name: echo}]\nhelmGlobals: {chartHome: " + outside + "}": "only with --trust",
	} {
		env := newEnv(t, with(echoChart("charts/echo"), tree{"kustomization.yaml": kustomization}))
		env.Worker = shared
		ctx := t.Context()
		if strings.Contains(want, "--trust") {
			ctx = sandbox.New(env.Dir).Enter(ctx)
		}
		_, err := kustomize(ctx, env, config.Source{Kustomize: "."})
		fails(t, err, want)
	}
}

func TestAChangedChartOrValuesFileMissesTheBuildCache(t *testing.T) {
	env := withWorker(t, newEnv(t, tree{
		"kustomization.yaml": "helmCharts: [{name: web, valuesFile: values.yaml}, {name: empty}]", "values.yaml": "text: one", "charts/empty/Chart.yaml": chartFile("empty", ""),
		"charts/web/Chart.yaml": chartFile("web", ""), "charts/web/templates/a.yaml": configMap("a", "text: {{ .Values.text }}"),
	}), 0)
	var deployed Deployed
	expect := func(want string) (built bool) {
		t.Helper()
		env.Timeout = func(config.Source) time.Duration {
			built = true
			return 0
		}
		k, err := LoadKustomization(t.Context(), env, config.Source{Kustomize: "."})
		ok(t, err)
		built = false
		out, err := k.Build(t.Context(), env, deployed)
		ok(t, err)
		equal[any](t, at(out.Objects[0], "data", "text"), want)
		deployed.Rendering = out.Rendering
		return built
	}
	equal(t, expect("one"), true)
	equal(t, expect("one"), false)
	testserver.WriteFiles(t, env.Dir, tree{"values.yaml": "text: two"})
	expect("two")
	testserver.WriteFiles(t, env.Dir, tree{"charts/web/templates/a.yaml": configMap("a", "text: {{ .Values.text }}s")})
	expect("twos")
}

func TestHelmChartsKeepTheirPasswords(t *testing.T) {
	tenant := func(name string) string { return "namePrefix: " + name + "-\nresources: [../base]" }
	env := withWorker(t, newEnv(t, tree{
		"kustomization.yaml": "namespace: prod\nresources: [a, b]", "a/kustomization.yaml": tenant("a"), "b/kustomization.yaml": tenant("b"),
		"base/kustomization.yaml": "helmCharts: [{name: db}]", "base/charts/db/Chart.yaml": chartFile("db", ""),
		"base/charts/db/templates/a.yaml": configMap("login", "password: x{{ randAlphaNum 20 }}", "color: '{{ .Values.color }}'"),
	}), 0)
	cluster := map[string]map[string]any{}
	env.Lookup = func(_ context.Context, _, _, namespace, name string) (map[string]any, error) {
		return cluster[namespace+"/"+name], nil
	}
	deployed := Deployed{Exists: func(objects []*object.Object) (bool, error) { return cluster["prod/"+objects[0].GetName()] != nil, nil }}
	up := func(installing int) (passwords []string) {
		t.Helper()
		k, err := LoadKustomization(t.Context(), env, config.Source{Kustomize: "."})
		ok(t, err)
		out, err := k.Build(t.Context(), env, deployed)
		ok(t, err)
		equal(t, len(out.Installing), installing)
		for _, o := range out.Objects {
			cluster[o.GetNamespace()+"/"+o.GetName()] = o.Object
			passwords = append(passwords, fmt.Sprint(at(o, "data", "password")))
		}
		stored, err := json.Marshal(out.Rendering)
		ok(t, err)
		deployed.Rendering = nil
		ok(t, json.Unmarshal(stored, &deployed.Rendering))
		return passwords
	}
	first := up(2)
	equal(t, first[0] == first[1], false)
	equal(t, slices.Equal(up(0), first), true)
	testserver.WriteFiles(t, env.Dir, tree{"base/kustomization.yaml": "helmCharts: [{name: db, valuesInline: {color: blue}}]"})
	equal(t, slices.Equal(up(0), first), true)
	deployed.Rendering = nil
	equal(t, slices.Equal(up(0), first), true)
	testserver.WriteFiles(t, env.Dir, tree{"kustomization.yaml": "namespace: prod\nresources: [b]"})
	equal(t, up(0)[0], first[1])
	env.Regenerate = true
	equal(t, up(0)[0] == first[1], false)
	cached, err := filepath.Glob(filepath.Join(env.Dir, "..", "cache", "builds-v1", "*"))
	ok(t, err)
	equal(t, len(cached), 0)
}

func TestSubstituteExpandsAChartsValuesAndNotItsOutput(t *testing.T) {
	env := newEnv(t, tree{
		"kustomization.yaml": `namespace: ${{ vars.name }}
helmCharts:
- name: web
  valuesFile: values.yaml
  valuesInline:
    count: ${{ vars.n }}
patches: [{patch: '{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {patch: "${{ vars.name }}"}}'}]
`,
		"values.yaml": "text: ${{ vars.name }}", "charts/web/Chart.yaml": chartFile("web", ""),
		"charts/web/templates/a.yaml": configMap("a", "text: {{ .Values.text | upper }}", "count: '{{ add .Values.count 1 }}'", "own: '{{ `${{ vars.n }}` }}'"),
	})
	out, err := kustomize(t.Context(), withWorker(t, env, 0), config.Source{Kustomize: ".", Substitute: true})
	ok(t, err)
	equal(t, fmt.Sprint(out.Objects[0].ID(), at(out.Objects[0], "data")), "ConfigMap/expanded/a map[count:4 own:${{ vars.n }} patch:expanded text:EXPANDED]")
}

func TestRealHelmChartsMatchStockKustomize(t *testing.T) {
	env := newEnv(t, tree{"kustomization.yaml": `namespace: prod
namePrefix: my-
images: [{name: registry.k8s.io/ingress-nginx/controller, newTag: v9}]
helmCharts:
- {name: ingress-nginx, releaseName: ingress, kubeVersion: 1.34.0, valuesInline: {controller: {replicaCount: 3, metrics: {enabled: true}}}}
- {name: redis, releaseName: cache, kubeVersion: 1.34.0, valuesInline: {auth: {password: hunter2}}}
`})
	for _, name := range []string{"ingress-nginx", "redis"} {
		ok(t, os.CopyFS(filepath.Join(env.Dir, "charts", name), os.DirFS(filepath.Join(setting(t, "KDEPLOY_CORPUS"), name))))
	}
	out, err := kustomize(t.Context(), withWorker(t, env, 0), config.Source{Kustomize: "."})
	ok(t, err)
	built := slices.Concat(out.Objects, objectsOf(out.Hooks))
	for _, o := range built {
		if kind := o.GetKind(); strings.HasPrefix(kind, "Cluster") || kind == "IngressClass" || kind == "ValidatingWebhookConfiguration" {
			o.SetNamespace("")
		}
	}
	sameAsTool(t, built, "kustomize", "build", "--enable-helm", "--helm-command", filepath.Join(setting(t, "KDEPLOY_TEST_TOOLS"), "helm"), env.Dir)
}
