package config_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kdeploy/kdeploy/config"
	"github.com/kdeploy/kdeploy/internal/redact"
	"github.com/kdeploy/kdeploy/internal/sandbox"
	"github.com/kdeploy/kdeploy/internal/secretstore"
	"github.com/kdeploy/kdeploy/internal/text/expand"
)

func TestWhatIsMadeFromASecretIsSecret(t *testing.T) {
	for text, want := range map[string][]string{
		"${{ secret.PW_a.reverse() }}":                             {"eno-tsrif", "first-one"},
		"${{ outputs.infra.token.upperAscii() }}":                  {"OUTPUT-TOKEN"},
		"${{ {'user': 'admin', 'key': secret.PW_a.split('-')} }}":  {"first-one", "first", "one"},
		"${{ merge({'host': vars.db.host}, {'a': secret.PW_a}) }}": {"first-one"},
		"${{ outputs.infra.host + '!' }}":                          {},
		"${{ environment == 'dev' ? secret.PW_a : 'none' }}":       {},
	} {
		cfg, err := loadExpression(t, text)
		if err != nil {
			t.Fatal(err)
		}
		wantEqual(t, len(cfg.Secrets()), 0)
		if _, err := resolve(t, cfg, "app"); err != nil {
			t.Fatal(err)
		}
		wantEqual(t, append([]string{}, cfg.Secrets()...), want)
	}

	for _, lookup := range []string{"{'a': 1}", "env", "secret", "outputs", "outputs.infra"} {
		cfg, err := loadExpression(t, "${{ "+lookup+"[secret.PW_a.reverse()] }}")
		if err == nil {
			_, err = resolve(t, cfg, "app")
		}
		if err == nil || strings.Contains(err.Error(), "tsrif") || !strings.Contains(err.Error(), "cluster.yaml:18:10") {
			t.Errorf("%s: got %v", lookup, err)
		}
	}
}

func TestASecretInAVariableStaysTextInAFile(t *testing.T) {
	cfg := mustLoad(t, withEnv(map[string]string{"PIN": "0123456"}), header+oneSource+`vars: {pin: "${{ secret.PIN }}", plain: "0123"}`)
	resolved, _ := resolve(t, cfg, "app")
	for name, want := range map[string]expand.Value{"pin": {Text: "0123456"}, "plain": {Text: "0123", IsYAML: true}} {
		got, _ := resolved.Evaluate(expand.Reference(expand.Ref{Scope: expand.Vars, Name: name}), "")
		wantEqual(t, got, want)
	}
}

func TestWhatCannotWaitForASecretSaysSo(t *testing.T) {
	for keys, want := range map[string]string{
		`enabled: "${{ secret.A == 'a' }}"`:                    "cannot decide this",
		`valuesFiles: [{path: a, if: "${{ secret.A }}"}]`:      "cannot decide this",
		`values: "${{ {'a': secret.A + 'b'} }}"`:               "move the expression to a key",
		`enabled: "${{ envirxnment == 'a' }}"`:                 `did you mean "environment"?`,
		`valuesFiles: [{pth: a}]`:                              `did you mean "path"?`,
		`valuesFiles: [{path: a, at: "a[*]"}]`:                 "at one place",
		`valuesFiles: [{path: "https://a/b", optional: true}]`: "only a local file",
	} {
		if _, err := load(t, withEnv(map[string]string{"A": "a"}), header+"sources: [{name: a, chart: ./a, "+keys+"}]"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s\n got %v\nwant %s", keys, err, want)
		}
	}
}

func TestASecretIsReadWhenItIsNeededAndOnce(t *testing.T) {
	cfg := mustLoad(t, withEnv(nil), header+`
secrets:
  A: {command: [sh, -c, "echo read >>reads; echo from-command"]}
  DOWN: {command: [./missing]}
vars: {unused: "${{ secret.DOWN }}"}
sources:
  - {name: a, chart: ./a, values: {a: "${{ secret.A }}", b: "${{ secret.A + '!' }}"}}
  - {name: down, chart: ./a, values: {a: "${{ secret.?DOWN.orValue('') }}"}}
  - {name: login, chart: "oci://a/b", auth: {username: me, password: "${{ secret.DOWN }}"}}
`)
	reads := func() string { text, _ := os.ReadFile("reads"); return string(text) }
	unread, err := cfg.Resolve("a", nil, secretstore.Without())
	if err != nil || reads() != "" || len(unread.UnreadSecrets()) != 1 || len(sandbox.StandInsIn(fmt.Sprint(unread.Source.Values))) != 2 {
		t.Fatalf("without the stores: %v, %v, %q", unread.Source.Values, err, reads())
	}
	resolved, err := resolve(t, cfg, "a")
	if err != nil {
		t.Fatal(err)
	}
	wantEqual(t, resolved.Source.Values, map[string]any{"a": "from-command", "b": "from-command!"})
	wantEqual(t, reads(), "read\n")

	if _, err := resolve(t, cfg, "down"); err == nil || !strings.Contains(err.Error(), "secret.DOWN") {
		t.Errorf("a store that fails must not count as a secret that is unset; got %v", err)
	}
	login, err := cfg.ResolveAddress(t.Context(), "login", &redact.Mask{})
	if err != nil || login.Source.Auth != (config.Auth{}) || !login.IsLocated() {
		t.Errorf("got %+v, %v", login.Source.Auth, err)
	}
}

func TestOnlyWorkWithAClusterRequiresTheSecretsOfItsPlace(t *testing.T) {
	inFolder(t, map[string]string{"cluster.yaml": header + oneSource + `secrets: {PG: {command: [echo, pg-password]}}
state: {backend: "postgres://me:${{ secret.PG }}@db/state"}
cluster: {kubeconfig: "${{ secret.KUBECONFIG }}"}`})
	if _, err := config.LoadOffline(t.Context(), nil, withEnv(nil)); err != nil {
		t.Error(err)
	}
	_, err := config.LoadIdentity(t.Context(), nil, withEnv(nil))
	wantProblems(t, err, "cluster.yaml:6:23: cluster.kubeconfig: secret.KUBECONFIG is not set")
	cfg, err := config.LoadIdentity(t.Context(), nil, withEnv(map[string]string{"KUBECONFIG": "kubeconfig-text"}))
	if err != nil {
		t.Fatal(err)
	}
	wantEqual(t, cfg.State.Backend, "postgres://me:pg-password@db/state")
	if text, _ := cfg.YAML(); strings.Contains(string(text), "kubeconfig-text") || strings.Contains(string(text), "pg-password") {
		t.Errorf("a secret is printed:\n%s", text)
	}
}

func TestASandboxRunsNoCommandAndReadsNothingOutside(t *testing.T) {
	dir := inFolder(t, map[string]string{"outside.yaml": "a: b", "repo/cluster.yaml": header + `secrets: {A: {command: [touch, ran]}}
sources: [{name: a, chart: ./a, namespace: "${{ secret.A }}", values: {a: "${{ secret.A }}", b: "${{ env.STAGE == 'prod' ? 1 : 2 }}"}}]`,
		"repo/reads.yaml": `vars: {a: "${{ yaml('../outside.yaml') }}"}`, "repo/each.yaml": `sources: [{name: a, each: "${{ env.ALL.split(',') }}"}]`})
	ctx := sandbox.New(filepath.Join(dir, "repo")).Enter(t.Context())
	cfg, err := config.Load(ctx, []string{"repo/cluster.yaml"}, config.LoadOptions{})
	if err != nil {
		t.Fatal(err)
	}
	resolved, err := resolve(t, cfg, "a")
	if _, statErr := os.Stat("repo/ran"); err != nil || statErr == nil {
		t.Fatalf("got %v, and the command has run: %t", err, statErr == nil)
	}
	wantEqual(t, resolved.Source.Values, map[string]any{"a": sandbox.SecretStandIn("Atouch ran"), "b": sandbox.EnvStandIn("STAGE")})
	for _, overlay := range []string{"repo/reads.yaml", "repo/each.yaml"} {
		if _, err := config.Load(ctx, []string{"repo/cluster.yaml", overlay}, config.LoadOptions{}); err == nil || !strings.Contains(err.Error(), "--trust") {
			t.Errorf("%s: got %v", overlay, err)
		}
	}
}
