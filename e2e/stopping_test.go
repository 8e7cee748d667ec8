package e2e

import (
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/kdeploy/kdeploy/stacks/report"
)

// startSlowToStop starts an up, interrupts it in its first write, and returns once it is releasing its lock.
// That request waits until resume is called.
func startSlowToStop(t *testing.T) (p *project, run *process, resume func()) {
	p = newProject(t, map[string]string{"a.yaml": configMaps("a", 1)})
	p.sources("{name: app, files: a.yaml}")
	var writing, releasing atomic.Bool
	resumed := make(chan struct{})
	resume = sync.OnceFunc(func() { close(resumed) })
	p.intercept(func(_ http.ResponseWriter, r *http.Request) bool {
		switch {
		case isWrite(r, "/a-0"):
			writing.Store(true)
			<-resumed
			return true
		case r.Method == http.MethodDelete && strings.Contains(r.URL.Path, "/leases/"):
			releasing.Store(true)
			<-resumed
		}
		return false
	})
	t.Cleanup(resume)
	run = p.start("up")
	eventually(t, "up writes", writing.Load)
	must(t, run.Process.Signal(syscall.SIGINT))
	eventually(t, "up releases its lock", releasing.Load)
	return p, run, resume
}

func TestSIGTERMAfterSIGINTLetsTheRunStopInGoodOrder(t *testing.T) {
	t.Parallel()
	p, run, resume := startSlowToStop(t)
	must(t, run.Process.Signal(syscall.SIGTERM))
	p.kubectl("get", "-n", "kdeploy-system", "lease", "kdeploy-"+p.id) // gives the signal time to arrive
	resume()
	run.exits(130).says(`error: interrupted; run the command again to finish\n`)
	equal(t, "it says context canceled", strings.Contains(run.output(), "context canceled"), false)
	equal(t, "the lock", p.kubectl("get", "-n", "kdeploy-system", "lease", "kdeploy-"+p.id, "--ignore-not-found"), "")
}

func TestASecondSIGINTQuitsAtOnce(t *testing.T) {
	t.Parallel()
	p, run, _ := startSlowToStop(t)
	p.kubectl("get", "-n", "kdeploy-system", "lease", "kdeploy-"+p.id) // a signal in the same instant counts as the first
	must(t, run.Process.Signal(syscall.SIGINT))
	equal(t, "it printed a report", strings.Contains(run.exits(130).output(), "error:"), false)
}

func TestAKilledRunHasLoggedItsPlanAndItsChangesAreNoDrift(t *testing.T) {
	t.Parallel()
	manifest := func(value string) map[string]string {
		return map[string]string{"a.yaml": "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {key: " + value + "}}"}
	}
	p := newProject(t, manifest("old"))
	p.sources("{name: a, files: a.yaml}")
	p.expect(report.Summary{Create: 1}, "up")

	p.write(manifest("new"))
	p.write(map[string]string{"b.yaml": configMaps("b", 1)})
	p.sources("{name: a, files: a.yaml}", "{name: b, files: b.yaml, needs: [a]}")
	run, _ := p.startPausedAt("/b-0", "up")
	p.start("status").exits(0).says(`Last run: .*, still running\n`)
	p.start("status", "--json").exits(0).says(`"status": "failed",\s+"running": true`)
	must(t, run.Process.Kill())
	run.exits(-1).says(`(?s)update ConfigMap/\S+/a\n +data.key: "old" => "new".*Plan: 1 to create, 1 to update\.`)
	p.start("status").exits(0).says(`Last run: .*, failed\n`)

	p.write(manifest("old"))
	p.sources("{name: a, files: a.yaml}")
	change := p.expect(report.Summary{Update: 1}, "preview").Changes[0]
	equal(t, "drift", change.Drift, false)
}
