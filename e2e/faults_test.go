package e2e

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/kdeploy/kdeploy/stacks/report"
)

// intercept sends the project's requests through handle, which reports whether it has answered.
func (p *project) intercept(handle func(http.ResponseWriter, *http.Request) bool) {
	kubeconfig, stop, err := p.cluster.Proxy(func(server http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if !handle(w, r) {
				server.ServeHTTP(w, r)
			}
		})
	})
	must(p.t, err)
	p.t.Cleanup(stop)
	p.kubeconfig = kubeconfig
}

func isWrite(r *http.Request, suffix string) bool {
	return r.Method != http.MethodGet && !r.URL.Query().Has("dryRun") && strings.HasSuffix(r.URL.Path, suffix)
}

// startPausedAt starts kdeploy, and returns once it is about to write the object with that path suffix.
// The write waits until resume is called.
func (p *project) startPausedAt(suffix string, args ...string) (run *process, resume func()) {
	return p.startPausedWhen(func(r *http.Request) bool { return isWrite(r, suffix) }, args...)
}

// startPausedWhen is startPausedAt for any request.
func (p *project) startPausedWhen(matches func(*http.Request) bool, args ...string) (run *process, resume func()) {
	var reached atomic.Bool
	resumed := make(chan struct{})
	p.intercept(func(_ http.ResponseWriter, r *http.Request) bool {
		if matches(r) {
			reached.Store(true)
			select {
			case <-resumed:
			case <-r.Context().Done():
				return true
			}
		}
		return false
	})
	run = p.start(args...)
	p.kubeconfig = p.cluster.Kubeconfig()
	eventually(p.t, args[0]+" sends the request to pause at", reached.Load)
	return run, sync.OnceFunc(func() { close(resumed) })
}

func (run *process) children() (pids []int) {
	output, _ := exec.Command("pgrep", "-P", strconv.Itoa(run.Process.Pid)).Output()
	for field := range strings.FieldsSeq(string(output)) {
		pid, err := strconv.Atoi(field)
		must(run.t, err)
		pids = append(pids, pid)
	}
	if len(pids) == 0 {
		run.t.Fatal("no engine is running, or pgrep is missing")
	}
	return pids
}

func waitForExit(t *testing.T, pids []int) {
	for _, pid := range pids {
		eventually(t, "the engine has ended", func() bool {
			state, err := exec.Command("ps", "-o", "stat=", "-p", strconv.Itoa(pid)).Output()
			return err != nil || strings.HasPrefix(strings.TrimSpace(string(state)), "Z")
		})
	}
}

func (p *project) configMaps() string {
	return p.kubectl("get", "configmaps", "-l", "app=test", "-o", "jsonpath={.items[*].metadata.name}")
}

func (p *project) countTempFiles() int {
	var dir string
	for _, pair := range p.env {
		if value, ok := strings.CutPrefix(pair, "TMPDIR="); ok {
			dir = value
		}
	}
	entries, err := os.ReadDir(dir)
	must(p.t, err)
	return len(entries)
}

func TestASignalStopsTheRunCleanly(t *testing.T) {
	t.Parallel()
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM} {
		p := newProject(t, map[string]string{"a.yaml": configMaps("a", 1)})
		p.sources("{name: app, files: a.yaml}")
		run, _ := p.startPausedAt("/a-0", "up")
		engines := run.children()
		must(t, run.Process.Signal(signal))
		run.exits(130)
		waitForExit(t, engines)
		equal(t, "the lock", p.kubectl("get", "-n", "kdeploy-system", "lease", "kdeploy-"+p.id, "--ignore-not-found"), "")
		equal(t, "temporary files", p.countTempFiles(), 0)
		p.expect(report.Summary{Create: 1}, "up")
	}
}

func TestAfterKillASmallerConfigConvergesWithNoOrphan(t *testing.T) {
	t.Parallel()
	p := newProject(t, map[string]string{"a.yaml": configMaps("a", 1), "b.yaml": configMaps("b", 3)})
	p.sources("{name: a, files: a.yaml}", "{name: b, files: b.yaml}")
	run, _ := p.startPausedAt("/b-2", "up")
	eventually(t, "the others are made", func() bool { return p.configMaps() == "a-0 b-0 b-1" })
	engines := run.children()
	must(t, run.Process.Kill())
	run.exits(-1)
	waitForExit(t, engines)

	p.switchMachine()
	p.sources("{name: a, files: a.yaml}")
	p.expect(report.Summary{Same: 1, Delete: 2}, "up")
	equal(t, "the ConfigMaps", p.configMaps(), "a-0")
}

func TestOfTwoRunsOneProceedsAndTheOtherNamesIt(t *testing.T) {
	t.Parallel()
	p := newProject(t, map[string]string{"a.yaml": configMaps("a", 1)})
	p.sources("{name: app, files: a.yaml}")
	first, resume := p.startPausedAt("/a-0", "up")
	p.start("up").exits(1).says(fmt.Sprintf(`@.*\b%d\b`, first.Process.Pid))
	p.expect(report.Summary{Create: 1}, "preview")
	resume()
	first.exits(0)
}

func TestARunThatLosesItsLockStopsWriting(t *testing.T) {
	t.Parallel()
	p := newProject(t, map[string]string{"a.yaml": configMaps("a", 1), "b.yaml": configMaps("b", 1)})
	p.sources("{name: a, files: a.yaml}", "{name: b, files: b.yaml, needs: [a]}")
	run, _ := p.startPausedAt("/a-0", "up")
	p.kubectl("patch", "-n", "kdeploy-system", "lease", "kdeploy-"+p.id, "--type=merge", "-p", `{"spec": {"holderIdentity": "somebody else"}}`)
	run.exits(1).says(`error: .*lock`)
	equal(t, "the ConfigMaps", p.configMaps(), "")
	equal(t, "the holder", p.kubectl("get", "-n", "kdeploy-system", "lease", "kdeploy-"+p.id, "-o", "jsonpath={.spec.holderIdentity}"), "somebody else")
}

func TestAnObjectThatAppearsAfterThePlanIsNotTakenOver(t *testing.T) {
	t.Parallel()
	p := newProject(t, map[string]string{"a.yaml": configMaps("a", 1)})
	p.sources("{name: app, files: a.yaml}")
	run, resume := p.startPausedAt("/a-0", "up")
	p.kubectl("create", "configmap", "a-0")
	resume()
	run.exits(1).says("it exists and is not this deployment's")
	equal(t, "its labels", p.kubectl("get", "configmap/a-0", "-o", "jsonpath={.metadata.labels}"), "")
}

func TestAnObjectThatIsMadeAnewJustBeforeItsDeletionStays(t *testing.T) {
	t.Parallel()
	p := newProject(t, map[string]string{"a.yaml": configMaps("a", 2)})
	p.sources("{name: app, files: a.yaml}")
	p.expect(report.Summary{Create: 2}, "up")
	p.write(map[string]string{"a.yaml": configMaps("a", 1)})
	run, resume := p.startPausedAt("/a-1", "up")
	p.kubectl("delete", "configmap", "a-1")
	p.kubectl("create", "configmap", "a-1")
	resume()
	run.exits(0).says("no longer carries")
	p.kubectl("get", "configmap", "a-1")
}

func TestThrottlingAndServerErrorsAreRetried(t *testing.T) {
	t.Parallel()
	p := newProject(t, map[string]string{"a.yaml": configMaps("a", 20)})
	p.sources("{name: app, files: a.yaml}")
	var requests, open, most atomic.Int32
	p.intercept(func(w http.ResponseWriter, r *http.Request) bool {
		if strings.Contains(r.URL.Path, "/configmaps/") {
			if now := open.Add(1); now > most.Load() {
				most.Store(now)
			}
			time.Sleep(5 * time.Millisecond)
			open.Add(-1)
		}
		n := requests.Add(1)
		if n%3 == 0 {
			w.WriteHeader([]int{429, 500, 502, 503}[n/3%4])
		}
		return n%3 == 0
	})
	p.expect(report.Summary{Create: 20}, "up", "--parallel", "3")
	p.expect(report.Summary{Delete: 20}, "destroy", "--yes", "--parallel", "3")
	if most.Load() > 3 {
		t.Fatalf("%d requests were under way at once, with --parallel 3", most.Load())
	}
}

func TestARunOutlastsAnAPIServerRestartAndItsStateFitsNoOtherCluster(t *testing.T) {
	t.Parallel()
	p := newProject(t, map[string]string{
		"job.yaml": "{apiVersion: v1, kind: Pod, metadata: {name: slow}, spec: {schedulingGates: [{name: test}], containers: [{name: c, image: c}]}}",
		"b.yaml":   configMaps("b", 1),
	})
	p.useOwnCluster()
	p.env = append(p.env, "PULUMI_CONFIG_PASSPHRASE=correct-horse")
	p.sources("timeout: 5m", "state: {backend: 'file://./state'}", "{name: a, files: job.yaml}", "{name: b, files: b.yaml, needs: [a]}")
	run := p.start("up")
	eventually(t, "up waits", func() bool { return strings.Contains(run.output(), "a: waiting") })
	must(t, p.cluster.RestartAPIServer(t.Context()))
	p.kubectl("patch", "pod", "slow", "--type=merge", "-p", `{"spec": {"schedulingGates": null}}`)
	run.exits(0)
	equal(t, "the ConfigMaps", p.configMaps(), "b-0")

	p.kubeconfig = cluster.Kubeconfig()
	p.start("up").exits(1).says("belongs to another cluster")
	p.start("destroy", "--yes").exits(1).says("belongs to another cluster")
}
