package e2e

import (
	"net/http"
	"syscall"
	"testing"

	"github.com/kdeploy/kdeploy/stacks/report"
)

// withGoodAndBadRevision deploys the level "good" as revision 1, and "bad" as revision 2.
func withGoodAndBadRevision(t *testing.T, config ...string) *project {
	p := newProject(t, nil)
	p.sources(append(config, "{name: app, files: settings.yaml}")...)
	p.setLevel("good")
	p.expect(report.Summary{Create: 1}, "up")
	p.setLevel("bad")
	p.expect(report.Summary{Update: 1}, "up")
	return p
}

// failAt runs a command in which the server refuses the write with that path suffix.
func (p *project) failAt(suffix string, args ...string) {
	p.intercept(func(w http.ResponseWriter, r *http.Request) bool {
		if isWrite(r, suffix) {
			w.WriteHeader(http.StatusForbidden)
		}
		return isWrite(r, suffix)
	})
	p.start(args...).exits(1)
	p.kubeconfig = p.cluster.Kubeconfig()
}

// killAt kills a command just before the write with that path suffix. It then deletes the lock, which would last 30 seconds.
func (p *project) killAt(suffix string, args ...string) {
	run, _ := p.startPausedAt(suffix, args...)
	must(p.t, run.Process.Kill())
	run.exits(-1)
	p.kubectl("delete", "-n", "kdeploy-system", "lease", "kdeploy-"+p.id)
}

func TestARollbackThatIsRunAgainKeepsItsTarget(t *testing.T) {
	t.Parallel()
	for name, stop := range map[string]func(*project){
		"interrupted": func(p *project) {
			run, _ := p.startPausedAt("/settings", "rollback")
			must(p.t, run.Process.Signal(syscall.SIGINT))
			run.exits(130)
		},
		"killed": func(p *project) { p.killAt("/settings", "rollback") },
		"failed": func(p *project) { p.failAt("/settings", "rollback") },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := withGoodAndBadRevision(t)
			stop(p)
			equal(t, "the target", p.start("rollback", "--json").exits(0).report().RollbackTo, 1)
			equal(t, "the level", p.level(), "good")
		})
	}
}

func TestAFailedRollbackDoesNotEvictItsTarget(t *testing.T) {
	t.Parallel()
	p := withGoodAndBadRevision(t, "state: {history: 2}")
	p.failAt("/settings", "rollback", "1")
	p.failAt("/settings", "rollback", "1")
	p.expect(report.Summary{Update: 1}, "rollback", "1")
	equal(t, "the level", p.level(), "good")
}

func TestARollbackOfOnlyARenamedSourceRestoresOrRefuses(t *testing.T) {
	t.Parallel()
	p := newProject(t, map[string]string{"a.yaml": configMaps("a", 1)})
	p.setLevel("good")
	p.sources("{name: old, files: settings.yaml}")
	p.expect(report.Summary{Create: 1}, "up")
	p.setLevel("bad")
	p.sources("{name: new, files: [settings.yaml, a.yaml]}")
	p.expect(report.Summary{Create: 1, Update: 1}, "up")

	run := p.start("rollback", "--only", "new")
	level, added := "good", ""
	if run.Wait() != nil {
		run.exits(1)
		level, added = "bad", "a-0"
	}
	equal(t, "the level", p.level(), level)
	equal(t, "the added ConfigMap", p.configMaps(), added)
}

func TestAPreRollbackHookThatSucceededBeforeAKillRunsOnce(t *testing.T) {
	t.Parallel()
	p := newProject(t, map[string]string{
		"chart/Chart.yaml":              "{apiVersion: v2, name: app, version: 1.0.0}",
		"chart/templates/settings.yaml": "{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {level: {{ .Values.level }}}}",
		"chart/templates/hook.yaml": "{apiVersion: batch/v1, kind: Job, metadata: {name: downgrade, annotations: {helm.sh/hook: pre-rollback}}, " +
			"spec: {template: {spec: {restartPolicy: Never, containers: [{name: main, image: downgrade}]}}}}",
	})
	p.sources("{name: app, chart: ./chart, values: {level: good}}")
	p.expect(report.Summary{Create: 1}, "up")
	p.sources("{name: app, chart: ./chart, values: {level: bad}}")
	p.expect(report.Summary{Update: 1}, "up")

	p.killAt("/settings", "rollback", "1")
	hook := func() string { return p.kubectl("get", "job/downgrade", "-o", "jsonpath={.metadata.uid}") }
	first := hook()
	p.expect(report.Summary{Update: 1}, "rollback", "1")
	equal(t, "the level", p.level(), "good")
	equal(t, "the hook's UID", hook(), first)
}
