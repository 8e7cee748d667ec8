package config_test

import (
	"testing"

	"github.com/kdeploy/kdeploy/config"
)

func TestAnEnvironmentWinsOverItsFilesAndLosesToVar(t *testing.T) {
	inFolder(t, map[string]string{
		"deploy/cluster.yaml": header + oneSource + `
cluster: {context: base, kubeVersion: "1.34"}
vars: {a: base, b: base, c: base, d: base}
environments:
  prod: {context: "gke-${{ vars.c }}", files: ["envs/${{ vars.c }}.yaml"], vars: {c: prod, d: prod}}
  other: {vars: {a: "${{ secret.UNSET }}"}}
  bare:
`,
		"deploy/envs/prod.yaml": "{cluster: {context: file}, vars: {b: file, c: file, d: file}}",
	})
	paths := []string{"deploy/cluster.yaml"}
	cfg, err := config.Load(t.Context(), paths, config.LoadOptions{Environment: "prod", Vars: map[string]string{"d": "flag"}})
	if err != nil {
		t.Fatal(err)
	}
	wantEqual(t, cfg.Vars, map[string]any{"a": "base", "b": "file", "c": "prod", "d": "flag"})
	wantEqual(t, cfg.Cluster, config.Cluster{Context: "gke-prod", KubeVersion: "1.34"})
	wantEqual(t, cfg.Files, []string{"deploy/cluster.yaml", "deploy/envs/prod.yaml"})
	wantEqual(t, len(cfg.OtherEnvironments(t.Context())), 2)

	names, err := config.Environments(t.Context(), paths)
	wantEqual(t, err, nil)
	wantEqual(t, names, []string{"prod", "other", "bare"})
}

func TestMistakesInEnvironments(t *testing.T) {
	for _, c := range []struct{ text, chosen, want string }{
		{"environments: {prod: {}}", "", "a.yaml:4:15: this config has environments; choose with -e from prod"},
		{"", "prod", `a.yaml:1:1: there is no environment "prod", since this config has none`},
		{"environments: {prod: {}, qa: {contxt: x}}", "prod", `a.yaml:4:31: environments.qa: unknown field "contxt"; did you mean "context"?`},
		{"environments: {Prod: {}}", "Prod", `a.yaml:4:16: environments.Prod: "Prod" is not a DNS label`},
		{"environments: [prod]", "prod", "a.yaml:4:15: environments: expected a map of names"},
		{"environments: {prod: {context: ''}}", "prod", "a.yaml:4:32: cluster.context: empty"},
		{"environments: {prod: {files: a.yaml}}", "prod", "a.yaml:4:15: environments: an environment's file cannot have environments"},
		{"environment: {prod: {}}", "", `a.yaml:4:1: unknown field "environment"; did you mean "environments"?`},
	} {
		t.Run(c.text, func(t *testing.T) {
			_, err := load(t, config.LoadOptions{Environment: c.chosen}, header+oneSource+c.text)
			wantProblems(t, err, c.want)
		})
	}
}
