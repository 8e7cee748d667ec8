package config_test

import (
	"strings"
	"testing"
	"time"

	"github.com/kdeploy/kdeploy/config"
)

func TestAllProblemsComeAtOnceInTheFilesOrder(t *testing.T) {
	_, err := load(t, withEnv(nil), `name: My_App
timeout: 10
sources:
  - name: argocd
    kustomise: overlays/argocd
    needs: [isuers]
  - name: issuers
    files: ${{ env.DIR }}/a.yaml
`)
	wantProblems(t, err,
		`a.yaml:1:1: apiVersion: missing; start the file with "apiVersion: kdeploy/v1"`,
		`a.yaml:1:7: name: "My_App" is not a DNS label`,
		`a.yaml:2:10: timeout: expected a positive duration with a unit, such as 90s or 15m, found "10"`,
		`a.yaml:5:5: source "argocd": unknown field "kustomise"; did you mean "kustomize"?`,
		`a.yaml:6:13: source "argocd": needs[0]: unknown source "isuers"; did you mean "issuers"?`,
		`a.yaml:8:12: source "issuers": files: env.DIR is not set`)
}

// invalidConfig is the third line of a config, and the one error that it causes.
type invalidConfig struct {
	line, message string
	inSchema      bool // an editor sees it too
}

func (m invalidConfig) text() string {
	if strings.HasPrefix(m.line, "sources:") {
		return header + m.line
	}
	return header + m.line + "\n" + oneSource
}

func invalidConfigs() []invalidConfig {
	return []invalidConfig{
		{`colour: red`, `1: unknown field "colour"; expected one of apiVersion, name,`, true},
		{`cluster: prod`, `10: cluster: expected a map with keys such as context, found "prod"`, true},
		{`cluster: {kubeversion: "1.34"}`, `11: cluster: unknown field "kubeversion"; did you mean "kubeVersion"?`, true},
		{`cluster: {kubeVersion: new}`, `24: cluster.kubeVersion: "new" is not a Kubernetes version`, false},
		{`cluster: {context: "${{ env.EMPTY }}"}`, `20: cluster.context: empty`, false},
		{`state: {backend: ./state}`, `18: state.backend: unknown kind of backend`, false},
		{`state: {backend: "kubernetes://A_B"}`, `18: state.backend: kubernetes:// takes a namespace`, false},
		{`state: {backend: "${{ secret.EMPTY }}"}`, `18: state.backend: secret.EMPTY is empty`, false},
		{`crds: {shards: 0}`, `16: crds.shards: expected a whole number of at least 1`, true},
		{`wait: maybe`, `7: wait: expected true or false, found "maybe"`, true},
		{`timeout: 5 minutes`, `10: timeout: expected a positive duration`, true},
		{`vars: [a]`, `7: vars: expected a map of names and values, found a list`, true},
		{`vars: {a b: 1}`, `8: vars: "a b" cannot name a variable`, false},
		{`vars: {a: "${{ vars.b }}", b: "x${{ vars.a }}"}`, `31: vars.b: variables use each other in a cycle: a -> b -> a`, false},
		{`vars: {a: "${{ vars.c }}"}`, `11: vars.a: vars.c is not set; add it under vars, or pass --var c=VALUE`, false},
		{`transforms: [autopliot]`, `14: transforms[0]: unknown transform "autopliot"; did you mean "autopilot"?`, true},
		{`transforms: [ignore]`, `14: transforms[0].ignore: nothing to do; give it paths`, true},
		{`transforms: [{ignore: {path: [a]}}]`, `24: transforms[0].ignore: unknown field "path"; did you mean "paths"?`, true},
		{`transforms: [{ignore: null, paths: [a]}]`, `14: transforms[0]: a transform has one key, its name`, true},
		{`transforms: [{ignore: {paths: [a..b]}}]`, `32: transforms[0].ignore.paths[0]: field path`, false},
		{`transforms: [{keep: {paths: [a]}}]`, `22: transforms[0].keep: unknown field "paths"`, true},
		{`transforms: [{exclude: {match: {name: ""}}}]`, `39: transforms[0].exclude.match.name: empty`, false},
		{`transforms: [{exclude: {match: {group: ""}}}]`, `40: transforms[0].exclude.match.group: empty; write "core"`, false},
		{`transforms: [{exclude: {match: {name: "["}}}]`, `39: transforms[0].exclude.match.name: "[" is not a valid glob`, false},
		{`transforms: [{labels: {set: {a: true}}}]`, `33: transforms[0].labels.set.a: YAML reads true as a boolean, but text belongs here; write "true"`, true},
		{`transforms: [{labels: {set: {a: b c}}}]`, `30: transforms[0].labels.set.a: "b c" is not a label's value`, false},
		{`transforms: [{annotations: {set: {a b: c}}}]`, `35: transforms[0].annotations.set.a b: not a valid key`, false},
		{`transforms: [{patch: {merge: {a: 1}, json: [{op: remove, path: /a}]}}]`, `14: transforms[0].patch: has both merge and json`, true},
		{`transforms: [{patch: {json: [{op: remove, path: a.b}]}}]`, `30: transforms[0].patch.json[0]: path must be a JSON pointer`, false},
		{`transforms: [{patch: {json: [{op: add, path: /a}]}}]`, `30: transforms[0].patch.json[0]: add needs a value`, false},
		{`sources: []`, `10: sources: empty`, false},
		{`sources: [{name: a, files: a, enabled: false}]`, `10: sources: empty: there is no enabled source`, false},
		{`sources: [app.yaml]`, `11: sources[0]: expected a map`, true},
		{`sources: [{files: a}]`, `11: sources[0].name: missing`, true},
		{`sources: [{name: a.b, files: a}]`, `18: source "a.b": name: "a.b" is not a DNS label`, true},
		{`sources: [{name: a, files: []}]`, `11: source "a": nothing to deploy`, false},
		{`sources: [{name: a, files: [""]}]`, `29: source "a": files[0]: empty`, false},
		{`sources: [{name: a, files: [null]}]`, `29: source "a": files[0]: expected text, found nothing`, true},
		{`sources: [{name: a, files: "ftp://x/a"}]`, `28: source "a": files[0]: only http and https URLs`, false},
		{`sources: [{name: a, files: a, enabled: maybe}]`, `40: source "a": enabled: expected true or false`, true},
		{`sources: [{name: a, files: a, chart: ./c}]`, `38: source "a": chart: a source has exactly one of`, false},
		{`sources: [{name: a, files: a, values: {a: 1}}]`, `39: source "a": values: only a chart takes this`, false},
		{`sources: [{name: a, chart: bitnami/redis}]`, `28: source "a": chart: there is no folder or file "bitnami/redis"`, false},
		{`sources: [{name: a, chart: redis, repo: bitnami}]`, `41: source "a": repo: expected the repository's URL`, false},
		{`sources: [{name: a, chart: ./c, repo: "https://x"}]`, `39: source "a": repo: repo goes with a chart's name`, false},
		{`sources: [{name: a, chart: ./c, release: A}]`, `42: source "a": release: "A" is not a release name`, false},
		{`sources: [{name: a, chart: ./c}, {name: b, chart: ./c, release: a}]`, `65: source "b": release: source "a" also installs the release "a"`, false},
		{`sources: [{name: a, files: a, wait: [{kind: Job}]}]`, `38: source "a": wait[0].condition: missing`, true},
		{`sources: [{name: a, files: a, needs: a}]`, `38: source "a": needs[0]: dependency cycle: a -> a`, false},
		{`sources: [{name: a, files: a, needs: b}, {name: b, files: b, needs: c}, {name: c, files: c, needs: b}]`, `100: source "c": needs[0]: dependency cycle: b -> c -> b`, false},
	}
}

func TestOneMistakeGetsOneMessage(t *testing.T) {
	for _, m := range invalidConfigs() {
		t.Run(m.line, func(t *testing.T) {
			_, err := load(t, withEnv(map[string]string{"EMPTY": ""}), m.text())
			wantProblems(t, err, "a.yaml:3:"+m.message)
		})
	}
}

func TestValidateAppliesTheRulesToAConfigBuiltInCode(t *testing.T) {
	cfg := config.Config{Name: "demo", Sources: []config.Source{{Name: "Ignored!", Enabled: new(false)}}}
	wantProblems(t, cfg.Validate(), "sources: empty")

	cfg.Sources = append(cfg.Sources, config.Source{Name: "app", Chart: "charts/app"})
	if err := cfg.Validate(); err != nil {
		t.Fatal(err)
	}

	cfg.APIVersion = "kdeploy/v2"
	cfg.Sources[1].Timeout = -time.Second
	cfg.Sources[1].Transforms = []config.Transform{{Name: "hpa", Paths: []string{"spec"}}}
	wantProblems(t, cfg.Validate(),
		`apiVersion: "kdeploy/v2" is not a format that this kdeploy reads`,
		`source "app": timeout: must not be negative`,
		`source "app": transforms[0].hpa.paths: not an option of this transform`)
}
