package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kdeploy/kdeploy/internal/testing/testserver"
	"github.com/kdeploy/kdeploy/stacks/report"
)

func (p *project) read(name string) string {
	p.t.Helper()
	text, err := os.ReadFile(filepath.Join(p.dir, name))
	must(p.t, err)
	return string(text)
}

func TestImportingWhatHelmfileHasInstalledChangesNoPod(t *testing.T) {
	t.Parallel()
	repo := testserver.NewChartRepo(t, testserver.Login{})
	repo.PushChart(t, corpus(t, "redis"))
	repo.PushChart(t, corpus(t, "ingress-nginx"))
	p := newProject(t, map[string]string{
		"random/Chart.yaml": chartYAML,
		"random/templates/login.yaml": `{apiVersion: v1, kind: Secret, metadata: {name: login}, stringData: {
			made: a{{ randAlphaNum 20 }}, url: 'db://app:{{ .Values.db.key }}@db', pin: '{{ int .Values.pin }}', file: {{ tpl .Values.file . | quote }}}}`,
		"helmfile.yaml": fmt.Sprintf(`
repositories: [{name: local, url: %q}]
releases:
  - {name: cache, namespace: cache, chart: local/redis, values: [{replica: {replicaCount: 1}}]}
  - {name: cache, namespace: other, chart: local/redis, values: [{architecture: standalone, auth: {password: a-given-password}}]}
  - {name: ingress, namespace: ingress, chart: local/ingress-nginx}
  - {name: cert-manager, namespace: cert-manager, chart: %q, values: [{crds: {enabled: true}, startupapicheck: {enabled: false}}]}
  - {name: random, namespace: random, chart: ./random, values: [{db: {key: "my: own-key"}, pin: 123456, literal: '${{ vars.x }}', file: 'code=templated-key host={{ .Release.Name }}'}]}
`, repo.URL, corpus(t, "cert-manager/chart")),
	})
	p.useOwnCluster()
	p.env = append(p.env, "PATH="+filepath.Dir(toolOrSkip(t, "helm")), "HELMFILE_UPGRADE_NOTICE_DISABLED=true")
	p.startTool("helmfile", "sync").succeeds()
	everything := func() string {
		return p.kubectl("get", "secrets,deployments,statefulsets", "-A", "-l", "app.kubernetes.io/managed-by=Helm", "-o", "jsonpath={.items[*].data} {.items[*].spec.template}")
	}
	before := everything()

	// A chart that no repository has leaves a gap.
	p.start("import", "helm", "-c", "gap/cluster.yaml", "-n", "random").exits(0).says("Fill in where the chart is, for: random")
	p.env = append(p.env, "RANDOM_DB_KEY=my: own-key", "RANDOM_FILE=code=templated-key host={{ .Release.Name }}", "RANDOM_PIN=123456", "CACHE_OTHER_AUTH_PASSWORD=a-given-password")
	p.start("validate", "-c", "gap/cluster.yaml").exits(1).says(`cluster.yaml:\d+:\d+: source "random": chart: .* set repo`)
	p.start("import", "helm", "missing").exits(1).says(`there is no Helm release "missing"`)

	importAll := []string{"import", "helm", "--chart", "cert-manager=" + corpus(t, "cert-manager/chart"), "--chart", "random=random"}
	run := p.start(importAll...).exits(0).says(`(?s)CACHE_OTHER_AUTH_PASSWORD .*RANDOM_DB_KEY .*RANDOM_PIN `)
	equal(t, "a difference is listed in "+run.output(), strings.Contains(run.output(), "differ") || strings.Contains(run.output(), "not compared"), false)
	written := run.output() + p.read("cluster.yaml") + fmt.Sprint(readTree(t, filepath.Join(p.dir, "values")))
	equal(t, "a secret is written", strings.Contains(written, "given-password") || strings.Contains(written, "own-key"), false)
	equal(t, "a values file", p.read("values/random.yaml"), "db:\n  key: ${{ secret.RANDOM_DB_KEY }}\nfile: ${{ secret.RANDOM_FILE }}\nliteral: $${{ vars.x }}\npin: ${{ secret.RANDOM_PIN }}\n")
	p.start(importAll...).exits(0).says("Nothing was written")

	var planned report.Report
	must(t, json.Unmarshal([]byte(p.start("preview", "--adopt", "--json").exits(0).stdout.String()), &planned))
	equal(t, "the plan", planned.Summary, report.Summary{Adopt: len(planned.Changes)})
	equal(t, "the extras", fmt.Sprint(planned.Extras), "[]")
	for _, change := range planned.Changes {
		for _, field := range change.Fields {
			equal(t, "a change to "+change.String(), field.Path, `metadata.labels["kdeploy.io/deployment"]`)
		}
	}
	p.expect(planned.Summary, "up", "--adopt")
	equal(t, "the passwords and the pods' templates are the same", everything() == before, true)
	equal(t, "the extras afterwards", len(p.expect(report.Summary{Same: planned.Summary.Adopt}, "preview", "--detailed-exitcode").Extras), 0)
}

func TestOutdatedListsAndUpdates(t *testing.T) {
	t.Parallel()
	repo, registry := testserver.NewChartRepo(t, testserver.Login{}), testserver.NewRegistry(t, testserver.Login{})
	var image string
	published := t.TempDir()
	files := testserver.NewFiles(t, published, testserver.Login{})
	publish := func(versions ...string) {
		for _, version := range versions {
			dir := testserver.WriteFiles(t, t.TempDir(), map[string]string{
				"Chart.yaml":       "{apiVersion: v2, name: app, version: " + version + "}",
				"templates/a.yaml": "{apiVersion: v1, kind: ConfigMap, metadata: {name: '{{ .Release.Name }}'}, data: {version: '{{ .Chart.Version }}'}}",
			})
			testserver.WriteFiles(t, published, map[string]string{version + ".yaml": "{apiVersion: v1, kind: Namespace, metadata: {name: shop}}"})
			repo.PushChart(t, dir)
			image = registry.PushChart(t, dir)
		}
	}
	publish("1.0.0")
	config := func(exact string) string {
		return strings.ReplaceAll(fmt.Sprintf("\ufeff"+`apiVersion: kdeploy/v1
name: shop
vars: {app: &app "%[1]s"}   # 1.0.0 was good
sources:
  - {name: exact, chart: app, repo: %[2]q, version: %[1]s}
  - {name: variable, chart: %[3]q, version: '${{ vars.app }}', auth: {plainHTTP: true}}
  - {name: anchor, chart: app, repo: %[2]q, version: *app}

  - {name: range, chart: app, repo: %[2]q, version: ^1.0.0}
  - {name: early, chart: app, repo: %[2]q, version: '>=1.0.0-0'}
  - {name: outside, chart: %[3]q, version: '${{ env.VERSION }}', auth: {plainHTTP: true}}
  - {name: url, files: '%[4]s/${{ vars.app }}.yaml'}
`, exact, repo.URL, image, files.URL), "\n", "\r\n")
	}
	p := newProject(t, map[string]string{"cluster.yaml": config("1.0.0")})
	p.env = append(p.env, "VERSION=1.0.0")
	p.start("pin").exits(0)
	publish("1.10.0", "2.0.0", "3.0.0-rc.1")

	p.start("outdated").exits(0).says(`exact +app +1.0.0 +1.0.0 +1.0.0 +2.0.0\n`).says(`variable +oci:\S+ +1.0.0 +1.0.0 +1.0.0 +2.0.0\n`).
		says(`range +app +\^1.0.0 +1.0.0 +1.10.0 +2.0.0\n`).says(`early .* 1.0.0 +3.0.0-rc.1 +3.0.0-rc.1\n`)
	equal(t, "the config after a listing", p.read("cluster.yaml"), config("1.0.0"))
	p.start("outdated", "--update", "--only", "anchor").exits(0).says("shares its version")
	p.start("outdated", "--update", "--json").exits(0).says(`outside: not updated to 2.0.0`).says(`"updated": "1.10.0"`)
	equal(t, "the config", p.read("cluster.yaml"), config("2.0.0"))
	p.start("render", "--offline").exits(0).says(`(?s)version: 2.0.0.*version: 2.0.0.*version: 2.0.0.*version: 1.10.0.*version: 3.0.0-rc.1.*version: 1.0.0`)
}
