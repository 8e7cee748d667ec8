package render

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/kdeploy/kdeploy/config"
)

// lookingUp lets a chart find the objects of a rendering, as it would once they are applied.
func lookingUp(env Env, applied *Output) Env {
	env.Lookup = func(_ context.Context, _, kind, _, name string) (map[string]any, error) {
		for _, o := range applied.Objects {
			if o.GetKind() == kind && o.GetName() == name {
				return o.Object, nil
			}
		}
		return nil, nil
	}
	return env
}

func TestTheRunAfterAnInstallAddsWhatOnlyAnUpgradePrints(t *testing.T) {
	base := withWorker(t, Env{}, 0)
	for name, test := range map[string]struct{ template, first, second string }{
		"IsUpgrade":               {"{{ if .Release.IsUpgrade }}" + configMap("late") + "{{ end }}", "login", "login late"},
		"a later revision":        {"{{ if gt .Release.Revision 1 }}" + configMap("late") + "{{ end }}", "login", "login late"},
		"a lookup of its own":     {`{{ if lookup "v1" "ConfigMap" "prod" "login" }}` + configMap("late") + "{{ end }}", "login", "login late"},
		"only in an install":      {"{{ if .Release.IsInstall }}" + configMap("early") + "{{ end }}", "login early", "login early"},
		"a name with a revision":  {configMap("job-{{ .Release.Revision }}"), "login job-1", "login job-1"},
		"an upgrade that refuses": {`{{ if .Release.IsUpgrade }}{{ fail "give the password" }}{{ end }}`, "login", "login"},
	} {
		t.Run(name, func(t *testing.T) {
			env := base
			env.Dir = newEnv(t, webChart(tree{"templates/a.yaml": configMap("login", "password: x{{ randAlphaNum 20 }}") + "---\n" + test.template})).Dir
			first := renderWeb(t, lookingUp(env, &Output{}), config.Source{}, nil)
			equal(t, names(first.Objects), test.first)
			grows := test.first != test.second
			equal(t, strings.Contains(fmt.Sprint(first.Warnings(nil)), "prints ConfigMap/late only once it is installed"), grows)

			previous := stored(t, first.Rendering)
			second := renderWeb(t, lookingUp(env, first), config.Source{}, previous)
			equal(t, names(second.Objects), test.second)
			equal(t, at(second.Objects[0], "data", "password"), at(first.Objects[0], "data", "password"))
			equal(t, second.Rendering == previous, !grows && name != "an upgrade that refuses")

			previous = stored(t, second.Rendering)
			third := renderWeb(t, lookingUp(env, second), config.Source{}, previous)
			equal(t, third.Rendering, previous)
			equal(t, names(third.Objects), test.second)
		})
	}
}

func TestAnAddedObjectThatSharesARandomValueTakesAWholeUpgrade(t *testing.T) {
	env := withWorker(t, Env{}, 0)
	env.Dir = newEnv(t, webChart(tree{"templates/a.yaml": "{{ $p := randAlphaNum 20 }}\n" + configMap("login", "password: x{{ $p }}") +
		"---\n{{ if .Release.IsUpgrade }}" + configMap("late", "password: x{{ $p }}") + "{{ end }}"})).Dir
	first := renderWeb(t, lookingUp(env, &Output{}), config.Source{}, nil)
	second := renderWeb(t, lookingUp(env, first), config.Source{}, stored(t, first.Rendering))
	equal(t, names(second.Objects), "login late")
	equal(t, at(second.Objects[1], "data", "password"), at(second.Objects[0], "data", "password"))
	equal(t, at(second.Objects[0], "data", "password"), at(first.Objects[0], "data", "password"))
}

func TestAnUpgradeThatLooksUpWhatItAddsIsCompletedToo(t *testing.T) {
	env := withWorker(t, Env{}, 0)
	env.Dir = newEnv(t, webChart(tree{"templates/a.yaml": configMap("login") +
		"---\n{{ if .Values.more }}" + configMap("added") + "{{ end }}\n" +
		"---\n" + `{{ if lookup "v1" "ConfigMap" "prod" "added" }}` + configMap("late") + "{{ end }}"})).Dir
	out := renderWeb(t, lookingUp(env, &Output{}), config.Source{}, nil)
	for _, want := range []string{"login added", "login added late", "login added late"} {
		out = renderWeb(t, lookingUp(env, out), config.Source{Values: map[string]any{"more": true}}, stored(t, out.Rendering))
		equal(t, names(out.Objects), want)
	}
}
