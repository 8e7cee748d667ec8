package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/kdeploy/kdeploy/internal/testing/localcluster"
	"github.com/kdeploy/kdeploy/internal/testing/script"
	"github.com/kdeploy/kdeploy/internal/testing/testserver"
	"github.com/kdeploy/kdeploy/internal/testing/teststore"
	"github.com/kdeploy/kdeploy/stacks/report"
)

const waitTimeout = script.WaitTimeout

// noSettle saves time, since no container runs on the simulated nodes, and few resources have a controller.
const noSettle = "KDEPLOY_SETTLE=0s"

// project is a user's folder, with an empty home and nothing on PATH. Its id
// names the deployment and its namespace, and stands for ${ID} in its files.
type project struct {
	t          *testing.T
	id, dir    string
	cluster    *localcluster.Cluster
	kubeconfig string
	env        []string
}

func newProject(t *testing.T, files map[string]string) *project {
	p := &project{t: t, id: teststore.NewName(), dir: t.TempDir(), cluster: cluster, kubeconfig: cluster.Kubeconfig()}
	p.env = []string{noSettle}
	p.switchMachine()
	p.write(files)
	return p
}

// useOwnCluster is for a test that fills the cluster, or disturbs it.
func (p *project) useOwnCluster() {
	own, err := localcluster.Start(p.t.Context())
	must(p.t, err)
	p.t.Cleanup(func() { must(p.t, own.Stop()) })
	p.cluster, p.kubeconfig = own, own.Kubeconfig()
}

// switchMachine gives later runs an empty home, TMPDIR and PATH, as on another machine.
func (p *project) switchMachine() {
	p.env = append(p.env, "HOME="+p.t.TempDir(), "TMPDIR="+p.t.TempDir(), "PATH="+p.t.TempDir())
}

func (p *project) write(files map[string]string) {
	for name, content := range files {
		testserver.WriteFiles(p.t, p.dir, map[string]string{name: strings.ReplaceAll(content, "${ID}", p.id)})
	}
}

func (p *project) sources(sources ...string) {
	p.write(map[string]string{"cluster.yaml": script.Config(sources...)})
}

func configMaps(prefix string, count int) string {
	var text strings.Builder
	for i := range count {
		fmt.Fprintf(&text, "---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: %s-%d, labels: {app: test}}}\n", prefix, i)
	}
	return text.String()
}

// process is a kdeploy that has been started.
type process struct {
	*exec.Cmd
	t              *testing.T
	stdout, stderr buffer
}

type buffer struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (b *buffer) Write(data []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(data)
}

func (b *buffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}

func (p *project) command(program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(p.t.Context(), program, args...)
	cmd.Dir, cmd.Env = p.dir, append([]string{"KUBECONFIG=" + p.kubeconfig}, p.env...)
	return cmd
}

func (p *project) start(args ...string) *process {
	p.t.Helper()
	run := &process{Cmd: p.command(binary, args...), t: p.t}
	run.Stdout, run.Stderr = &run.stdout, &run.stderr
	must(p.t, run.Start())
	return run
}

// exits waits for the process, and checks its exit code.
func (run *process) exits(code int) *process {
	run.t.Helper()
	_ = run.Wait() // the exit code is checked below
	if got := run.ProcessState.ExitCode(); got != code || code >= 0 && run.Args[1] != "pulumi" && !slices.Contains(run.Args, "-v") && script.RawOutput.MatchString(run.output()) {
		run.t.Fatalf("%v exited with %d, want %d and no raw output:\n%s", run.Args[1:], got, code, run.output())
	}
	return run
}

func (run *process) output() string { return run.stdout.String() + run.stderr.String() }

func (run *process) says(pattern string) *process {
	run.t.Helper()
	if !regexp.MustCompile(pattern).MatchString(run.output()) {
		run.t.Fatalf("%v does not say %q:\n%s", run.Args[1:], pattern, run.output())
	}
	return run
}

// report decodes what --json has printed.
func (run *process) report() *report.Report {
	run.t.Helper()
	var result report.Report
	must(run.t, json.Unmarshal([]byte(run.stdout.String()), &result))
	return &result
}

// expect runs a command with --json, and checks that it succeeds with that summary.
func (p *project) expect(want report.Summary, args ...string) *report.Report {
	p.t.Helper()
	run := p.start(append(args, "--json")...).exits(0)
	result := run.report()
	if result.Summary != want {
		p.t.Fatalf("%v: got %+v, want %+v:\n%s", args, result.Summary, want, run.output())
	}
	return result
}

func (p *project) kubectl(args ...string) string {
	p.t.Helper()
	tool, err := localcluster.Tool("kubectl")
	must(p.t, err)
	cmd := p.command(tool, append([]string{"--kubeconfig", p.cluster.Kubeconfig(), "--namespace", p.id}, args...)...)
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	output, err := cmd.Output()
	if err != nil {
		p.t.Fatalf("kubectl %v: %v\n%s", args, err, &stderr)
	}
	return strings.TrimSpace(string(output))
}

func eventually(t *testing.T, what string, condition func() bool) {
	t.Helper()
	for deadline := time.Now().Add(waitTimeout); !condition(); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("gave up waiting until " + what)
		}
	}
}

func corpus(t *testing.T, path string) string {
	t.Helper()
	dir := os.Getenv("KDEPLOY_CORPUS")
	if dir == "" {
		t.Skip("KDEPLOY_CORPUS is not set")
	}
	return filepath.Join(dir, path)
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("%s: got %v, want %v", what, got, want)
	}
}
