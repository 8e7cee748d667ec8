package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/kdeploy/kdeploy/stacks/report"
)

func TestEveryCommandWarnsOfAMisspeltExpression(t *testing.T) {
	t.Parallel()
	p := newProject(t, map[string]string{"a.yaml": configMaps("a", 1)})
	p.sources("{name: web, files: a.yaml, transforms: [{annotations: {set: {a: '${{ secrets.DB }}'}}}]}")
	const want = "did you mean ${{ secret.DB }}?"
	for _, command := range []string{"validate", "render", "preview"} {
		p.start(command).exits(0).says(`cluster.yaml:5:\d+: source "web": .*` + regexp.QuoteMeta(want))
	}
	warnings := p.expect(report.Summary{Create: 1}, "up").Warnings
	equal(t, "the report has the warning", len(warnings) == 1 && strings.HasSuffix(warnings[0], want), true)
}

func TestRenderSaysWhereEachObjectComesFrom(t *testing.T) {
	t.Parallel()
	p := newProject(t, map[string]string{
		"files/a\nb: c.yaml":     configMaps("file", 1),
		"chart/Chart.yaml":       "{apiVersion: v2, name: app, version: 1.0.0}",
		"chart/templates/a.yaml": `{apiVersion: example.com/v1, kind: Widget, metadata: {name: a}, spec: {"<<": {a: b}}}`,
	})
	p.sources("{name: base, files: files}", "{name: web, chart: ./chart}")
	p.start("render").exits(0).says(`^---\n# Source: base, "files/a\\nb: c.yaml:2"\napiVersion: v1\n`).
		says(`\n---\n# Source: web, app/templates/a.yaml\napiVersion`).says(`\nspec:\n  "<<":\n    a: b\n`)

	p.start("pin").exits(0).says("Nothing to pin")
	_, err := os.Stat(filepath.Join(p.dir, "cluster.lock"))
	equal(t, "cluster.lock is missing", os.IsNotExist(err), true)
}
