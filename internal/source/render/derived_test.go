package render

import (
	"strings"
	"testing"

	"github.com/kdeploy/kdeploy/config"
)

func TestWhatAChartMakesOfASecretIsFound(t *testing.T) {
	values := map[string]any{"token": "token-8fj2", "pin": 4711, "tier": "premium", "url": "db://app:token-8fj2@db"}
	base := withWorker(t, Env{}, 0)
	base.Secrets = []string{"token-8fj2", "4711", "premium", "unused-x71k"}
	for name, test := range map[string]struct{ template, want string }{
		"the secret itself, which the mask finds": {template: configMap("a", "a: x{{ .Values.token }}", "b: {{ .Values.token | b64enc }}")},
		"upper case":                     {configMap("a", "a: {{ upper .Values.token }}", "b: public"), "TOKEN-8FJ2"},
		"a hash":                         {configMap("a", "a: x{{ adler32sum .Values.token }}"), "x354485129"},
		"a short one in longer text":     {configMap("a", "a: pin={{ .Values.pin }}"), "pin=4711"},
		"a part of a value":              {configMap("a", "a: {{ upper .Values.url }}"), "DB://APP:TOKEN-8FJ2@DB"},
		"one line of several":            {configMap("a", "a: |", "  level: info", "  key: {{ upper .Values.token }}"), "key: TOKEN-8FJ2"},
		"a key":                          {configMap("a", "{{ upper .Values.token }}: on-x"), "TOKEN-8FJ2"},
		"a name":                         {configMap("{{ .Values.token | replace \"-\" \".\" }}", "a: b"), "token.8fj2"},
		"beside a random value":          {configMap("a", "a: {{ upper .Values.token }}", "b: x{{ randAlpha 9 }}"), "TOKEN-8FJ2"},
		"a field that a secret turns on": {template: configMap("a", "a: b", `{{ if eq .Values.tier "premium" }}c: public{{ end }}`)},
		"a secret that the chart checks": {
			`{{ if not (hasPrefix "token-" .Values.token) }}{{ fail "no token" }}{{ end }}` + "\n" + configMap("a", "a: {{ upper .Values.token }}"), "TOKEN-8FJ2",
		},
		"beside one that allows no stand-in": {
			`{{ if ne .Values.tier "premium" }}{{ fail "no tier" }}{{ end }}` + "\n" + configMap("a", "a: pin={{ .Values.pin }}"), "pin=4711",
		},
	} {
		t.Run(name, func(t *testing.T) {
			env := base
			env.Dir = newEnv(t, webChart(tree{"templates/a.yaml": test.template})).Dir
			equal(t, strings.Join(renderWeb(t, env, config.Source{Values: values}, nil).Rendering.Derived, " "), test.want)
		})
	}
}

func TestAStoredRenderingIsProbedOnceForEachSetOfSecrets(t *testing.T) {
	env := withWorker(t, newEnv(t, webChart(tree{"templates/a.yaml": configMap("a", "a: {{ upper .Values.token }}", "b: x{{ randAlpha 9 }}")})), 0)
	source := config.Source{Values: map[string]any{"token": "token-8fj2"}}
	public := renderWeb(t, env, source, nil)
	equal(t, len(public.Rendering.Derived), 0)

	env.Secrets = []string{"token-8fj2"}
	secret := renderWeb(t, env, source, stored(t, public.Rendering))
	equal(t, strings.Join(secret.Rendering.Derived, " "), "TOKEN-8FJ2")
	equal(t, changes(public, secret), "")

	previous := stored(t, secret.Rendering)
	equal(t, renderWeb(t, env, source, previous).Rendering, previous)
}
