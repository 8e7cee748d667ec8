package e2e

import (
	"fmt"
	"testing"

	"github.com/kdeploy/kdeploy/internal/testing/testserver"
)

func TestAnUpdateNamesTheOtherEnvironmentsThatItMoves(t *testing.T) {
	t.Parallel()
	repo := testserver.NewChartRepo(t, testserver.Login{})
	publish := func(version string) {
		repo.PushChart(t, testserver.WriteFiles(t, t.TempDir(), map[string]string{
			"Chart.yaml":       "{apiVersion: v2, name: app, version: " + version + "}",
			"templates/a.yaml": "{apiVersion: v1, kind: ConfigMap, metadata: {name: '{{ .Release.Name }}'}}",
		}))
	}
	publish("1.0.0")
	p := newProject(t, map[string]string{
		"prod.yaml": "sources: [{name: base, values: {password: '${{ secret.ONLY_IN_PROD }}'}}]",
		"qa.yaml":   "sources: [{name: base, version: 1.0.0}, {name: range, enabled: false}]",
	})
	chart := func(name, version string) string {
		return fmt.Sprintf("{name: %s, chart: app, repo: %q, version: %q}", name, repo.URL, version)
	}
	p.sources("vars: {own: 1.0.0}", "environments: {staging: {vars: {own: 1.0.0}}, prod: {files: prod.yaml}, qa: {files: qa.yaml}}",
		chart("base", "1.0.0"), chart("own", "${{ vars.own }}"), chart("range", "^1.0.0"))
	p.start("pin", "-e", "staging").exits(0)
	publish("1.1.0")

	p.start("outdated", "--update", "-e", "staging").exits(0).says(`ALSO MOVES\nbase .* 1.1.0 +prod\nown .* 1.1.0 +-\nrange .* 1.1.0 +prod\n`)
}
