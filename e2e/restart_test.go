package e2e

import (
	"net/http"
	"path"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/kdeploy/kdeploy/stacks/report"
)

// newReader deploys a Deployment and the ConfigMap that it reads, from the files web.yaml and chart. The files then have a change of that ConfigMap.
func newReader(t *testing.T, sources ...string) *project {
	settings := func(level string) map[string]string {
		return map[string]string{"chart/templates/settings.yaml": "{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {level: " + level + "}}"}
	}
	p := newProject(t, map[string]string{
		"chart/Chart.yaml": "{apiVersion: v2, name: settings, version: 1.0.0}",
		"web.yaml": `{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {selector: {matchLabels: {app: web}},
  template: {metadata: {labels: {app: web}}, spec: {containers: [{name: web, image: web, envFrom: [{configMapRef: {name: settings}}]}]}}}}`,
	})
	p.write(settings("info"))
	p.sources(append(sources, "transforms: [restart-on-config]", "settle: 0s")...)
	p.expect(report.Summary{Create: 2}, "up")
	p.write(settings("debug"))
	return p
}

func TestAWorkloadIsWrittenAfterTheConfigThatItReads(t *testing.T) {
	t.Parallel()
	for name, needs := range map[string]string{"in an unrelated source": "", "in a source that needs it": "web"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := newReader(t, "{name: web, files: web.yaml}", "{name: settings, chart: ./chart, needs: ["+needs+"]}")
			var mu sync.Mutex
			var written []string
			p.intercept(func(_ http.ResponseWriter, r *http.Request) bool {
				if mu.Lock(); isWrite(r, "/web") || isWrite(r, "/settings") {
					written = append(written, path.Base(r.URL.Path))
				}
				mu.Unlock()
				return false
			})
			p.expect(report.Summary{Update: 2}, "up")
			p.expect(report.Summary{Update: 2}, "rollback")
			mu.Lock()
			defer mu.Unlock()
			equal(t, "the writes", strings.Join(written, " "), "settings web settings web")
		})
	}
}

func TestAKillBetweenTheConfigAndTheWorkloadLosesNoRestart(t *testing.T) {
	t.Parallel()
	for name, losesState := range map[string]bool{"with the state": false, "without it": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := newReader(t, "{name: web, files: web.yaml}", "{name: settings, chart: ./chart}")
			// The server notes the time of a write in whole seconds, and drops a patch that changes only that time.
			time.Sleep(time.Second)
			run, _ := p.startPausedAt("/web", "up")
			p.kill(run)
			if losesState {
				p.kubectl("delete", "secrets", "-n", "kdeploy-system", "-l", "kdeploy.io/state-of="+p.id)
			}
			p.expect(report.Summary{Update: 1, Same: 1}, "up")
			p.start("preview", "--detailed-exitcode").exits(0)
		})
	}
}
