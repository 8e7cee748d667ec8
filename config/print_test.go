package config_test

import (
	"os"
	"strings"
	"testing"

	"github.com/kdeploy/kdeploy/config"
)

func TestThePrintedConfigShowsNoLogin(t *testing.T) {
	cfg := mustLoad(t, withEnv(map[string]string{"K": "token: hidden-1"}), header+`cluster: {kubeconfig: "${{ env.K }}"}
sources: [{name: a, chart: a, repo: "https://me:hidden-2@host/a", valuesFiles: [{path: "https://hidden-3@host/v.yaml", at: spec}], auth: {password: hidden-4}}]`)
	if text, err := cfg.YAML(); err != nil || strings.Contains(string(text), "hidden") || !strings.Contains(string(text), "@host/v.yaml") {
		t.Errorf("got %v:\n%s", err, text)
	}
}

func TestThePrintedConfigLoadsToTheSame(t *testing.T) {
	cfg := mustLoad(t, withEnv(nil), tenants, `secrets: {A: "vault://secret/a#b", B: {command: [a, "1"]}}
transforms: [hpa, {labels: {set: {a: "on"}}}]
sources:
  - {name: a, chart: ./a, wait: false, settle: 0s, handover: true, valuesFiles: [a.yaml, {path: b.yaml, at: spec}], values: {a: null, b: "1", c: "x\ny", d: [], e: 1.5}}
  - {name: b, files: b.yaml, wait: [{kind: A, ready: "true"}], timeout: 90s}
`)
	text, err := cfg.YAML()
	if err == nil {
		err = os.WriteFile("a.yaml", text, 0o600)
	}
	if err != nil {
		t.Fatal(err)
	}
	again, err := config.Load(t.Context(), []string{"a.yaml"}, withEnv(nil))
	if err != nil {
		t.Fatalf("%v in:\n%s", err, text)
	}
	for i := range cfg.Sources {
		cfg.Sources[i].Each = nil
	}
	wantEqual(t, again, cfg)
}
