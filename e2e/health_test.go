package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/kdeploy/kdeploy/internal/testing/kubetest"
	"github.com/kdeploy/kdeploy/stacks/report"
)

// In these tests kubectl plays the controller.

func widgetProject(t *testing.T, sources ...string) *project {
	p := newProject(t, map[string]string{
		"crd.yaml":  strings.ReplaceAll(kubetest.CRD("Widget"), "example.com", "${ID}.example.com"),
		"user.yaml": "{apiVersion: v1, kind: ConfigMap, metadata: {name: user}, data: {url: '${{ outputs.db.url }}'}}",
	})
	p.resizeWidget(1)
	p.sources(sources...)
	return p
}

func (p *project) resizeWidget(size int) {
	p.write(map[string]string{"widget.yaml": fmt.Sprintf("{apiVersion: '${ID}.example.com/v1', kind: Widget, metadata: {name: db}, spec: {size: %d}}", size)})
}

// answer sets the Widget's status once the run says that it waits for the controller.
func (p *project) answer(run *process, status string) *process {
	p.t.Helper()
	eventually(p.t, "the run waits for the controller", func() bool { return strings.Contains(run.output(), "its controller has not") })
	p.kubectl("patch", "widgets."+p.id+".example.com", "db", "--subresource=status", "--type=merge", "--patch", `{"status": {`+status+`}}`)
	return run
}

func TestAnOutputIsReadAfterTheControllerHasAnswered(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct{ wait, generation string }{
		"by its status":     {"true", "unrelated"},
		"by its generation": {"true", "observedGeneration"},
		"with wait: false":  {"false", "unrelated"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := widgetProject(t, "settle: 1h",
				"{name: db, files: [crd.yaml, widget.yaml], wait: "+test.wait+", outputs: {url: {apiVersion: '${ID}.example.com/v1', kind: Widget, name: db, path: status.url}}}",
				"{name: app, files: user.yaml, substitute: true}")
			p.env = append(p.env, "KDEPLOY_SETTLE=")
			for _, size := range []int{1, 2} {
				p.resizeWidget(size)
				p.answer(p.start("up"), fmt.Sprintf(`"url": "db-%d", %q: %[1]d`, size, test.generation)).exits(0)
				equal(t, "the output", p.kubectl("get", "configmap", "user", "-o", "jsonpath={.data.url}"), fmt.Sprint("db-", size))
			}
			p.expect(report.Summary{Same: 3}, "up")
		})
	}
}

func TestAResourceThatItsControllerRejectsFailsTheRunAndIsUndone(t *testing.T) {
	t.Parallel()
	p := widgetProject(t, `{name: db, files: [crd.yaml, widget.yaml], settle: 1h, wait: [{kind: Widget, ready: "self.status.phase == 'Running'", failed: "self.status.phase == 'Broken'"}]}`)
	p.answer(p.start("up"), `"phase": "Running", "observedGeneration": 1`).exits(0)

	p.resizeWidget(2)
	run := p.answer(p.start("up", "--rollback-on-failure"), `"phase": "Broken", "message": "too large", "observedGeneration": 2`)
	size := func() string {
		return p.kubectl("get", "widgets."+p.id+".example.com", "db", "-o", "jsonpath={.spec.size}")
	}
	eventually(t, "the undo has written the Widget", func() bool { return size() == "1" })
	p.answer(run, `"phase": "Running", "observedGeneration": 3`).exits(1).says(`/db failed: self.status.phase == 'Broken' is true: too large(?s:.*)was rolled back`)

	// A rollback takes the expressions from the revision.
	p.resizeWidget(3)
	p.answer(p.start("up"), `"observedGeneration": 4`).exits(0)
	p.answer(p.start("rollback", "1", "--yes"), `"phase": "Broken", "observedGeneration": 5`).exits(1).says(`== 'Broken' is true`)
}

func TestSettlingHoldsUpNoSourceAndIsRepeatedAfterAKill(t *testing.T) {
	t.Parallel()
	p := newProject(t, map[string]string{"web.yaml": kubetest.Deployment("web", "", ""), "a.yaml": configMaps("a", 1)})
	p.sources("{name: web, files: web.yaml}", "{name: next, files: a.yaml, needs: [web]}")
	for range 2 {
		run := p.start("up", "--settle", "1h", "-v")
		eventually(t, "web settles, and next is done", func() bool {
			return strings.Contains(run.output(), "web: must run for 1h without a restart") && strings.Contains(run.output(), "next: done")
		})
		must(t, run.Process.Kill())
		run.exits(-1)
		p.kubectl("delete", "lease", "--namespace", "kdeploy-system", "kdeploy-"+p.id)
	}
	p.expect(report.Summary{Same: 2}, "up", "--settle", "1s")
	p.expect(report.Summary{Same: 2}, "up", "--settle", "1h")
}
