package config_test

import (
	"errors"
	"io/fs"
	"path/filepath"
	"testing"
	"time"

	"github.com/kdeploy/kdeploy/config"
)

const everyKey = header + `
cluster: {context: prod, kubeVersion: 1.30}
state: {backend: s3://bucket/prefix, secretsProvider: awskms://alias/deploy}
crds: {shards: 4}
vars: {domain: example.com}
wait: false
timeout: 5m
transforms:
  - autopilot
  - keep:
  - labels: {set: {tier: web, version: 1.10}}
sources:
  - name: certs
    namespace: certs
    chart: cert-manager
    repo: https://charts.example.com
    version: 1.10
    valuesFiles: [/values.yaml]
    values: {host: "www.${{ vars.domain }}"}
    auth: {username: me, password: hunter2, caFile: /ca.pem, plainHTTP: true}
    createNamespace: false
    hooks: false
    wait: true
  - name: issuers
    files: https://example.com/all.yaml
    substitute: true
    needs: [certs]
    wait: [{kind: ClusterIssuer, name: "le-*", condition: Ready}]
  - name: argocd
    kustomize: github.com/example/repo//base?ref=v1
    timeout: 1h30m
    wait: false
    transforms:
      - ignore:
          match: {group: apps, kind: Deployment, name: argocd-*, namespace: argocd, labels: {a: b}}
          paths: ["spec.containers[*].image"]
      - patch: {merge: {spec: {replicas: 2, paused: null}}}
      - patch: {json: [{op: add, path: /spec/x, value: 1}]}
      - images: {rewrite: {docker.io: "mirror.${{ vars.domain }}"}}
`

func TestEveryKeyIsRead(t *testing.T) {
	got := mustLoad(t, config.LoadOptions{}, everyKey)
	dir, _ := filepath.Abs(".")
	wantEqual(t, got, &config.Config{
		APIVersion: config.APIVersion, Name: "demo", Dir: dir,
		Cluster: config.Cluster{Context: "prod", KubeVersion: "1.30"},
		State:   config.State{Backend: "s3://bucket/prefix", SecretsProvider: "awskms://alias/deploy"},
		CRDs:    config.CRDs{Shards: 4},
		Vars:    map[string]any{"domain": "example.com"},
		Wait:    new(false), Timeout: 5 * time.Minute,
		Transforms: []config.Transform{
			{Name: "autopilot"}, {Name: "keep"},
			{Name: "labels", Set: map[string]string{"tier": "web", "version": "1.10"}},
		},
		Sources: []config.Source{{
			Name: "certs", Namespace: "certs", Chart: "cert-manager", Repo: "https://charts.example.com",
			Version: "1.10", Release: "certs", ValuesFiles: []string{"/values.yaml"},
			Values:          map[string]any{"host": "www.example.com"},
			Auth:            config.Auth{Username: "me", Password: "hunter2", CAFile: "/ca.pem", PlainHTTP: true},
			CreateNamespace: new(false), Hooks: new(false), Wait: &config.Wait{},
		}, {
			Name: "issuers", Files: []string{"https://example.com/all.yaml"}, Substitute: true, Needs: []string{"certs"},
			Wait: &config.Wait{Conditions: []config.Condition{{Kind: "ClusterIssuer", Name: "le-*", Condition: "Ready"}}},
		}, {
			Name: "argocd", Kustomize: "github.com/example/repo//base?ref=v1", Timeout: 90 * time.Minute, Wait: &config.Wait{Skip: true},
			Transforms: []config.Transform{
				{Name: "ignore", Paths: []string{"spec.containers[*].image"}, Match: config.Match{
					Group: "apps", Kind: "Deployment", Name: "argocd-*", Namespace: "argocd", Labels: map[string]string{"a": "b"},
				}},
				{Name: "patch", Merge: map[string]any{"spec": map[string]any{"replicas": int64(2), "paused": nil}}},
				{Name: "patch", JSON: []map[string]any{{"op": "add", "path": "/spec/x", "value": int64(1)}}},
				{Name: "images", Rewrite: map[string]string{"docker.io": "mirror.example.com"}},
			},
		}},
	})
	if err := got.Validate(); err != nil {
		t.Errorf("a loaded config is not valid: %v", err)
	}
}

func TestValuesArriveAsHelmWouldReadThem(t *testing.T) {
	cfg := mustLoad(t, config.LoadOptions{}, header+`
sources:
  - name: app
    chart: ./app
    values:
      camelCase: {grafana.ini: {a.b/c: null}}
      big: 9007199254740993
      huge: [18446744073709551615, 123456789012345678901234567890]
      numbers: [0.5, -3, 0644, 0x10, 1e3]
      switches: [no, "no", On, true, !!str yes]
      text: [2024-01-02, "1.10", 1.2.3, .inf, 12:30, <<]
      on: {80: http, true: x}
      empty: [{}, [], "", ~]
`)
	wantEqual(t, cfg.Sources[0].Values, map[string]any{
		"camelCase": map[string]any{"grafana.ini": map[string]any{"a.b/c": nil}},
		"big":       int64(9007199254740993),
		"huge":      []any{"18446744073709551615", "123456789012345678901234567890"},
		"numbers":   []any{0.5, int64(-3), int64(420), int64(16), 1000.0},
		"switches":  []any{false, "no", true, true, "yes"},
		"text":      []any{"2024-01-02", "1.10", "1.2.3", ".inf", "12:30", "<<"},
		"on":        map[string]any{"80": "http", "true": "x"},
		"empty":     []any{map[string]any{}, []any{}, "", nil},
	})
}

func TestSettleCanBeZeroAtEachLevel(t *testing.T) {
	text := header + "settle: 5s\nsources: [{name: a, files: a}, {name: b, files: b, settle: 0s}, {name: c, files: c, settle: 1m}]"
	settles := func(opts config.LoadOptions) (all []time.Duration) {
		cfg := mustLoad(t, opts, text)
		for _, source := range cfg.Sources {
			all = append(all, cfg.SourceSettle(source))
		}
		return all
	}
	wantEqual(t, settles(config.LoadOptions{}), []time.Duration{5 * time.Second, 0, time.Minute})
	wantEqual(t, settles(config.LoadOptions{Settle: new(time.Duration(0))}), []time.Duration{0, 0, time.Minute})
	wantEqual(t, new(config.Config).SourceSettle(config.Source{}), 10*time.Second)
}

func TestTimeoutOptionReplacesOnlyTheTopLevel(t *testing.T) {
	text := header + "timeout: 5m\nsources: [{name: a, files: a}, {name: b, files: b, timeout: 1h}]"
	cfg := mustLoad(t, config.LoadOptions{Timeout: time.Second}, text)
	wantEqual(t, cfg.SourceTimeout(cfg.Sources[0]), time.Second)
	wantEqual(t, cfg.SourceTimeout(cfg.Sources[1]), time.Hour)
	wantEqual(t, new(config.Config).SourceTimeout(config.Source{}), 10*time.Minute)
}

func TestDisabledSourceIsDroppedUnread(t *testing.T) {
	cfg := mustLoad(t, withEnv(map[string]string{"EXTRA": "false"}), header+`
sources:
  - name: extra
    enabled: ${{ env.EXTRA }}
    chart: ${{ vars.unset }}
    values: {password: "${{ secret.UNSET }}"}
  - {name: app, files: app.yaml}
`)
	wantEqual(t, cfg.Sources, []config.Source{{Name: "app", Files: []string{filepath.Join(cfg.Dir, "app.yaml")}}})
}

func TestMissingFileSuggestsInit(t *testing.T) {
	inFolder(t, nil)
	_, err := config.Load(t.Context(), nil, config.LoadOptions{})
	wantProblems(t, err, `cluster.yaml: no such file or directory; create a config with "kdeploy init"`)
	if !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("%v is not fs.ErrNotExist", err)
	}
}

func TestIdentityIgnoresWhatItDoesNotNeed(t *testing.T) {
	dir := inFolder(t, map[string]string{"cluster.yaml": `
apiVersion: kdeploy/v1
name: app-${{ vars.stage }}
state: {backend: "file://state"}
vars: {stage: prod, token: "${{ secret.UNSET }}"}
transforms: [unheard-of]
sources:
  - {name: a, kustomise: x, enabled: "${{ vars.token }}", needs: [gone]}
  - {name: b, enabled: false}
`})
	got, err := config.LoadIdentity(t.Context(), nil, withEnv(nil))
	if err != nil {
		t.Fatal(err)
	}
	wantEqual(t, got, &config.Config{
		APIVersion: config.APIVersion, Name: "app-prod", Dir: dir, Timeout: 10 * time.Minute,
		State: config.State{Backend: "file://" + dir + "/state"}, Sources: []config.Source{{Name: "a"}},
	})
}

func TestIdentityRefusesWhatCouldMeanAnotherDeployment(t *testing.T) {
	inFolder(t, map[string]string{"cluster.yaml": header + "clustr: {context: prod}\nstate:\n  backend: ${{ env.UNSET }}\n"})
	_, err := config.LoadIdentity(t.Context(), nil, withEnv(nil))
	wantProblems(t, err,
		`cluster.yaml:3:1: unknown field "clustr"; did you mean "cluster"?`,
		`cluster.yaml:5:12: state.backend: env.UNSET is not set`)
}
