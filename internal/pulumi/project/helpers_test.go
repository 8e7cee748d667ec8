package project

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"github.com/kdeploy/kdeploy/config"
	"github.com/kdeploy/kdeploy/internal/pulumi/engine"
	"github.com/kdeploy/kdeploy/internal/testing/testserver"
	"github.com/kdeploy/kdeploy/stacks/report"
)

func TestMain(m *testing.M) {
	engine.Reexec()
	home, err := os.MkdirTemp("", "pulumi-home-")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(home)
	for name, value := range map[string]string{"PULUMI_HOME": home, "PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION": "true"} {
		if err := os.Setenv(name, value); err != nil {
			panic(err)
		}
	}
	m.Run()
}

// fixture is a source that the embedded engine runs on a backend in a folder. Its resources are Stashes, which need no plugin.
type fixture struct {
	t      *testing.T
	config *config.Config
	source config.Source
	opts   Options
}

// newFixture takes an inline program. Without one, the project is what write puts into the folder.
func newFixture(t *testing.T, program pulumi.RunFunc) *fixture {
	f := &fixture{t: t, config: &config.Config{Name: "prod", Dir: t.TempDir()}, source: config.Source{Name: "infra", Backend: "file://state", Program: program}}
	// A key is much faster than a passphrase.
	f.config.State.SecretsProvider = "base64key://" + strings.Repeat("A", 43) + "="
	f.opts = Options{Log: func(string) {}, Progress: func(int, int, string) {}}
	return f
}

func (f *fixture) write(name string, lines ...string) {
	f.source.Pulumi = "infra"
	testserver.WriteFiles(f.t, f.config.Dir, map[string]string{"infra/Pulumi.yaml": "name: " + name + "\nruntime: yaml\n" + strings.Join(lines, "\n")})
}

// stashes takes lines such as "a: properties: {input: 1}".
func stashes(lines ...string) string {
	text := "resources:"
	for _, line := range lines {
		name, rest, _ := strings.Cut(line, ": ")
		text += fmt.Sprintf("\n  %s: {type: 'pulumi:index:Stash', %s}", name, rest)
	}
	return text
}

func stash(ctx *pulumi.Context, name string, input any, opts ...pulumi.ResourceOption) (*pulumi.Stash, error) {
	return pulumi.NewStash(ctx, name, &pulumi.StashArgs{Input: pulumi.ToOutput(input)}, opts...)
}

func (f *fixture) must(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

func (f *fixture) fails(err error, want string) {
	f.t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		f.t.Fatalf("got %v, want an error with %q", err, want)
	}
}

func (f *fixture) equal(what, got, want string) {
	f.t.Helper()
	if got != want {
		f.t.Fatalf("%s: got %s, want %s", what, got, want)
	}
}

func (f *fixture) stack() *Stack {
	f.t.Helper()
	stack, err := Locate(f.config, f.source)
	f.must(err)
	return stack
}

func (f *fixture) read() *Snapshot {
	f.t.Helper()
	snapshot, err := f.stack().Read(f.t.Context())
	f.must(err)
	return snapshot
}

func (f *fixture) preview() *Plan {
	f.t.Helper()
	plan, err := f.stack().Preview(f.t.Context(), f.read(), f.opts)
	f.must(err)
	return plan
}

func (f *fixture) apply(plan *Plan) error {
	return f.stack().Up(f.t.Context(), f.read(), plan, f.opts, func() error { return nil })
}

// create spares the preview, to which a new stack is not held.
func (f *fixture) create() {
	f.t.Helper()
	f.must(f.apply(&Plan{}))
}

// resources lists the stack's Stashes as name=input.
func (f *fixture) resources() string {
	var list []string
	for _, r := range f.read().deployment.Resources {
		if isListed(r.URN) {
			list = append(list, fmt.Sprint(r.URN.Name(), "=", r.Inputs["input"]))
		}
	}
	slices.Sort(list)
	return strings.Join(list, " ")
}

func changesOf(plan *Plan) string {
	var list []string
	for _, change := range plan.Changes {
		if change.Action != report.Same {
			list = append(list, strings.TrimSpace(fmt.Sprintf("%s %s %s", change.Action, change.Name, change.Needs())))
		}
	}
	slices.Sort(list)
	return strings.Join(list, "; ")
}
