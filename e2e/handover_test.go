package e2e

import (
	"net/http"
	"strings"
	"testing"

	"github.com/kdeploy/kdeploy/stacks/report"
)

func TestTheNextRunFinishesLettingGoAfterAKill(t *testing.T) {
	t.Parallel()
	const (
		other    = "{name: other, files: other.yaml}"
		managed  = "{name: app, chart: ./chart}"
		handover = "{name: app, chart: ./chart, handover: helm}"
	)
	for name, test := range map[string]struct {
		command       []string
		before, after []string
		losesState    bool
	}{
		"a handover":                  {[]string{"up"}, []string{other, handover}, []string{other, handover}, false},
		"a handover and a lost state": {[]string{"up"}, []string{other, handover}, []string{other, handover}, true},
		"forget":                      {[]string{"forget", "app", "--to", "helm"}, []string{other, managed}, []string{other}, false},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := newProject(t, map[string]string{
				"other.yaml": configMaps("other", 1), "chart/Chart.yaml": "{apiVersion: v2, name: app, version: 1.0.0}",
				// A Secret is let go of after the other objects.
				"chart/templates/objects.yaml": configMaps("app", 1) + "\n---\n{apiVersion: v1, kind: Secret, metadata: {name: login}, stringData: {password: a{{ randAlphaNum 16 }}}}",
			})
			if p.sources(test.before...); test.command[0] == "forget" {
				p.expect(report.Summary{Create: 3}, "up")
			}
			run, _ := p.startPausedWhen(func(r *http.Request) bool {
				return isWrite(r, "/login") && r.URL.Query().Get("fieldManager") == "helm"
			}, test.command...)
			must(t, run.Process.Kill())
			run.exits(-1)
			p.kubectl("delete", "lease", "--namespace", "kdeploy-system", "kdeploy-"+p.id)
			if test.losesState {
				p.kubectl("delete", "secrets", "--namespace", "kdeploy-system", "--selector", "kdeploy.io/state-of="+p.id)
			}
			objects := func(format string) string {
				return p.kubectl("get", "secret/login", "configmap/app-0", "--show-managed-fields", "-o", format)
			}
			const identity = "jsonpath={.items[*].metadata.uid} {.items[0].data}"
			before := objects(identity)

			p.sources(test.after...)
			p.start("up").exits(0)
			equal(t, "the objects", objects(identity), before)
			equal(t, "kdeploy is named", strings.Contains(objects("yaml"), "kdeploy"), false)
			equal(t, "Helm's records", p.kubectl("get", "secrets", "--selector", "owner=helm", "-o", "jsonpath={.items[*].metadata.name}"), "sh.helm.release.v1.app.v1")
			p.expect(report.Summary{Same: 1}, "preview", "--detailed-exitcode")
		})
	}
}
