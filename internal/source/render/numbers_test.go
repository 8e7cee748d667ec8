package render

import (
	"strings"
	"testing"

	"github.com/kdeploy/kdeploy/config"
)

func TestLargeNumbersPrintAsDigitsAndAreOtherwiseHelms(t *testing.T) {
	env := withWorker(t, Env{}, 0)
	for template, want := range map[string]string{
		`{{ printf "%.0f" .id }} {{ .id }} {{ printf "%d %v %s %.1f %012d" .id .id .id .id .id }}`:   "1250000000 1250000000 1250000000 1250000000 1250000000 1250000000.0 001250000000",
		`{{ quote .id }} {{ toString .id | b64enc | b64dec }} {{ join "," .list }} {{ .list }}`:      `"1250000000" 1250000000 -3000000,7 [-3000000 7]`,
		`{{ kindIs "float64" .id }} {{ typeIs "float64" .id }} {{ .id }}`:                            "true true 1250000000",
		`{{ toYaml .id }} {{ toJson .id }} {{ toYamlPretty .id }} {{ toToml (pick . "id") | trim }}`: "1250000000 1250000000 1250000000 id = 1250000000",
		`{{ int .id }} {{ int64 .id }} {{ add1 .id }} {{ divf .id 1e9 }} {{ (deepCopy .).id }}`:      "1250000000 1250000000 1250000001 1.25 1250000000",
		`{{ eq .id 1250000000.0 }} {{ gt .id (last .list) }} {{ .id }}`:                              "true true 1250000000",
		`{{ eq .id 1250000000 }} {{ gt .id 0 }} {{ printf "%.0f" .id }} {{ .id }}`:                   "true true 1250000000 1250000000",
		`{{ if ne (typeOf .id) "float64" }}{{ fail "no number" }}{{ end }}{{ int .id }}`:             "1250000000",
		`{{ .huge }} {{ printf "%.0f" .huge }} {{ toJson .huge }}`:                                   "9007199254740993 9007199254740993 9007199254740993",
	} {
		env.Dir = newEnv(t, webChart(tree{
			"charts/db/Chart.yaml": chartYAML("db", "1.0.0"), "charts/db/values.schema.json": `{"properties": {"id": {"type": "integer"}}}`,
			"charts/db/templates/a.yaml": "{{ with .Values }}" + configMap("a", "text: '"+template+"'") + "{{ end }}",
		})).Dir
		values := map[string]any{"db": map[string]any{"id": 1250000000, "list": []int{-3000000, 7}, "huge": 9007199254740993}}
		equal[any](t, at(renderWeb(t, env, config.Source{Values: values}, nil).Objects[0], "data", "text"), want)
	}
}

// The digest is fixed, because another would give every deployed chart new passwords.
func TestAStoredRenderingStaysUnlessItMisprintedANumber(t *testing.T) {
	env := newEnv(t, webChart(tree{"templates/a.yaml": configMap("a", `id: '{{ printf "%.0f" .Values.id }}'`)}))
	src := config.Source{Values: map[string]any{"id": 1250000000}}
	previous := &Rendering{Inputs: "sha256:d9b86596f8bff0fc71877f0eb5c98df642cb628b39daf28df5614a4aab1504b0", Revision: 1, Templates: tree{"web/templates/a.yaml": configMap("a", "id: stored")}}
	equal(t, at(renderWeb(t, env, src, previous).Objects[0], "data", "id"), "stored")
	previous.Templates["web/templates/a.yaml"] = strings.Replace(previous.Templates["web/templates/a.yaml"], "stored", "'%!f(int64=1250000000)'", 1)
	equal(t, at(renderWeb(t, env, src, previous).Objects[0], "data", "id"), "1250000000")
}
