package render

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kdeploy/kdeploy/config"
	"github.com/kdeploy/kdeploy/internal/source/fetch"
	"github.com/kdeploy/kdeploy/internal/testing/testserver"
)

// twiceAliased has a subchart under two aliases, which has an aliased, conditional subchart of its own.
func twiceAliased(values string) tree {
	return tree{
		"../values.yaml":                        values,
		"Chart.yaml":                            chartYAML("web", "1.0.0") + "dependencies: [{name: db, version: 1.0.0, alias: one}, {name: db, version: 1.0.0, alias: two}]",
		"charts/db/Chart.yaml":                  chartYAML("db", "1.0.0") + "dependencies: [{name: job, version: 1.0.0, alias: backup, condition: backup.enabled}]",
		"charts/db/charts/job/Chart.yaml":       chartYAML("job", "1.0.0"),
		"charts/db/charts/job/values.yaml":      "{enabled: true, name: default}",
		"charts/db/charts/job/templates/a.yaml": configMap("{{ .Values.name }}", "text: {{ .Chart.Name }}"),
	}
}

// Helm 3 gives other objects for each of these charts, or an error.
func TestChartsRenderAsUnderHelm4(t *testing.T) {
	printing := func(text string, files tree) tree {
		files["templates/a.yaml"] = configMap("a", "text: "+text)
		return files
	}
	worker := withWorker(t, Env{}, 0).Worker
	for name, c := range map[string]struct {
		files tree
		want  string
	}{
		"values under the second alias":   {twiceAliased("{one: {backup: {name: a}}, two: {backup: {name: b}}}"), `a="backup" b="backup"`},
		"disabled under the second alias": {twiceAliased("{one: {backup: {name: a}}, two: {backup: {enabled: false}}}"), `a="backup"`},
		"mustToYaml":                      {printing(`{{ mustToYaml "x" }}`, tree{}), `a="x"`},
		"a null default where the schema wants a string": {printing("{{ toJson .Values | quote }}", tree{
			"values.yaml": "{host: null, map: {gone: null}}", "values.schema.json": `{"properties": {"host": {"type": "string"}}}`,
		}), `a="{\"map\":{}}"`},
		"a values.yaml of two documents":    {printing("{{ .Values.a }}-{{ .Values.b }}", tree{"values.yaml": "{a: 1, b: 1}\n---\nb: 2"}), `a="1-2"`},
		"blank lines at a document's end":   {printing("|+\n    x\n\n---\n"+configMap("b", "text: |+\n    y"), tree{}), `a="x\n\n\n" b="y\n\n\n"`},
		"spaces at a document's end":        {printing("|\n    x  ", tree{}), `a="x  \n"`},
		"the major version that charts see": {printing("{{ .Capabilities.HelmVersion.Version | trunc 2 }}", tree{}), `a="v4"`},
	} {
		t.Run(name, func(t *testing.T) {
			files := webChart(c.files)
			files["values.yaml"] += "\n"
			// helm template trims the end of its output, which an install does not.
			files["web/templates/last.yaml"] = "{apiVersion: v1, kind: Service, metadata: {name: last}}"
			env := newEnv(t, files)
			env.Worker = worker
			out := renderWeb(t, env, config.Source{ValuesFiles: []string{"values.yaml"}}, nil)
			var got []string
			for _, o := range out.Objects[:len(out.Objects)-1] {
				got = append(got, fmt.Sprintf("%s=%q", o.GetName(), at(o, "data", "text")))
			}
			equal(t, strings.Join(got, " "), c.want)
			sameAsTool(t, out.Objects, "helm", "template", "site", filepath.Join(env.Dir, "web"), "--values", filepath.Join(env.Dir, "values.yaml"))
		})
	}
}

func TestASchemaCannotReferOutsideItself(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the schema's URL was fetched") }))
	defer server.Close()
	env := withWorker(t, newEnv(t, webChart(tree{"templates/a.yaml": configMap("a"), "charts/db/Chart.yaml": chartYAML("db", "1.0.0")})), 0)
	outside := filepath.Join(testserver.WriteFiles(t, t.TempDir(), tree{"outside.json": "{}"}), "outside.json")
	for _, schema := range []string{"web/values.schema.json", "web/charts/db/values.schema.json"} {
		for _, ref := range []string{"file://" + outside, ".." + outside, server.URL + "/schema.json"} {
			testserver.WriteFiles(t, env.Dir, tree{schema: fmt.Sprintf(`{"$ref": %q}`, ref)})
			_, err := tryWeb(t, env, config.Source{}, nil)
			fails(t, err, "values.schema.json cannot refer to another file or a URL")
		}
		testserver.WriteFiles(t, env.Dir, tree{schema: `{"$schema": "http://json-schema.org/draft-07/schema#", "$ref": "#/$defs/all", "$defs": {"all": {}}}`})
		renderWeb(t, env, config.Source{}, nil)
	}
}

func TestADigestOfAnotherVersionIsRefused(t *testing.T) {
	registry := testserver.NewRegistry(t, testserver.Login{})
	push := func(version string) string {
		return registry.PushChart(t, testserver.WriteFiles(t, t.TempDir(), tree{"Chart.yaml": chartYAML("web", version), "templates/a.yaml": configMap("a")}))
	}
	url, _ := push("1.0.0"), push("2.0.0")
	first, err := registry.Repository(t, "web").Resolve(t.Context(), "1.0.0")
	ok(t, err)
	env := withWorker(t, newEnv(t, nil), 0)
	for _, options := range []fetch.Options{{}, {Offline: true}} {
		env = nextRun(t, env, options)
		try := func(tag, version string) error {
			_, err := tryWeb(t, env, config.Source{Chart: url + tag + "@" + first.Digest.String(), Version: version, Auth: config.Auth{PlainHTTP: true}}, nil)
			return err
		}
		ok(t, try("", "1.0.0"))
		ok(t, try(":1.0.0", ""))
		fails(t, try("", "2.0.0"), "the digest is that of version 1.0.0, but `version` is 2.0.0")
		fails(t, try("", "3.0.0"), "but `version` is 3.0.0") // which has no tag
		fails(t, try(":2.0.0", ""), "but the tag is 2.0.0")
	}
}

// Helm 3 reads only the first document of values.yaml, so its digest cannot see this edit.
func TestHelm3sDigestCountsOnlyForItsOwnRendering(t *testing.T) {
	env := withWorker(t, newEnv(t, webChart(tree{"values.yaml": "a: first", "templates/a.yaml": configMap("a", "text: {{ .Values.a }}")})), 0)
	old := stored(t, renderWeb(t, env, config.Source{}, nil).Rendering)
	old.Helm = 0
	text := func(values string, previous *Rendering) (any, *Rendering) {
		testserver.WriteFiles(t, env.Dir, tree{"web/values.yaml": values})
		out := renderWeb(t, env, config.Source{}, previous)
		return at(out.Objects[0], "data", "text"), stored(t, out.Rendering)
	}
	got, converted := text("a: first\n---\na: second", old)
	equal(t, got, "first")
	got, _ = text("a: first\n---\na: second", converted)
	equal(t, got, "first")
	got, _ = text("a: first\n---\na: third", converted)
	equal(t, got, "third")
	got, _ = text("a: edited", old)
	equal(t, got, "edited")
}
