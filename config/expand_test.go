package config_test

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/kdeploy/kdeploy/config"
	"github.com/kdeploy/kdeploy/internal/text/expand"
)

func TestLoneVariableKeepsItsType(t *testing.T) {
	cfg := mustLoad(t, withEnv(map[string]string{"N": "3", "TRICK": "${{ env.N }}"}), header+`
crds: {shards: "${{ env.N }}"}
vars:
  url: https://${{ vars.host }}
  host: example.com
  version: 1.10
  replicas: 2
  zones: [a, "${{ env.TRICK }}"]
  literal: {"$${{ vars.host }}": x}
sources:
  - name: app
    chart: oci://example.com/app
    version: ${{ vars.version }}
    values:
      typed: ["${{ vars.replicas }}", "${{ vars.zones }}", "${{ vars.literal }}"]
      text: ["${{ env.N }}", "v${{ vars.version }}", "${{ vars.url }}", "${{ .Value }} $X"]
      ${{ vars.host }}/key: 1
`)
	wantEqual(t, cfg.CRDs.Shards, 3)
	wantEqual(t, cfg.Sources[0].Version, "1.10")
	wantEqual(t, cfg.Sources[0].Values, map[string]any{
		"typed":           []any{int64(2), []any{"a", "${{ env.N }}"}, map[string]any{"${{ vars.host }}": "x"}},
		"text":            []any{"3", "v1.10", "https://example.com", "${{ .Value }} $X"},
		"example.com/key": int64(1),
	})
}

func TestVarOptionBeatsTheFileAndKeepsItsSpelling(t *testing.T) {
	opts := withEnv(nil)
	opts.Vars = map[string]string{
		"count": "5", "ratio": "0.5", "tag": "123", "version": "1.20", "needed": "x",
		"debug": "false", "zip": "007", "raw": "${{ env.X }}",
	}
	cfg := mustLoad(t, opts, header+oneSource+`vars: {count: 1, ratio: 1, tag: latest, version: 1.10, needed: "${{ env.UNSET }}"}`)
	wantEqual(t, cfg.Vars, map[string]any{
		"count": int64(5), "ratio": 0.5, "tag": "123", "version": "1.20", "needed": "x",
		"debug": false, "zip": "007", "raw": "${{ env.X }}",
	})
}

func TestExpandUsesTheLoadedVariablesAndEnvironment(t *testing.T) {
	cfg := mustLoad(t, withEnv(map[string]string{"TOKEN": "s3cret"}), header+oneSource+"vars: {v: 1.10, changed: 1, list: [a, 1]}")
	cfg.Vars["changed"] = []string{"x"}
	got, err := expandFile(t, cfg, "${{ vars.v }} ${{ vars.changed }} ${{ vars.list }} ${{ secret.TOKEN }}")
	if err != nil {
		t.Fatal(err)
	}
	wantEqual(t, got, `1.10 ["x"] ["a",1] s3cret`)
	wantEqual(t, cfg.Secrets(), []string{"s3cret"})

	_, err = expandFile(t, cfg, "a\n${{ vars.lists }}\n  ${{ file.gone }}")
	wantProblems(t, err, `line 2, column 1: vars.lists is not set; did you mean "list"?`, "line 3, column 3: file.gone: cannot read /nowhere/gone: no such file")
}

// expandFile expands a text as one of the first source's files.
func expandFile(t *testing.T, cfg *config.Config, text string) (string, error) {
	t.Helper()
	resolved, err := resolve(t, cfg, cfg.Sources[0].Name)
	text, failures := cfg.Parser().Replace(text, func(e *expand.Expression) (string, error) {
		value, err := resolved.Evaluate(e, "/nowhere")
		return value.Text, err
	})
	errs := []error{err}
	for _, failure := range failures {
		errs = append(errs, failure)
	}
	return text, errors.Join(errs...)
}

func TestConcurrentExpansionsRecordEverySecret(t *testing.T) {
	var want []string
	for i := range 8 {
		want = append(want, fmt.Sprint("value-", i))
		t.Setenv(fmt.Sprint("SECRET_", i), want[i])
	}
	cfg := &config.Config{Sources: []config.Source{{Name: "app", Files: []string{"app.yaml"}}}}
	var group sync.WaitGroup
	for i := range want {
		group.Go(func() {
			if _, err := expandFile(t, cfg, fmt.Sprintf("${{ secret.SECRET_%d }}", i)); err != nil {
				t.Error(err)
			}
		})
	}
	group.Wait()
	wantEqual(t, cfg.Secrets(), want)
}

func TestSecretsIncludePasswords(t *testing.T) {
	cfg := config.Config{
		State:   config.State{Backend: "postgres://me:p%40ss@db/state?password=other%21"},
		Sources: []config.Source{{Auth: config.Auth{Password: "registry-token"}}, {}},
	}
	wantEqual(t, cfg.Secrets(), []string{"registry-token", "other%21", "other!", "p%40ss", "p@ss"})
}

func TestNoMessageShowsASecret(t *testing.T) {
	text := strings.ReplaceAll(`
apiVersion: §
name: §
cluster: {kubeVersion: §}
state: {backend: "postgres://me:${{ secret.S }}@db/x"}
crds: {shards: §}
wait: §
timeout: §
vars: {copy: §, map: {§: 1}}
transforms:
  - §
  - "${{ vars.map }}"
  - labels: {set: {§: §}, match: {name: "[${{ vars.copy }}"}}
  - ignore: {paths: [§]}
  - patch: {json: [{op: §}]}
sources:
  - {name: §, namespace: §, chart: §, release: §, needs: [§], auth: "${{ vars.map }}", values: §}
  - {name: c, files: c, namespace: "in ${{ vars.map }}", timeout: "in ${{ vars.map }}"}
  - {name: b, needs: ["${{ secret.S }}x"], files: "${{ secret.S }}://x"}
`, "§", `"${{ secret.S }}"`)
	for _, secret := range []string{"Zq9 <&>Xw7", "Zq9\"\\Xw7\n", "Zq9`\tXw7%zz/../é", "Zq9.[Xw7", "Zq9\xffXw7"} {
		_, err := load(t, withEnv(map[string]string{"S": secret}), text)
		if err == nil || !strings.Contains(err.Error(), "[secret]") || strings.Contains(err.Error(), "Zq9") || strings.Contains(err.Error(), "Xw7") {
			t.Errorf("with the secret %q:\n%v", secret, err)
		}
	}
}

func TestShortSecretIsHiddenInsideLongerText(t *testing.T) {
	_, err := load(t, withEnv(map[string]string{"S": "Zq"}), header+oneSource+"timeout: in ${{ secret.S }} minutes")
	if err == nil || !strings.HasSuffix(err.Error(), `found "[secret]"`) {
		t.Errorf("got %v", err)
	}
}

func TestATextThatIsMadeWithAShortSecretIsSecret(t *testing.T) {
	cfg, err := load(t, withEnv(map[string]string{"PIN": "4711", "LONG": "hunter22", "PORT": "4711"}), `
apiVersion: kdeploy/v1
name: shop
vars: {short: "p${{ secret.PIN }}"}
sources:
  - name: app
    chart: ./app
    values: {a: "pin=${{ secret.PIN }}", b: "id=${{ vars.short }}", c: "pw=${{ secret.LONG }}", d: "port=${{ env.PORT }}"}
`)
	if err == nil {
		_, err = resolve(t, cfg, "app")
	}
	if err != nil {
		t.Fatal(err)
	}
	wantEqual(t, cfg.Secrets(), []string{"hunter22", "id=p4711", "pin=4711", "4711"})
}
