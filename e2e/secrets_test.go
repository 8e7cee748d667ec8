package e2e

import (
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/kdeploy/kdeploy/internal/testing/testserver"
	"github.com/kdeploy/kdeploy/stacks/report"
)

func TestSecretsAppearNowhereInTheClear(t *testing.T) {
	t.Parallel()
	identity, recipient := testserver.NewAgeKey(t)
	p := newProject(t, map[string]string{
		"chart/Chart.yaml":          "{apiVersion: v2, name: app, version: 1.0.0}",
		"chart/templates/NOTES.txt": "Log in with {{ .Values.token }}.",
		"chart/templates/all.yaml": `
apiVersion: v1
kind: ConfigMap
metadata: {name: careless}
data:
  url: postgres://app:{{ .Values.token }}@db
  encoded: {{ printf "app:%s" .Values.token | b64enc }}
  sealed: {{ .Values.sealed }}
---
apiVersion: v1
kind: Service
metadata: {name: web}
spec: {type: {{ if .Values.broken }}{{ .Values.token }}{{ else }}ClusterIP{{ end }}, ports: [{port: 80}]}
`})
	home := t.TempDir()
	p.env = append(p.env, "HOME="+home, "SOPS_AGE_KEY="+identity, "PULUMI_CONFIG_PASSPHRASE=correct-horse")
	secrets := []string{cluster.RESTConfig().BearerToken}
	var seen strings.Builder
	deploy := func(generation string, broken bool) {
		token, sealed, data := "token-"+generation+"-8fj2", "sealed-"+generation+"-x71k", "data-"+generation+"-p0q9"
		secrets = append(secrets, token, "app:"+token, sealed, data)
		p.env = append(p.env, "TOKEN="+token)
		p.write(map[string]string{
			"values.yaml": testserver.Encrypt(t, recipient, "yaml", "", "sealed: "+sealed+"\n"),
			"secret.yaml": "{apiVersion: v1, kind: Secret, metadata: {name: login}, stringData: {password: " + data + "}}",
		})
		p.sources("state: {backend: 'file://./state'}", "{name: login, files: secret.yaml}",
			fmt.Sprintf(`{name: app, chart: ./chart, valuesFiles: [values.yaml], values: {token: "${{ secret.TOKEN }}", broken: %t}}`, broken))
		for _, command := range []string{"render", "preview", "preview --json", "preview --markdown", "up -v", "status --json"} {
			run := p.start(strings.Fields(command)...)
			_ = run.Wait() // checked below
			seen.WriteString(run.output())
		}
	}
	deploy("one", false)
	deploy("two", false)
	p.expect(report.Summary{Same: 3}, "preview")
	equal(t, "the applied value", p.kubectl("get", "configmap/careless", "-o", "jsonpath={.data.sealed}"), "sealed-two-x71k")
	p.start("render", "--show-secrets").exits(0).says("data-two-p0q9")
	deploy("three", true)
	p.start("up").exits(1).says("Unsupported value")
	p.start("pulumi", "--", "stack", "export", "--stack", "src-login", "--show-secrets").exits(0).
		says(base64.StdEncoding.EncodeToString([]byte("data-two-p0q9")))
	for _, stack := range []string{"src-login", "src-app"} {
		seen.WriteString(p.start("pulumi", "--", "stack", "export", "--stack", stack).exits(0).output())
	}

	for _, dir := range []string{home, filepath.Join(p.dir, "state")} {
		for _, content := range p.readFiles(dir) {
			seen.WriteString(content)
		}
	}
	equal(t, "temporary files", p.countTempFiles(), 0)
	wantNoSecrets(t, "the output or a file", seen.String(), secrets)
}

// readFiles returns the content of all regular files under dir, by path. A running kdeploy may remove some meanwhile.
func (p *project) readFiles(dir string) map[string]string {
	p.t.Helper()
	files := map[string]string{}
	must(p.t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			var content []byte
			content, err = os.ReadFile(path)
			files[path] = string(content)
		}
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		return err
	}))
	return files
}

func wantNoSecrets(t *testing.T, where, text string, secrets []string) {
	t.Helper()
	for line := range strings.Lines(text) {
		for _, secret := range secrets {
			if strings.Contains(line, secret) || strings.Contains(line, base64.StdEncoding.EncodeToString([]byte(secret))) {
				t.Errorf("%s is in %s: %.500s", secret, where, line)
			}
		}
	}
}

func TestSecretsPassThroughTheEngineEncrypted(t *testing.T) {
	t.Parallel()
	identity, recipient := testserver.NewAgeKey(t)
	const configMap = "---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: %s}, data: {value: '%s'}}\n"
	p := newProject(t, map[string]string{
		"crd.yaml":         crdOf("Widget", "Namespaced"),
		"chart/Chart.yaml": chartYAML,
		"chart/templates/a.yaml": "{{ $password := randAlphaNum 20 }}\n" + fmt.Sprintf(configMap, "generated", "{{ $password }}") +
			"---\n{apiVersion: v1, kind: ServiceAccount, metadata: {name: app, annotations: {password: '{{ $password }}'}}}\n" +
			customResource("Widget", "app", "spec: {password: '{{ $password }}'}") + configMaps("chart", 1),
		"plain.yaml": fmt.Sprintf(configMap, "substituted", "${{ secret.PLAIN }}") + fmt.Sprintf(configMap, "short", "db://app:${{ secret.SHORT }}@db") +
			configMaps("plain", 1),
		"sealed.yaml":                          testserver.Encrypt(t, recipient, "yaml", "^data$", "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: sealed}\ndata: {value: sealed-x71k}\n"),
		"overlay/kustomization.yaml":           "resources: [a.yaml]",
		"overlay/a.yaml":                       fmt.Sprintf(configMap, "patched", "") + configMaps("overlay", 1),
		"inflated/kustomization.yaml":          "namePrefix: inflated-\nhelmCharts: [{name: web, valuesFile: values.yaml}]",
		"inflated/values.yaml":                 testserver.Encrypt(t, recipient, "yaml", "", "value: inflated-m4t6\n"),
		"inflated/charts/web/Chart.yaml":       chartYAML,
		"inflated/charts/web/templates/a.yaml": fmt.Sprintf(configMap, "sealed", "{{ .Values.value | upper }}") + fmt.Sprintf(configMap, "generated", "{{ randAlphaNum 20 }}"),
	})
	temp := t.TempDir()
	cli := p.stockCLI(p.useFolderState())
	p.env = append(p.env, passphraseEnv, "TMPDIR="+temp, "HOME="+temp, "SOPS_AGE_KEY="+identity, "PLAIN=plain-8fj2", "SHORT=q!7z", "PATCHED=patched-p0q9")
	p.sources("{name: chart, chart: ./chart}", "{name: crd, files: crd.yaml}", "{name: plain, files: [plain.yaml, sealed.yaml], substitute: true}", "{name: inflated, kustomize: inflated}",
		`{name: overlay, kustomize: overlay, transforms: [{patch: {match: {name: patched}, merge: {data: {value: '${{ secret.PATCHED }}'}}}}]}`)

	// One write of each source waits, so that all three engines are at work while their folders are read.
	var waiting atomic.Int32
	resumed := make(chan struct{})
	p.intercept(func(_ http.ResponseWriter, r *http.Request) bool {
		if strings.Contains(r.URL.Path, "/configmaps/") && isWrite(r, "-0") {
			waiting.Add(1)
			select {
			case <-resumed:
			case <-r.Context().Done():
			}
		}
		return false
	})
	run := p.start("up", "-v")
	eventually(t, "each source writes", func() bool { return waiting.Load() >= 3 || strings.Contains(run.output(), "error") })
	files := p.readFiles(temp)
	close(resumed)
	if err := run.Wait(); err != nil {
		t.Fatalf("%v:\n%s", err, run.output())
	}
	run.says("kubernetes:core/v1:ConfigMap")
	equal(t, "the run's folders hold the sources", strings.Contains(fmt.Sprint(files), `"name":"generated"`), true)

	generated := p.kubectl("get", "configmap/generated", "-o", "jsonpath={.data.value}")
	secrets := []string{generated, "plain-8fj2", "q!7z", "patched-p0q9", "sealed-x71k", "INFLATED-M4T6",
		p.kubectl("get", "configmap/inflated-generated", "-o", "jsonpath={.data.value}")}
	maps.Copy(files, p.readFiles(filepath.Join(p.dir, "state")))
	files["the output"] = run.output()
	for name, content := range files {
		wantNoSecrets(t, name, content, append(secrets, "correct-horse"))
	}
	var decrypted string
	for _, stack := range []string{"src-chart", "src-plain", "src-overlay", "src-inflated"} {
		decrypted += cli.stack("export", stack, "--show-secrets")
	}
	for _, secret := range secrets {
		equal(t, "--show-secrets shows "+secret, strings.Contains(decrypted, secret), true)
	}
}

// watched is a project with its state in a folder. It keeps all that its commands print.
type watched struct {
	*project
	printed strings.Builder
}

func newWatched(t *testing.T, files map[string]string, env ...string) *watched {
	w := &watched{project: newProject(t, files)}
	w.env = append(append(w.env, passphraseEnv), env...)
	return w
}

func (w *watched) sources(lines ...string) {
	w.project.sources(append(lines, "state: {backend: 'file://./state'}")...)
}

func (w *watched) run(commands ...string) (last *process) {
	w.t.Helper()
	for _, command := range commands {
		last = w.start(strings.Fields(command)...).exits(0)
		w.printed.WriteString(last.output())
	}
	return last
}

// wantHidden checks what was printed, the state, and the saved plan if there is one.
func (w *watched) wantHidden(secrets ...string) {
	w.t.Helper()
	wantNoSecrets(w.t, "the output", w.printed.String(), secrets)
	for _, path := range []string{"state", "plan.json"} {
		for name, content := range w.readFiles(filepath.Join(w.dir, path)) {
			wantNoSecrets(w.t, name, content, secrets)
		}
	}
}

func TestAnOutputThatQuotesASecretIsSecret(t *testing.T) {
	t.Parallel()
	const password = "pw-8fj2-x71k"
	w := newWatched(t, map[string]string{
		"db.yaml": `
{apiVersion: v1, kind: Secret, metadata: {name: login}, stringData: {password: ` + password + `}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {url: 'db://app:` + password + `@db', host: db.internal}}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db}
spec:
  selector: {matchLabels: {app: db}}
  template:
    metadata: {labels: {app: db}}
    spec: {containers: [{name: db, image: db, args: [--password=` + password + `]}]}
`,
		"app.yaml": "{apiVersion: v1, kind: Secret, metadata: {name: app}, stringData: {host: '${{ outputs.db.host }}'}}",
	})
	w.sources(`outputs: {url: "${{ outputs.db.url }}", arg: "${{ outputs.db.arg }}", host: "${{ outputs.db.host }}"}`,
		`{name: db, files: db.yaml, outputs: {url: {kind: ConfigMap, name: settings, path: data.url}, host: {kind: ConfigMap, name: settings, path: data.host},
			arg: {kind: Pod, name: db-0, path: "spec.containers[0].args[0]"}}}`, "{name: app, files: app.yaml, substitute: true}")
	w.run("up", "output").says(`arg: \[secret]\nhost: db.internal\nurl: \[secret]`)
	equal(t, "a stack ran again", strings.Contains(w.run("up --json").output(), `"ran": true`), false)
	w.wantHidden(password)
	w.start("output", "arg", "--show-secrets").exits(0).says(password)
}

func TestAValueThatBecomesSecretIsMaskedInEarlierRevisions(t *testing.T) {
	t.Parallel()
	const settings = "{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {token: '%s'}}"
	w := newWatched(t, nil, "TOKEN=first-8fj2")
	w.sources("{name: app, files: app.yaml, substitute: true}")
	declare := func(token string) { w.write(map[string]string{"app.yaml": fmt.Sprintf(settings, token)}) }
	for _, token := range []string{"none", "${{ env.TOKEN }}", "${{ secret.TOKEN }}"} {
		declare(token)
		w.start("up").exits(0)
	}
	declare("public")
	w.run("preview").says(`"\[secret]" => "public"`)

	declare("${{ secret.TOKEN }}")
	w.env = append(w.env, "TOKEN=second-x71k")
	w.run("up", "preview --revision 2").says(`"\[secret]" => "\[secret]"`)
	declare("public")
	w.run("up", "history 2", "history 2 --json", "preview --revision 2 --markdown", "rollback 2 --yes", "history 5")
	equal(t, "the restored value", w.kubectl("get", "configmap/settings", "-o", "jsonpath={.data.token}"), "first-8fj2")
	w.run("preview")
	wantNoSecrets(t, "the output", w.printed.String(), []string{"first-8fj2", "second-x71k"})
}

func TestAShortSecretIsMaskedInsideLongerText(t *testing.T) {
	t.Parallel()
	const configMap = "{apiVersion: v1, kind: ConfigMap, metadata: {name: %s}, data: {level: info, value: '%s'}}"
	w := newWatched(t, map[string]string{
		"file.yaml":                  fmt.Sprintf(configMap, "file", "file=${{ secret.PIN }}"),
		"overlay/kustomization.yaml": "resources: [a.yaml]",
		"overlay/a.yaml":             fmt.Sprintf(configMap, "overlay", "overlay=${{ secret.PIN }}"),
		"patched.yaml":               fmt.Sprintf(configMap, "patched", "") + "\n---\n" + fmt.Sprintf(configMap, "chance", "port 47110"),
	})
	w.sources("{name: file, files: file.yaml, substitute: true}", "{name: overlay, kustomize: overlay, substitute: true}",
		`{name: patched, files: patched.yaml, transforms: [{patch: {match: {name: patched}, merge: {data: {value: 'patch=${{ secret.PIN }}'}}}}]}`)
	w.env = append(w.env, "PIN=4711")
	w.run("up", "render").says("port 47110").says("level: info")
	w.env = append(w.env, "PIN=8342")
	w.run("preview --out plan.json", "up --plan plan.json", "history 2", "preview --revision 1")
	equal(t, "the applied value", w.kubectl("get", "configmap/overlay", "-o", "jsonpath={.data.value}"), "overlay=8342")
	w.wantHidden("=4711", "=8342")
}

func TestWhatAChartMakesOfASecretIsMasked(t *testing.T) {
	t.Parallel()
	w := newWatched(t, map[string]string{
		"chart/Chart.yaml":          chartYAML,
		"chart/templates/NOTES.txt": "Log in with {{ upper .Values.token }}.",
		"chart/templates/a.yaml": `{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {level: '{{ .Values.level }}',
  loud: '{{ upper .Values.token }}', hash: '{{ sha256sum .Values.token }}', pin: 'pin={{ .Values.pin }}'}}`,
	})
	var secrets []string
	for _, round := range []struct{ level, token, pin string }{{"info", "first-8fj2", "4711"}, {"debug", "second-x71k", "8342"}} {
		w.env = append(w.env, "TOKEN="+round.token, "PIN="+round.pin)
		secrets = append(secrets, strings.ToUpper(round.token), fmt.Sprintf("%x", sha256.Sum256([]byte(round.token))), "pin="+round.pin)
		w.sources(`{name: app, chart: ./chart, values: {level: ` + round.level + `, token: "${{ secret.TOKEN }}", pin: "${{ secret.PIN }}"}}`)
		w.run("preview --out plan.json", "up --plan plan.json -v", "render").says("level: " + round.level)
		equal(t, "the applied value", w.kubectl("get", "configmap/settings", "-o", "jsonpath={.data.loud}"), strings.ToUpper(round.token))
	}
	equal(t, "a stack ran again", strings.Contains(w.run("up --json").output(), `"ran": true`), false)
	w.run("history 2").says(`"info" => "debug"`)
	w.run("preview --revision 1", "rollback --yes", "history 3 --json", "preview")
	w.wantHidden(secrets...)
}

func TestANameThatHoldsASecretIsHidden(t *testing.T) {
	t.Parallel()
	w := newWatched(t, map[string]string{"app.yaml": "{apiVersion: v1, kind: ConfigMap, metadata: {name: 'tenant-${{ secret.TENANT }}'}}"})
	w.sources("{name: app, files: app.yaml, substitute: true}")
	for _, tenant := range []string{"first8fj2", "secondx71k"} {
		w.env = append(w.env, "TENANT="+tenant)
		w.run("preview --out plan.json").says(`tenant-\[secret]`)
		w.run("up --plan plan.json -v")
		equal(t, "the objects", w.kubectl("get", "configmaps", "-l", "kdeploy.io/deployment", "-o", "name"), "configmap/tenant-"+tenant)
		w.wantHidden("first8fj2", "secondx71k")
	}
	equal(t, "a stack ran again", strings.Contains(w.run("up --json").output(), `"ran": true`), false)
	w.run("history 2 --json", "rollback --yes")
	w.wantHidden("first8fj2", "secondx71k")
	w.run("destroy --yes")
	equal(t, "the objects", w.kubectl("get", "configmaps", "-l", "kdeploy.io/deployment", "-o", "name"), "")
	w.wantHidden("first8fj2", "secondx71k")
}
