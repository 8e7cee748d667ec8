package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"k8s.io/client-go/tools/clientcmd"

	"github.com/kdeploy/kdeploy/stacks/report"
)

func TestEveryExampleConvergesAndIsDestroyed(t *testing.T) {
	t.Parallel()
	configs, err := filepath.Glob("../examples/transforms/*/cluster.yaml")
	must(t, err)
	equal(t, "examples of transforms", len(configs), 12)
	for _, config := range append(configs, "../examples/demo/cluster.yaml") {
		path, err := filepath.Abs(config)
		must(t, err)
		p := newProject(t, nil)
		p.env = append(p.env, "KDEPLOY_CONFIG="+path)
		p.start("up").exits(0).says("created")
		p.start("preview", "--detailed-exitcode").exits(0)
		p.start("destroy", "--yes").exits(0)
	}
}

func succeeds(t *testing.T, cmd *exec.Cmd) string {
	t.Helper()
	output, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, output)
	}
	return string(output)
}

func TestTheShellBootstrap(t *testing.T) {
	t.Parallel()
	script, err := filepath.Abs("../examples/shell/bootstrap.sh")
	must(t, err)
	config, _, _ := adminKubeconfig(t)
	p := newProject(t, nil)
	p.env = append(p.env, "PATH="+filepath.Dir(binary)+":/usr/bin:/bin")
	for _, want := range []string{"Done in", "No changes"} {
		if output := succeeds(t, p.command(script, config.CurrentContext, "example.org")); !strings.Contains(output, want) {
			t.Fatalf("the script does not say %q:\n%s", want, output)
		}
	}
}

func TestTheLibraryExampleInAModuleOfItsOwn(t *testing.T) {
	t.Parallel()
	checkout, err := filepath.Abs("..")
	must(t, err)
	read := func(name string) string {
		content, err := os.ReadFile(filepath.Join(checkout, name))
		must(t, err)
		return string(content)
	}
	const module = "github.com/kdeploy/kdeploy"
	p := newProject(t, map[string]string{
		"main.go": read("examples/library/main.go"), "manifest.yaml": read("examples/library/manifest.yaml"), "go.sum": read("go.sum"),
		"go.mod": strings.Replace(read("go.mod"), module, "example.com/bootstrap", 1) + "\nrequire " + module + " v0.0.0\nreplace " + module + " => " + checkout + "\n",
	})
	build := exec.CommandContext(t.Context(), "go", "build", "-ldflags=-s -w", "-o", "bootstrap", ".")
	build.Dir = p.dir
	succeeds(t, build)

	output := succeeds(t, p.command(filepath.Join(p.dir, "bootstrap")))
	if !strings.Contains(output, "applying") || !strings.Contains(output, "1 created") {
		t.Fatalf("the program shows no events or no result:\n%s", output)
	}
	equal(t, "its transform's annotation", p.kubectl("get", "-n", "library-example", "configmap/settings", "-o", `jsonpath={.metadata.annotations.example\.com/source}`), "settings")
}

func TestTheCommandReferenceIsCurrent(t *testing.T) {
	t.Parallel()
	published, err := os.ReadFile("../docs/commands.md")
	must(t, err)
	if newProject(t, nil).start("docs").exits(0).stdout.String() != string(published) {
		t.Fatal("run: bin/kdeploy docs > docs/commands.md")
	}
}

func TestTheFleetExample(t *testing.T) {
	t.Parallel()
	path, err := filepath.Abs("../examples/fleet/cluster.yaml")
	must(t, err)
	kubeconfig, _, _ := adminKubeconfig(t)
	// The environments take turns on one cluster.
	for _, name := range []string{"dev", "staging", "prod"} {
		kubeconfig.Contexts[name] = kubeconfig.Contexts[kubeconfig.CurrentContext]
	}
	p := newProject(t, nil)
	must(t, clientcmd.WriteToFile(*kubeconfig, filepath.Join(p.dir, "kubeconfig")))
	p.env = append(p.env, "KDEPLOY_CONFIG="+path, "KUBECONFIG="+filepath.Join(p.dir, "kubeconfig"))
	p.start("validate", "-e", "*").exits(0)
	p.expect(report.Summary{Create: 3}, "preview", "-e", "dev")
	p.expect(report.Summary{Create: 6}, "preview", "-e", "staging")
	p.start("up", "-e", "prod").exits(1).says("secret.ALERT_TOKEN is not set")

	withoutSecret := p.env
	p.env = append(p.env, "ALERT_TOKEN=alert-token")
	p.expect(report.Summary{Create: 8}, "up", "-e", "prod")
	equal(t, "the HelmRelease's value, under prod's", p.kubectl("get", "-n", "monitoring", "configmap/monitoring", "-o", "jsonpath={.data.retention}"), "90d")
	equal(t, "the merged quota", p.kubectl("get", "-n", "tenant-shop", "quota/tenant", "-o", "jsonpath={.spec.hard}"), `{"pods":"50","requests.memory":"8Gi"}`)
	p.env = withoutSecret
	p.expect(report.Summary{Same: 4}, "up", "-e", "prod", "-l", "tier=tenant")
	p.start("destroy", "-e", "prod", "--yes").exits(0)
}
