package render

import (
	"context"
	"encoding/json"
	"errors"
	"testing"

	"github.com/kdeploy/kdeploy/config"
	"github.com/kdeploy/kdeploy/internal/testing/testserver"
)

// stored returns a release as the next run gets it.
func stored(t *testing.T, release *Rendering) *Rendering {
	data, err := json.Marshal(release)
	ok(t, err)
	var loaded Rendering
	ok(t, json.Unmarshal(data, &loaded))
	return &loaded
}

func TestRandomOutputStaysWhileTheInputsDo(t *testing.T) {
	env := newEnv(t, webChart(tree{"templates/a.yaml": configMap("a",
		"password: x{{ randAlphaNum 20 }}", `run: "{{ .Release.Revision }} {{ .Release.IsUpgrade }}"`,
		`minor: "{{ .Capabilities.KubeVersion.Minor }}"`,
		`monitored: "{{ .Capabilities.APIVersions.Has "monitoring.coreos.com/v1" }}"`,
	)}))
	first := renderWeb(t, env, config.Source{}, nil)
	equal(t, at(first.Objects[0], "data", "run"), "1 false")
	previous := stored(t, first.Rendering)

	unrelated := env
	unrelated.APIVersions = []string{"example.com/v1", "example.com/v1/Widget"}
	unrelated.KubeVersion = "v1.37.7-gke.200"
	same := renderWeb(t, unrelated, config.Source{}, previous)
	equal(t, same.Rendering, previous)
	equal(t, at(same.Objects[0], "data", "password"), at(first.Objects[0], "data", "password"))

	newer, monitored := env, env
	newer.KubeVersion, monitored.APIVersions = "1.99", []string{"monitoring.coreos.com/v1"}
	changed := []*Output{
		renderWeb(t, newer, config.Source{}, previous),
		renderWeb(t, monitored, config.Source{}, previous),
		renderWeb(t, env, config.Source{Values: map[string]any{"a": 1}}, previous),
		renderWeb(t, env, config.Source{Release: "other"}, previous),
		renderWeb(t, env, config.Source{Namespace: "other"}, previous),
	}
	testserver.WriteFiles(t, env.Dir, tree{"web/files/new.txt": "x"})
	for _, out := range append(changed, renderWeb(t, env, config.Source{}, previous)) {
		equal(t, at(out.Objects[0], "data", "run"), "2 true")
	}
}

func TestCapabilitiesAreTheClustersWhereThereIsOne(t *testing.T) {
	env := newEnv(t, webChart(tree{
		"Chart.yaml": chartYAML("web", "1.0.0") + "kubeVersion: '>=1.30.0'",
		"templates/a.yaml": configMap("a", `seen: "{{ with .Capabilities }}{{ .KubeVersion.Version }} {{ .KubeVersion.Minor }} `+
			`{{ .APIVersions.Has "batch/v1" }} {{ .APIVersions.Has "example.com/v1/Widget" }}{{ end }}"`),
	}))
	env.KubeVersion, env.APIVersions = "1.34", []string{"example.com/v1/Widget"}
	equal(t, at(renderWeb(t, env, config.Source{}, nil).Objects[0], "data", "seen"), "v1.34.0 34 true true")
	env.KubeVersion = "v1.33.2-gke.100"
	env.Lookup = func(context.Context, string, string, string, string) (map[string]any, error) { return nil, nil }
	equal(t, at(renderWeb(t, env, config.Source{}, nil).Objects[0], "data", "seen"), "v1.33.2-gke.100 33 false true")
}

func TestOnlyChangesToOthersObjectsRenderAgain(t *testing.T) {
	env := newEnv(t, webChart(tree{"templates/a.yaml": configMap("own",
		`own: "{{ len (lookup "v1" "ConfigMap" "prod" "own") }}"`,
		`color: {{ dig "data" "color" "none" (lookup "v1" "ConfigMap" "prod" "other") }}`,
		`all: "{{ range (lookup "v1" "ConfigMap" "prod" "").items }}{{ .metadata.name }} {{ end }}"`,
	)}))
	equal(t, at(renderWeb(t, env, config.Source{}, nil).Objects[0], "data", "color"), "none")

	live := map[string]map[string]any{}
	set := func(name, color, version string) {
		live[name] = map[string]any{
			"metadata": map[string]any{"name": name, "namespace": "prod", "resourceVersion": version},
			"data":     map[string]any{"color": color}, "status": map[string]any{"seen": version},
		}
	}
	var outage error
	env.Lookup = func(_ context.Context, _, _, _, name string) (map[string]any, error) {
		if name != "" {
			return live[name], outage
		}
		items := []any{}
		for _, name := range []string{"other", "own", "third"} {
			if live[name] != nil {
				items = append(items, live[name])
			}
		}
		return map[string]any{"items": items}, outage
	}
	set("other", "blue", "1")
	first := renderWeb(t, env, config.Source{}, nil)
	equal(t, at(first.Objects[0], "data", "color"), "blue")
	equal(t, at(first.Objects[0], "data", "all"), "other ")
	previous := stored(t, first.Rendering)

	set("own", "any", "2")
	set("other", "blue", "3")
	equal(t, renderWeb(t, env, config.Source{}, previous).Rendering, previous)

	set("other", "red", "4")
	second := renderWeb(t, env, config.Source{}, previous)
	equal(t, at(second.Objects[0], "data", "color"), "red")
	set("third", "any", "5")
	equal(t, at(renderWeb(t, env, config.Source{}, second.Rendering).Objects[0], "data", "all"), "other own third ")

	outage = errors.New("forbidden")
	for _, release := range []*Rendering{nil, previous} {
		_, err := tryWeb(t, env, config.Source{}, release)
		fails(t, err, "forbidden")
	}
}
