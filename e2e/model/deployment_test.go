package model

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/dynamic"

	"github.com/kdeploy/kdeploy/internal/testing/localcluster"
	"github.com/kdeploy/kdeploy/stacks/report"
)

// commandTimeout ends a command that hangs. It is longer than the sources' own timeout.
const commandTimeout = 6 * time.Minute

// deployment is where one scenario runs. Its id is its namespace, and its first name.
type deployment struct {
	t        *testing.T
	scenario scenario
	id, dir  string
	name     string
	env      []string
	client   dynamic.Interface
	totals   *tally
	// recorder is that of the latest command.
	recorder atomic.Pointer[recorder]
	// log holds the steps so far, and latest the commands of the present one, for the message of a failure.
	log    []string
	latest []*result
	// lastStore is the StatefulSet as it was last seen.
	lastStore object
	operator  operatorMemory
	memory
}

func newDeployment(t *testing.T, s scenario, totals *tally) *deployment {
	d := &deployment{t: t, scenario: s, id: cluster.Namespace(t), dir: t.TempDir(), totals: totals, client: dynamic.NewForConfigOrDie(cluster.RESTConfig())}
	d.name = d.id
	kubeconfig, stop, err := cluster.Proxy(func(server http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { d.recorder.Load().serve(w, r, server) })
	})
	must(t, err)
	t.Cleanup(stop)
	home := filepath.Join(d.dir, "home")
	must(t, os.Mkdir(home, 0o700))
	d.env = []string{"KUBECONFIG=" + kubeconfig, "HOME=" + home, "TMPDIR=" + home, "PATH=" + home, "CANARY=" + canary}
	// A race-built binary then stops at the first race, as does its render worker, and does not linger at its end.
	d.env = append(d.env, "GORACE=halt_on_error=1 atexit_sleep_ms=0")
	if s.hasProject {
		d.env = append(d.env, "PULUMI_CONFIG_PASSPHRASE=correct-horse")
	}

	core := cluster.Admin.CoreV1()
	if _, err := core.Namespaces().Create(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: stateNamespace}}, metav1.CreateOptions{}); !apierrors.IsAlreadyExists(err) {
		must(t, err)
	}
	_, err = core.ConfigMaps(d.id).Create(t.Context(), &corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{Name: theirsKey.name(), Labels: map[string]string{"model": d.id, "version": "theirs"}},
		Data:       map[string]string{"version": "theirs"},
	}, metav1.CreateOptions{FieldManager: "somebody"})
	must(t, err)
	if s.fromHelm {
		d.installWithHelm()
	}
	d.memory = newMemory(d.snapshot())
	return d
}

func (d *deployment) installWithHelm() {
	d.write(config{})
	d.helm("install", app.String(), "./chart", "--set", "version=v0,token="+canary)
}

func (d *deployment) helm(args ...string) {
	helm, err := localcluster.Tool("helm")
	must(d.t, err)
	cmd := exec.CommandContext(d.t.Context(), helm, append(args, "--namespace", d.id, "--kubeconfig", cluster.Kubeconfig())...)
	cmd.Dir, cmd.Env = d.dir, []string{"HOME=" + d.t.TempDir()}
	if output, err := cmd.CombinedOutput(); err != nil {
		d.failf("helm %s: %v\n%s", args[0], err, output)
	}
}

func (d *deployment) write(c config) { d.writeFiles(d.dir, c.files(d.name, d.id)) }

func (d *deployment) writeFiles(dir string, files map[string]string) {
	for name, content := range files {
		path := filepath.Join(dir, name)
		must(d.t, os.MkdirAll(filepath.Dir(path), 0o700))
		must(d.t, os.WriteFile(path, []byte(content), 0o600))
	}
}

// result is what one process did.
type result struct {
	args []string
	// exitCode is -1 after a kill, and report is then empty.
	exitCode       int
	report         report.Report
	stdout, stderr string
	// writes leaves out those of the source that is handed over.
	writes, operatorWrites []write
	// hit says that the fault has happened.
	hit bool
}

// kdeploy runs the binary with --json.
func (d *deployment) kdeploy(f fault, args ...string) *result {
	ctx, cancel := context.WithTimeout(d.t.Context(), commandTimeout)
	defer cancel()
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, binary, append([]string{"--json"}, args...)...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = d.dir, d.env, &stdout, &stderr

	rec := &recorder{fault: f}
	d.recorder.Store(rec)
	rec.mu.Lock()
	err := cmd.Start()
	rec.process = cmd.Process
	rec.mu.Unlock()
	must(d.t, err)
	_ = cmd.Wait() // the invariants judge the exit code

	r := &result{args: args, exitCode: cmd.ProcessState.ExitCode(), stdout: stdout.String(), stderr: stderr.String()}
	r.writes, r.hit = rec.close()
	r.writes, r.operatorWrites = splitOffOperator(r.writes)
	d.latest = append(d.latest, r)
	line := fmt.Sprintf("      kdeploy %s: exit %d", strings.Join(args, " "), r.exitCode)
	if r.hit {
		line += " after " + f.String()
		d.totals.add("faults: "+string(f.effect), 1)
		d.deleteLock()
	}
	d.log = append(d.log, line)
	d.totals.add("processes", 1)
	d.totals.add("ms of CPU in kdeploy", int((cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()).Milliseconds()))

	switch {
	case ctx.Err() != nil:
		d.failf("the command hangs")
	case strings.Contains(r.stderr, "DATA RACE"), strings.Contains(r.stderr, "goroutine "):
		d.failf("the command has a data race, or panics")
	case r.exitCode >= 0 && json.Unmarshal(stdout.Bytes(), &r.report) != nil:
		d.failf("the command prints no JSON")
	}
	if d.operator.isTheirs && len(r.operatorWrites) > 0 {
		d.failf("invariant 10: %s was written after its handover", r.operatorWrites[0].key)
	}
	d.checkSecretIsHidden("the output", []byte(r.stdout+r.stderr))
	return r
}

// read runs a command that must not write.
func (d *deployment) read(args ...string) *result {
	r := d.kdeploy(fault{}, args...)
	if len(r.writes)+len(r.operatorWrites) > 0 {
		d.failf("%s writes to the cluster", args[0])
	}
	return r
}

// failf ends the scenario, with all that is needed to understand and to repeat it.
func (d *deployment) failf(format string, args ...any) {
	d.t.Helper()
	var details strings.Builder
	for _, r := range d.latest {
		fmt.Fprintf(&details, "\n--- kdeploy %s\n%s", strings.Join(r.args, " "), r.stderr)
		for _, w := range slices.Concat(r.writes, r.operatorWrites) {
			fmt.Fprintf(&details, "proxy: %s of %s %s: %d\n", w.kind, w.key, w.version, w.status)
		}
	}
	d.t.Fatalf("%s\n\nTo repeat: make test ARGS='./e2e/model -seed %d -seeds 1 -steps %d'\n%s\n%s",
		fmt.Sprintf(format, args...), d.scenario.seed, len(d.scenario.steps), strings.Join(d.log, "\n"), &details)
}
