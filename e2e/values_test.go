package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/kdeploy/kdeploy/internal/testing/testserver"
	"github.com/kdeploy/kdeploy/stacks/report"
)

func TestEveryCommandWarnsOfAnIgnoredValue(t *testing.T) {
	t.Parallel()
	p := newProject(t, map[string]string{
		"chart/Chart.yaml":       "{apiVersion: v2, name: app, version: 1.0.0}",
		"chart/values.yaml":      "{replicaCount: 1, image: {tag: v1}, password: a, labels: {}}",
		"chart/templates/a.yaml": "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {a: x{{ randAlpha 9 }}}}",
		"values.yaml":            "image:\n  tagg: v2\n",
		"prod.yaml":              "sources:\n- name: web\n  values:\n    pasword: ${{ secret.DB }}\n",
	})
	p.sources("{name: web, chart: ./chart, valuesFiles: values.yaml, values: {replicaCont: 2, shared: &l {a: b}, labels: *l}}")
	p.env = append(p.env, "KDEPLOY_CONFIG=cluster.yaml:prod.yaml", "DB=canary-8fj2")
	const want = `web: values.yaml:2: the chart ignores image.tagg; did you mean image.tag?
web: prod.yaml:4: the chart ignores pasword; did you mean password?
web: cluster.yaml:5: the chart ignores replicaCont; did you mean replicaCount?`
	for _, command := range []string{"validate", "render", "preview"} {
		output := p.start(command).exits(0).output()
		for line := range strings.SplitSeq(want, "\n") {
			equal(t, command+" says "+line, strings.Count(output, line), 1)
		}
		equal(t, command+" shows the secret", strings.Contains(output, "canary"), false)
	}
	equal(t, "the warnings", strings.Join(p.expect(report.Summary{Create: 1}, "up").Warnings, "\n"), want)
	equal(t, "those of an unchanged run", strings.Join(p.expect(report.Summary{Same: 1}, "up").Warnings, "\n"), want)
}

func TestAnUpdateAndItsPreviewNameADroppedValue(t *testing.T) {
	t.Parallel()
	repo := testserver.NewChartRepo(t, testserver.Login{})
	publish := func(version, defaults, schema string) {
		repo.PushChart(t, testserver.WriteFiles(t, t.TempDir(), map[string]string{
			"Chart.yaml": "{apiVersion: v2, name: app, version: " + version + "}", "values.yaml": defaults, "values.schema.json": schema,
			"templates/a.yaml": "{apiVersion: v1, kind: ConfigMap, metadata: {name: '{{ .Release.Name }}'}}",
		}))
	}
	publish("1.0.0", "{level: info, port: 80}", "{}")
	p := newProject(t, nil)
	chart := func(name, version string) string {
		return fmt.Sprintf("{name: %s, chart: app, repo: %q, version: %q, values: {level: debug, port: 81}}", name, repo.URL, version)
	}
	p.sources(chart("exact", "1.0.0"), chart("range", "^1.0.0"))
	equal(t, "the first warnings", len(p.expect(report.Summary{Create: 2}, "up").Warnings), 0)
	p.start("pin").exits(0)

	publish("1.1.0", "{log: {level: info}, port: 80}", "{}")
	const want = `exact: cluster.yaml:5: version 1.1.0 of the chart ignores level, which 1.0.0 had; did you mean log.level?
range: cluster.yaml:6: version 1.1.0 of the chart ignores level, which 1.0.0 had; did you mean log.level?`
	update := func() string {
		return strings.Join(p.start("outdated", "--update", "--json").exits(0).report().Warnings, "\n")
	}
	equal(t, "the update's warnings", update(), want)
	equal(t, "the preview's", strings.Join(p.expect(report.Summary{Same: 2}, "preview").Warnings, "\n"), want)

	// This version does not render with the values at all.
	publish("2.0.0", "{service: {port: 80}}", `{"properties": {"service": {}}, "additionalProperties": false}`)
	equal(t, "the update's warnings", update(), "exact: cluster.yaml:5: version 2.0.0 of the chart ignores port, which 1.1.0 had; did you mean service.port?")
}
