package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/kdeploy/kdeploy/stacks/report"
)

func TestOfTwoFirstRunsOfDifferentEnvironmentsTheSecondIsRefused(t *testing.T) {
	t.Parallel()
	p := newProject(t, map[string]string{"staging.yaml": configMaps("staging", 1), "prod.yaml": configMaps("prod", 1)})
	p.sources("environments: {staging: {vars: {stage: staging}}, prod: {vars: {stage: prod}}}", "{name: app, files: '${{ vars.stage }}.yaml'}")
	p.kubectl("create", "namespace", p.id) // a plan reads nothing from a missing namespace
	// The second run pauses in its plan: it has found no state, and has not taken the lock.
	second, resume := p.startPausedWhen(func(r *http.Request) bool { return strings.Contains(r.URL.Path, "/configmaps") }, "up", "-e", "staging")
	p.expect(report.Summary{Create: 1}, "up", "-e", "prod")
	resume()
	second.exits(1).says("environment prod")
	equal(t, "the ConfigMaps", p.configMaps(), "prod-0")
}

// A race-built binary, as in make soak, exits with 66 if the late plans read what the other charts write.
func TestDeferredChartsArePlannedWhileOtherChartsFinish(t *testing.T) {
	t.Parallel()
	const pairs = 4
	p := newProject(t, map[string]string{
		"chart/Chart.yaml":              "{apiVersion: v2, name: app, version: 1.0.0}",
		"chart/templates/settings.yaml": "{apiVersion: v1, kind: ConfigMap, metadata: {name: {{ .Release.Name }}}, data: {level: {{ .Values.level }}}}",
	})
	deploy := func(level string, want report.Summary) {
		var sources []string
		for i := range pairs {
			sources = append(sources,
				fmt.Sprintf("{name: early-%d, chart: ./chart, values: {level: %s}, outputs: {level: {kind: ConfigMap, name: early-%[1]d, path: data.level}}}", i, level),
				fmt.Sprintf("{name: late-%d, chart: ./chart, values: {level: '${{ outputs.early-%[1]d.level }}'}}", i))
		}
		p.sources(sources...)
		p.expect(want, "up", "--parallel", fmt.Sprint(2*pairs))
	}
	deploy("first", report.Summary{Create: 2 * pairs})
	deploy("second", report.Summary{Update: 2 * pairs})
	p.expect(report.Summary{Same: 2 * pairs}, "preview")
}
