package e2e

import (
	"encoding/base64"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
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
	seen.WriteString(p.start("pulumi", "--", "stack", "export", "--stack", "src-login", "--show-secrets").exits(0).output())

	for _, dir := range []string{home, filepath.Join(p.dir, "state")} {
		must(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
			if err == nil && !entry.IsDir() {
				var content []byte
				content, err = os.ReadFile(path)
				seen.Write(content)
			}
			return err
		}))
	}
	equal(t, "temporary files", p.countTempFiles(), 0)
	for line := range strings.Lines(seen.String()) {
		for _, secret := range secrets {
			if strings.Contains(line, secret) || strings.Contains(line, base64.StdEncoding.EncodeToString([]byte(secret))) {
				t.Errorf("%s is in: %s", secret, line)
			}
		}
	}
}
