package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kdeploy/kdeploy/internal/testing/teststore"
	"github.com/kdeploy/kdeploy/stacks/report"
)

func TestSecretsAreReadOnlyForTheSourcesThatNeedThem(t *testing.T) {
	t.Parallel()
	vault := teststore.StartVault(t)
	vault.Put(t, "db", map[string]string{"password": "first-password"})
	p := newProject(t, map[string]string{
		"db.yaml": "{apiVersion: v1, kind: Secret, metadata: {name: db}, stringData: {password: '${{ secret.DB }}', loud: '${{ secret.DB.upperAscii() }}'}}\n---\n" +
			"{apiVersion: v1, kind: ConfigMap, metadata: {name: db}, data: {level: info}}",
		"chart/Chart.yaml": "{apiVersion: v2, name: app, version: 1.0.0}",
		"chart/templates/all.yaml": `{{ if not (hasPrefix "tk-" .Values.token) }}{{ fail "token must start with tk-" }}{{ end }}
{apiVersion: v1, kind: ConfigMap, metadata: {name: app}, data: {token: {{ .Values.token }}, reversed: {{ .Values.reversed }}}}`,
		"plain.yaml": configMaps("plain", 2),
	})
	config := fmt.Sprintf(`apiVersion: kdeploy/v1
name: %s
secrets:
  DB: vault://secret/data/db#password
  TOKEN: {command: [/bin/sh, -c, 'echo read >>reads; echo tk-from-command']}
sources:
  - {name: plain, namespace: %[1]s, files: plain.yaml, outputs: {name: {kind: Namespace, name: %[1]s, path: metadata.name}}}
  - {name: db, namespace: %[1]s, files: db.yaml, substitute: true}
  - {name: app, namespace: '${{ outputs.plain.name }}', chart: ./chart, values: {token: '${{ secret.TOKEN }}', reversed: '${{ secret.TOKEN.reverse() }}'}}
`, p.id)
	p.write(map[string]string{"cluster.yaml": config})
	var seen strings.Builder
	run := func(code int, args ...string) *process {
		t.Helper()
		done := p.start(args...).exits(code)
		seen.WriteString(done.output())
		return done
	}
	reads := func() int {
		text, _ := os.ReadFile(filepath.Join(p.dir, "reads"))
		return strings.Count(string(text), "read")
	}

	run(0, "validate").says("db: checked with a stand-in").says("Not checked: app")
	run(0, "pin")
	run(0, "outdated")
	equal(t, "reads without a run", reads(), 0)

	// A store that is down stops the run before any write, also for a source that is deferred.
	without := p.env
	p.env = append(p.env, vault.Env()...)
	p.write(map[string]string{"cluster.yaml": strings.Replace(config, "/bin/sh", "./missing", 1)})
	run(1, "up").says(`secret.TOKEN: `)
	equal(t, "the namespace", p.kubectl("get", "namespace", p.id, "--ignore-not-found"), "")

	p.write(map[string]string{"cluster.yaml": config})
	run(0, "up")
	equal(t, "reads of one run", reads(), 1)
	equal(t, "what CEL has made", p.kubectl("get", "configmap/app", "-n", p.id, "-o", "jsonpath={.data.reversed}"), "dnammoc-morf-kt")

	vault.Put(t, "db", map[string]string{"password": "second-password"})
	run(0, "preview", "--only", "db", "--out", "plan.json").says(`Secret/\S+/db +\(secret.DB has changed\)`)
	equal(t, "the changed secrets", fmt.Sprint(run(0, "up", "--plan", "plan.json", "--json").report().Changes[0].Secrets), "[DB]")

	// Nobody on call needs a login to the store. Drift still shows, and other sources are still pruned.
	p.env = without
	run(0, "status", "--detailed-exitcode")
	p.kubectl("patch", "configmap/db", "-n", p.id, "-p", `{"data": {"level": "debug"}}`)
	p.kubectl("delete", "configmap/app", "-n", p.id)
	status := run(2, "status", "--detailed-exitcode", "--json").report()
	equal(t, "the drift", fmt.Sprint(len(status.Changes), status.Changes[0].Kind, status.Changes[0].Drift), "1ConfigMaptrue")
	equal(t, "the sources", fmt.Sprint(status.Sources[1].Status, " ", status.Sources[2].Status), "ready not-ready")
	run(1, "preview").says("secret.DB: ")

	p.write(map[string]string{"plain.yaml": configMaps("plain", 1)})
	equal(t, "beside a source that refuses its stand-in", run(0, "preview", "--only", "plain", "--json").says("not rendered").report().Summary.Delete, 0)
	p.write(map[string]string{"chart/templates/all.yaml": "{apiVersion: v1, kind: ConfigMap, metadata: {name: app}, data: {token: {{ .Values.token }}}}"})
	p.expect(report.Summary{Delete: 1, Same: 1}, "up", "--only", "plain")
	run(0, "rollback", "1", "--only", "db")
	run(0, "history", "2", "-v")
	run(0, "destroy", "--yes")
	equal(t, "reads in all", reads(), 2)
	for _, secret := range []string{"first-password", "second-password", "FIRST-PASSWORD", "SECOND-PASSWORD", "from-command", "dnammoc", "kdeploysecret"} {
		if strings.Contains(seen.String(), secret) {
			t.Errorf("%s shows in:\n%s", secret, seen.String())
		}
	}
}
