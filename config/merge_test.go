package config_test

import (
	"testing"
	"time"

	"github.com/kdeploy/kdeploy/config"
)

func TestLaterFilesMergeOverEarlierOnes(t *testing.T) {
	got := mustLoad(t, withEnv(nil), header+`
cluster: {context: dev, kubeVersion: "1.34"}
timeout: 1m
vars: {size: small, gone: x, common: {a: 1, b: 1}}
transforms: [hpa]
sources:
  - {name: first, files: [/a, /b], timeout: 2m}
  - {name: second, files: /a}
  - name: app
    chart: oci://example.com/app
    needs: [first]
    valuesFiles: /base.yaml
    transforms: [keep]
    values:
      size: ${{ vars.size }}
      shared: ${{ vars.common }}
      replaced: ${{ secret.UNSET }}
      resources: {cpu: 1, memory: 1Gi}
      transforms: [a]
`, `
cluster: {context: prod}
timeout: null
vars: {size: large, gone: null}
transforms: [autopilot]
sources:
  - {name: last, files: /z}
  - name: app
    needs: [last]
    valuesFiles: [/prod.yaml]
    transforms: [ca-bundle]
    values: {shared: {b: 2}, replaced: plain, resources: {cpu: null}, transforms: [b]}
  - {name: first, files: [/c], timeout: null}
  - {name: second, enabled: false}
`, "# nothing yet\n", `
sources:
  - {name: app, valuesFiles: /local.yaml}
  - {name: last, files: null, kustomize: /k}
`)
	wantEqual(t, got, &config.Config{
		APIVersion: config.APIVersion, Name: "demo", Dir: got.Dir, Timeout: 10 * time.Minute,
		Cluster:    config.Cluster{Context: "prod", KubeVersion: "1.34"},
		State:      config.State{Backend: "kubernetes://kdeploy-system"},
		Vars:       map[string]any{"size": "large", "common": map[string]any{"a": int64(1), "b": int64(1)}},
		Transforms: []config.Transform{{Name: "hpa"}, {Name: "autopilot"}},
		Sources: []config.Source{{Name: "first", Files: []string{"/c"}}, {
			Name: "app", Release: "app", Chart: "oci://example.com/app", Needs: []string{"last"},
			ValuesFiles: []string{"/base.yaml", "/prod.yaml", "/local.yaml"},
			Transforms:  []config.Transform{{Name: "keep"}, {Name: "ca-bundle"}},
			Values: map[string]any{
				"size": "large", "replaced": "plain", "transforms": []any{"b"},
				"shared":    map[string]any{"a": int64(1), "b": int64(2)},
				"resources": map[string]any{"cpu": nil, "memory": "1Gi"},
			},
		}, {Name: "last", Kustomize: "/k"}},
	})
}

func TestProblemsNameTheFileThatHoldsThem(t *testing.T) {
	_, err := load(t, withEnv(nil),
		header+"sources:\n  - {name: app, files: a, timeout: soon}\n",
		"sources:\n  - {name: app, namespace: Big}\n  - {name: app, files: b}\n")
	wantProblems(t, err,
		`a.yaml:4:36: source "app": timeout: expected a positive duration`,
		`b.yaml:2:28: source "app": namespace: "Big" is not a DNS label`,
		`b.yaml:3:12: source "app": name: duplicate name`)
}

func TestMisshapenSourcesInAnEarlierFileAreNotDropped(t *testing.T) {
	_, err := load(t, withEnv(nil), header+"sources: {name: base, files: a}\n", oneSource)
	wantProblems(t, err, `a.yaml:3:10: sources: expected a list`)
}

func TestPathsStartAtTheFileThatHoldsThem(t *testing.T) {
	dir := inFolder(t, map[string]string{
		"my báse [1]/cluster.yaml": header + `
vars: {extra: [extra.yaml]}
sources:
  - {name: files, files: [a.yaml, ../*.yml, "https://example.com/a.yaml"]}
  - {name: listed, files: a.yaml}
  - {name: local, kustomize: .}
  - {name: git, kustomize: "git@example.com:org/repo.git//base"}
  - {name: chart, chart: charts/app, valuesFiles: [v.yaml], values: {a: "${{ file.note.txt }}"}}
`,
		"my báse [1]/charts/app/Chart.yaml": "", "my báse [1]/note.txt": "base\n", "prod/note.txt": "prod",
		"prod/prod.yaml": `
state: {backend: "file://./state?no_tmp_dir=true"}
sources:
  - {name: listed, files: "${{ vars.extra }}"}
  - {name: chart, valuesFiles: [v.yaml], auth: {caFile: ca.pem}, values: {b: "${{ file.note.txt }}"}}
`})
	got, err := config.Load(t.Context(), []string{"my báse [1]/cluster.yaml", "prod/prod.yaml"}, config.LoadOptions{})
	if err != nil {
		t.Fatal(err)
	}
	base, prod := dir+"/my báse [1]", dir+"/prod"
	wantEqual(t, got.Dir, base)
	wantEqual(t, got.State.Backend, "file://"+prod+"/state?no_tmp_dir=true")
	wantEqual(t, got.Sources, []config.Source{
		{Name: "files", Files: []string{base + "/a.yaml", dir + "/*.yml", "https://example.com/a.yaml"}},
		{Name: "listed", Files: []string{prod + "/extra.yaml"}},
		{Name: "local", Kustomize: base},
		{Name: "git", Kustomize: "git@example.com:org/repo.git//base"},
		{
			Name: "chart", Release: "chart", Chart: base + "/charts/app", Auth: config.Auth{CAFile: prod + "/ca.pem"},
			ValuesFiles: []string{base + "/v.yaml", prod + "/v.yaml"}, Values: map[string]any{"a": "base\n", "b": "prod"},
		},
	})
}
