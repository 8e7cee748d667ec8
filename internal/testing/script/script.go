// Package script runs testscript files against the kdeploy binary in $KDEPLOY_TEST_BINARY.
package script

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/rogpeppe/go-internal/txtar"

	"github.com/kdeploy/kdeploy/internal/testing/localcluster"
	"github.com/kdeploy/kdeploy/internal/testing/teststore"
	"github.com/kdeploy/kdeploy/stacks/report"
)

// WaitTimeout is generous, because the machine may be busy with other tests.
const WaitTimeout = 90 * time.Second

// RawOutput matches stack traces and Pulumi's own output, which no user should see.
var RawOutput = regexp.MustCompile(`goroutine \d+ \[|urn:pulumi|internal error|Updating \(`)

// Suite is a folder of scripts that share a cluster. $ID, and ${ID} in files, is a script's own name for its
// deployment, its namespace and its API group. Each script also gets the files of e2e/testdata/common.files.
type Suite struct {
	Dir string
	// Checkout is the path of the repository's root.
	Checkout string
	Cluster  *localcluster.Cluster
	// Env holds further variables for the scripts, as NAME=VALUE.
	Env []string
}

// Run runs the scripts in parallel.
func (s Suite) Run(t *testing.T) {
	testscript.Run(t, testscript.Params{Dir: s.Dir, Setup: s.setUp, Cmds: map[string]func(*testscript.TestScript, bool, []string){
		"kdeploy": runKdeploy, "exits": exits, "converge": converge, "summary": summary, "warns": warns, "impact": impact, "config": writeConfig, "edit": edit,
		"kubectl": tool("kubectl"), "helm": tool("helm"), "await": await, "login": s.login, "own": own,
	}})
}

func (s Suite) setUp(env *testscript.Env) error {
	id, home := teststore.NewName(), filepath.Join(env.WorkDir, "home")
	examples, err := filepath.Abs(filepath.Join(s.Checkout, "examples"))
	if err != nil {
		return err
	}
	env.Vars = append(env.Vars, "ID="+id, "KUBECONFIG="+s.Cluster.Kubeconfig(), "HOME="+home, "PATH="+home, "EXAMPLES="+examples)
	env.Vars = append(env.Vars, s.Env...)
	common, err := txtar.ParseFile(filepath.Join(s.Checkout, "e2e/testdata/common.files"))
	if err == nil {
		err = txtar.Write(common, env.WorkDir)
	}
	if err != nil {
		return err
	}
	return filepath.WalkDir(env.WorkDir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		text, err := os.ReadFile(path)
		return errors.Join(err, os.WriteFile(path, []byte(strings.ReplaceAll(string(text), "${ID}", id)), 0o600))
	})
}

// kdeploy ARGS must exit with 0, or after "!" with 1.
func runKdeploy(ts *testscript.TestScript, neg bool, args []string) {
	code := "0"
	if neg {
		code = "1"
	}
	exits(ts, false, append([]string{code}, args...))
}

// exits CODE ARGS runs kdeploy, and checks its exit code.
func exits(ts *testscript.TestScript, _ bool, args []string) {
	code := 0
	var exit *exec.ExitError
	if err := ts.Exec(os.Getenv("KDEPLOY_TEST_BINARY"), args[1:]...); errors.As(err, &exit) {
		code = exit.ExitCode()
	} else {
		ts.Check(err)
	}
	if strconv.Itoa(code) != args[0] {
		ts.Fatalf("kdeploy exited with %d, want %s", code, args[0])
	}
	if !slices.Contains(args, "pulumi") && !slices.Contains(args, "-v") && RawOutput.MatchString(ts.ReadFile("stdout")+ts.ReadFile("stderr")) {
		ts.Fatalf("kdeploy showed raw output")
	}
}

// converge [FLAGS] ACTION=N... checks that preview plans that summary, that up does
// what was planned, and that nothing is left to do. It leaves up's JSON in up.json.
func converge(ts *testscript.TestScript, _ bool, args []string) {
	flags := slices.DeleteFunc(slices.Clone(args), isCount)
	counts := slices.DeleteFunc(slices.Clone(args), func(arg string) bool { return !isCount(arg) })
	do := func(verb ...string) (done []string) {
		runKdeploy(ts, false, slices.Concat(verb, flags, []string{"--json"}))
		result := reportOf(ts)
		for _, change := range result.Changes {
			done = append(done, fmt.Sprint(change.Action, " ", change.Object))
		}
		for _, hook := range result.Hooks {
			done = append(done, fmt.Sprint(hook.Event, " ", hook.Object))
		}
		return done
	}
	planned := do("preview")
	summary(ts, false, counts)
	if done := do("up"); !slices.Equal(planned, done) {
		ts.Fatalf("preview planned %q, and up did %q", planned, done)
	}
	ts.Check(os.WriteFile(ts.MkAbs("up.json"), []byte(ts.ReadFile("stdout")), 0o600))
	if regexp.MustCompile(`"status": "(planned|failed|skipped)"`).MatchString(ts.ReadFile("stdout")) {
		ts.Fatalf("up left something undone")
	}
	do("preview", "--detailed-exitcode")
}

func isCount(arg string) bool {
	return regexp.MustCompile(`^(create|update|replace|delete|adopt|keep|same)=\d+$`).MatchString(arg)
}

func reportOf(ts *testscript.TestScript) (result report.Report) {
	ts.Check(json.Unmarshal([]byte(ts.ReadFile("stdout")), &result))
	return result
}

// summary ACTION=N... checks the JSON on standard output. Actions that are left out must be 0.
func summary(ts *testscript.TestScript, _ bool, args []string) {
	var want report.Summary
	for _, arg := range args {
		action, text, _ := strings.Cut(arg, "=")
		count, err := strconv.Atoi(text)
		ts.Check(err)
		reflect.ValueOf(&want).Elem().FieldByNameFunc(func(name string) bool { return strings.EqualFold(name, action) }).SetInt(int64(count))
	}
	if got := reportOf(ts).Summary; got != want {
		ts.Fatalf("got %+v, want %+v", got, want)
	}
}

// warns PATTERN checks that the JSON on standard output has such a warning, or after "!" that it has none.
func warns(ts *testscript.TestScript, neg bool, args []string) {
	warnings := reportOf(ts).Warnings
	if slices.ContainsFunc(warnings, regexp.MustCompile(args[0]).MatchString) == neg {
		ts.Fatalf("the warnings are %q", warnings)
	}
}

// impact PATTERN... checks that the JSON on standard output has one impact for each pattern, and no other.
// A pattern matches from the start of "TYPE NAME PODS: REASON".
func impact(ts *testscript.TestScript, _ bool, patterns []string) {
	var lines []string
	for _, found := range reportOf(ts).Impact {
		lines = append(lines, fmt.Sprintf("%s %s %d: %s", found.Type, found.Name, found.Pods, found.Reason))
	}
	isMissing := func(pattern string) bool {
		return !slices.ContainsFunc(lines, regexp.MustCompile("^"+pattern).MatchString)
	}
	if len(lines) != len(patterns) || slices.ContainsFunc(patterns, isMissing) {
		ts.Fatalf("the impact is:\n%s", strings.Join(lines, "\n"))
	}
}

// config LINE... writes cluster.yaml; see Config.
func writeConfig(ts *testscript.TestScript, _ bool, args []string) {
	ts.Check(os.WriteFile(ts.MkAbs("cluster.yaml"), []byte(strings.ReplaceAll(Config(args...), "${ID}", ts.Getenv("ID"))), 0o600))
}

// Config returns a cluster.yaml. It takes sources as YAML flow maps, and other top-level lines as they are.
func Config(lines ...string) string {
	top, sources := "apiVersion: kdeploy/v1\nname: ${ID}\n", "sources:\n"
	for _, line := range lines {
		switch {
		case !strings.HasPrefix(line, "{"):
			top += line + "\n"
		case strings.Contains(line, "namespace:"), strings.Contains(line, "pulumi:"), strings.Contains(line, "stackRef:"):
			sources += "  - " + line + "\n"
		default:
			sources += "  - {namespace: '${ID}', " + line[1:] + "\n"
		}
	}
	if !strings.Contains(top, "timeout:") {
		top += "timeout: " + WaitTimeout.String() + "\n"
	}
	return top + sources
}

// edit FILE PATTERN NEW replaces every match, of which there must be one at least.
func edit(ts *testscript.TestScript, _ bool, args []string) {
	text, pattern := ts.ReadFile(args[0]), regexp.MustCompile(args[1])
	if !pattern.MatchString(text) {
		ts.Fatalf("%s has no %q", args[0], args[1])
	}
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), []byte(pattern.ReplaceAllLiteralString(text, args[2])), 0o600))
}

// tool runs a program in the script's namespace.
func tool(name string) func(*testscript.TestScript, bool, []string) {
	return func(ts *testscript.TestScript, neg bool, args []string) {
		if err := runTool(ts, name, args); (err != nil) != neg {
			ts.Fatalf("%s: unexpected outcome: %v", name, err)
		}
	}
}

func runTool(ts *testscript.TestScript, name string, args []string) error {
	path, err := localcluster.Tool(name)
	if err != nil {
		ts.Fatalf("%v", err)
	}
	return ts.Exec(path, append([]string{"--namespace", ts.Getenv("ID")}, args...)...)
}

// await PATTERN ARGS repeats kubectl until its output matches.
func await(ts *testscript.TestScript, _ bool, args []string) {
	for deadline := time.Now().Add(WaitTimeout); time.Now().Before(deadline); time.Sleep(200 * time.Millisecond) {
		_ = runTool(ts, "kubectl", args[1:]) // a failure can be what is waited for
		if regexp.MustCompile(args[0]).MatchString(ts.ReadFile("stdout") + ts.ReadFile("stderr")) {
			return
		}
	}
	ts.Fatalf("kubectl never said %q", args[0])
}

// own OWNER DEPENDENT gives an object an owner reference. Both are TYPE/NAME.
func own(ts *testscript.TestScript, _ bool, args []string) {
	const patch = `{"metadata": {"ownerReferences": [{"apiVersion": "{{.apiVersion}}", "kind": "{{.kind}}", "name": "{{.metadata.name}}", "uid": "{{.metadata.uid}}"}]}}`
	ts.Check(runTool(ts, "kubectl", []string{"get", args[0], "--template", patch}))
	ts.Check(runTool(ts, "kubectl", []string{"patch", args[1], "--type=merge", "--patch", ts.ReadFile("stdout")}))
}

// login ACCOUNT writes ACCOUNT.kubeconfig for a ServiceAccount.
func (s Suite) login(ts *testscript.TestScript, _ bool, args []string) {
	ts.Check(runTool(ts, "kubectl", []string{"create", "token", args[0]}))
	text := strings.Replace(ts.ReadFile(s.Cluster.Kubeconfig()), s.Cluster.RESTConfig().BearerToken, strings.TrimSpace(ts.ReadFile("stdout")), 1)
	ts.Check(os.WriteFile(ts.MkAbs(args[0]+".kubeconfig"), []byte(text), 0o600))
}
