package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/kdeploy/kdeploy/internal/testing/localcluster"
	"github.com/kdeploy/kdeploy/internal/testing/testserver"
	"github.com/kdeploy/kdeploy/stacks/report"
)

// toolOrSkip is for a tool that cannot be installed everywhere.
func toolOrSkip(t *testing.T, name string) string {
	t.Helper()
	path, err := localcluster.Tool(name)
	if err != nil {
		t.Skip(err)
	}
	return path
}

// withPulumi gives the project the stock CLI, the plugins and a backend.
func (p *project) withPulumi() cloud {
	c := p.withCloud()
	p.env = append(p.env, "PATH="+strings.Join([]string{c.plugins, filepath.Dir(binary), filepath.Dir(toolOrSkip(p.t, "pulumi"))}, ":"),
		"PULUMI_BACKEND_URL=file://"+p.t.TempDir(), "PULUMI_HOME="+p.t.TempDir(), "USER=test", "PULUMI_SKIP_UPDATE_CHECK=true", "PULUMI_STACK=test", "PULUMI_DISABLE_REGISTRY_RESOLVE=true")
	return c
}

func (p *project) startTool(name string, args ...string) *process {
	p.t.Helper()
	run := &process{Cmd: p.command(toolOrSkip(p.t, name), args...), t: p.t}
	run.Stdout, run.Stderr = &run.stdout, &run.stderr
	must(p.t, run.Start())
	return run
}

func (p *project) pulumi(args ...string) *process {
	p.t.Helper()
	return p.startTool("pulumi", append(args, "--non-interactive")...)
}

func (run *process) fails() *process {
	run.t.Helper()
	if run.Wait() == nil {
		run.t.Fatalf("%v did not fail:\n%s", run.Args[1:], run.output())
	}
	return run
}

func (run *process) succeeds() *process {
	run.t.Helper()
	if err := run.Wait(); err != nil {
		run.t.Fatalf("%v: %v\n%s", run.Args[1:], err, run.output())
	}
	return run
}

func deploymentProgram(name, properties string, more ...string) map[string]string {
	return map[string]string{"Pulumi.yaml": fmt.Sprintf("name: platform\nruntime: yaml\nresources:\n  %s: {type: 'kdeploy:index:Deployment', properties: %s}\n%s",
		name, properties, strings.ReplaceAll(strings.Join(more, ""), "NAME", name))}
}

func TestADeploymentResourcesLife(t *testing.T) {
	t.Parallel()
	const properties = `{kubeconfig: '${cluster.kubeconfig}', vars: {zone: '${cluster.zone}', sizes: [1, 2], key: {'fn::secret': a-secret-variable}}, secrets: {TOKEN: a-secret-token}}`
	const makesCluster = `  cluster: {type: 'cloud:index:Thing', properties: {zone: east}}
outputs: {key: '${NAME.outputs["key"]}', sizes: '${NAME.outputs["sizes"]}', zone: '${NAME.outputs["zone"]}'}`
	c := newProject(t, deploymentProgram("first", properties, makesCluster)).withPulumi()
	kubeconfig, err := os.ReadFile(cluster.Kubeconfig())
	must(t, err)
	c.set("kubeconfig", string(kubeconfig))
	settings := func(level string) {
		c.write(map[string]string{"a.yaml": "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\ndata:\n  level: " + level +
			"\n  token: ${{ secret.TOKEN }}\n  key: ${{ vars.key }}\n"})
	}
	settings("info")
	c.sources("outputs: {zone: '${{ vars.zone }}', sizes: '${{ vars.sizes }}', key: '${{ vars.key }}'}", "{name: app, files: a.yaml, substitute: true}")
	c.kubeconfig = os.DevNull
	c.pulumi("stack", "init", "test").succeeds()

	c.pulumi("preview").succeeds().says("3 to create")
	first := c.pulumi("up", "--yes", "--skip-preview").succeeds().says(`app: applying`)
	equal(t, "the data", c.kubectl("get", "configmap/a", "-o", "jsonpath={.data.key} {.data.token}"), "a-secret-variable a-secret-token")
	first.says(`(?s)key  *: \[secret\].*sizes.*zone *: "east"`)
	uid := c.kubectl("get", "configmap/a", "-o", "jsonpath={.metadata.uid}")
	c.pulumi("preview", "--expect-no-changes").succeeds()
	equal(t, "a secret is in Pulumi's state", strings.Contains(c.pulumi("stack", "export").succeeds().output(), "a-secret-"), false)

	settings("debug")
	c.pulumi("preview", "--diff").succeeds().says(`app: update ConfigMap/` + c.id + `/a(?s:.*)data.level *: "info => debug"`)
	settings("info")
	c.kubectl("patch", "configmap/a", "-p", `{"data": {"level": "edited"}}`)
	c.pulumi("refresh", "--yes", "--skip-preview", "--diff").succeeds().says(`drift(?s:.*)edited => info`)
	c.pulumi("up", "--yes", "--skip-preview").succeeds().says("1 updated")
	c.pulumi("refresh", "--yes", "--skip-preview", "--expect-no-changes").succeeds()

	// The CLI works beside it, and neither a new name nor a replacement deletes anything.
	c.kubeconfig = cluster.Kubeconfig()
	equal(t, "the revisions", len(c.expect(report.Summary{}, "history").Revisions), 2)
	c.write(deploymentProgram("second", properties, makesCluster))
	c.pulumi("up", "--yes", "--skip-preview").succeeds().says("stays, since it no longer belongs to this resource")
	c.pulumi("up", "--yes", "--skip-preview", "--replace", "urn:pulumi:test::platform::kdeploy:index:Deployment::second").succeeds().says("1 replaced")
	equal(t, "the object", c.kubectl("get", "configmap/a", "-o", "jsonpath={.metadata.uid}"), uid)

	// Once another stack has taken it over, only that one's destroy acts, and needs no files.
	c.pulumi("stack", "init", "other").succeeds()
	c.pulumi("up", "--yes", "--skip-preview", "--stack", "other").succeeds()
	c.pulumi("destroy", "--yes", "--skip-preview").succeeds().says("stays")
	equal(t, "the object", c.kubectl("get", "configmap/a", "-o", "jsonpath={.metadata.uid}"), uid)
	must(t, os.Remove(filepath.Join(c.dir, "cluster.yaml")))
	c.pulumi("destroy", "--yes", "--skip-preview", "--stack", "other").succeeds()
	equal(t, "the object", c.kubectl("get", "configmap/a", "--ignore-not-found"), "")
}

func TestADeploymentResourceThatIsRefusedOrCancelled(t *testing.T) {
	t.Parallel()
	c := newProject(t, deploymentProgram("app", "{}")).withPulumi()
	c.write(map[string]string{"a.yaml": configMaps("a", 1), "slow.yaml": hangingPod})
	c.sources("{name: app, files: [a.yaml, slow.yaml]}")
	c.kubectl("create", "namespace", c.id)
	c.kubectl("create", "configmap", "a-0")
	c.pulumi("stack", "init", "test").succeeds()
	c.pulumi("preview").fails().says("ConfigMap/.*/a-0: it exists .* set adopt: true")

	c.write(deploymentProgram("app", "{adopt: true}"))
	run := c.pulumi("up", "--yes", "--skip-preview")
	eventually(t, "the pod exists", func() bool { return c.kubectl("get", "pods", "-o", "name") != "" })
	c.start("up").exits(1).says("locked|lock")
	must(t, run.Process.Signal(syscall.SIGINT))
	run.fails().says("interrupted")
	equal(t, "the lock", c.kubectl("get", "-n", "kdeploy-system", "lease/kdeploy-"+c.id, "--ignore-not-found"), "")

	// It is partly created, so the next up resumes it.
	c.sources("{name: app, files: a.yaml}")
	c.pulumi("up", "--yes", "--skip-preview").succeeds().says("1 updated")
	equal(t, "the pod", c.kubectl("get", "pods", "-o", "name"), "")

	c.start("destroy", "--yes").exits(0)
	c.pulumi("refresh", "--yes", "--skip-preview").succeeds().says("1 deleted")
	c.pulumi("package", "add", filepath.Join(filepath.Dir(binary), "pulumi-resource-kdeploy")).succeeds()
}

func TestADeploymentResourceDeletesNothingThatIsStillWanted(t *testing.T) {
	t.Parallel()
	c := newProject(t, map[string]string{"a.yaml": configMaps("a", 1), "infra/Pulumi.yaml": program("infra", "- db: {size: 1}"), ".git/HEAD": ""}).withPulumi()
	declare := func(name, more string) {
		c.write(map[string]string{"program/Pulumi.yaml": deploymentProgram(name, "{config: [../cluster.yaml], deleteData: true, "+more+"}")["Pulumi.yaml"]})
	}
	pulumi := func(args ...string) *process { return c.pulumi(append(args, "--cwd", "program")...) }
	up := func(args ...string) *process {
		return pulumi(append([]string{"up", "--yes", "--skip-preview"}, args...)...)
	}
	uid := func() string { return c.kubectl("get", "configmap/a-0", "-o", "jsonpath={.metadata.uid}") }
	c.sources("{name: app, files: a.yaml}", fmt.Sprintf("{name: infra, pulumi: infra, stack: main, backend: 'file://%s'}", t.TempDir()))
	declare("first", "")
	pulumi("stack", "init", "test").succeeds()
	up().succeeds()
	first := uid()

	moved := filepath.Join(t.TempDir(), "checkout")
	must(t, os.CopyFS(moved, os.DirFS(c.dir)))
	c.pulumi("preview", "--expect-no-changes", "--cwd", filepath.Join(moved, "program")).succeeds()

	// A new name whose first up fails before it has taken the deployment over.
	declare("second", "")
	c.write(map[string]string{"a.yaml": configMaps("a", 1) + "---\n{apiVersion: none.example.com/v1, kind: Later, metadata: {name: a}}"})
	pulumi("preview").succeeds().says("not previewed")
	up("--continue-on-error").fails().says("is not destroyed, since a resource that may be its successor has failed")
	c.write(map[string]string{"a.yaml": configMaps("a", 1)})
	up().succeeds()
	equal(t, "the object", uid(), first)

	// Another current cluster does not make the deployment gone, and a move there keeps the project's resources.
	c.useOwnCluster()
	pulumi("refresh", "--yes", "--skip-preview").fails().says("is in another cluster")
	pulumi("destroy", "--yes", "--skip-preview").fails().says("is in another cluster")
	for _, path := range []string{cluster.Kubeconfig(), c.kubeconfig} {
		declare("second", fmt.Sprintf("kubeconfig: {'fn::readFile': %q}", path))
		up().succeeds()
	}
	equal(t, "the things", c.names(), "db")
	c.cluster, c.kubeconfig = cluster, cluster.Kubeconfig()
	equal(t, "the object in the old cluster", c.kubectl("get", "configmap/a-0", "--ignore-not-found"), "")
}

func TestADeploymentResourceKeepsAShortSecretOutOfTheState(t *testing.T) {
	t.Parallel()
	c := newProject(t, deploymentProgram("app", "{secrets: {PIN: zq7}}, options: {additionalSecretOutputs: [outputs]}")).withPulumi()
	c.sources("outputs: {word: plain}", "{name: app, files: a.yaml, substitute: true}")
	c.pulumi("stack", "init", "test").succeeds()
	for _, word := range []string{"pin", "code"} {
		c.write(map[string]string{"a.yaml": "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {text: '" + word + "=${{ secret.PIN }}'}}"})
		c.pulumi("up", "--yes", "--skip-preview").succeeds()
	}
	equal(t, "the secret is in Pulumi's state", strings.Contains(c.pulumi("stack", "export").succeeds().output(), "=zq7"), false)
	c.pulumi("preview", "--expect-no-changes").succeeds()
}

func TestTheCorpusFromAPulumiProgram(t *testing.T) {
	t.Parallel()
	server := testserver.NewFiles(t, corpus(t, "cert-manager"), testserver.Login{})
	c := newProject(t, deploymentProgram("platform", "{}")).withPulumi()
	c.useOwnCluster()
	must(t, c.cluster.InstallAutopilot(t.Context()))
	c.kubectl("create", "namespace", "redis")
	c.kubectl("label", "namespace", "redis", localcluster.AutopilotLabel+"=true")
	c.sources("timeout: 5m", fmt.Sprintf("{name: argocd, namespace: argocd, wait: false, kustomize: %q}", corpus(t, "argo-cd/manifests/ha/cluster-install")),
		fmt.Sprintf("{name: crds, files: %q}", server.URL+"/crds.yaml"),
		fmt.Sprintf("{name: redis, namespace: redis, chart: %q, values: {replica: {replicaCount: 1}}, transforms: [autopilot]}", corpus(t, "redis")))
	c.pulumi("stack", "init", "test").succeeds()
	c.pulumi("up", "--yes", "--skip-preview").succeeds()
	equal(t, "the stand-in has adjusted Redis", strings.Contains(c.kubectl("get", "-n", "redis", "statefulset/redis-master", "-o", "yaml"), "resource-adjustment"), true)
	c.pulumi("preview", "--expect-no-changes").succeeds()
	c.expect(report.Summary{Same: 90}, "preview", "--detailed-exitcode")
}

// runPython runs the project's __main__.py.
func (p *project) runPython(verbs ...string) *process {
	p.t.Helper()
	driver, err := filepath.Abs("testdata/run_program.py")
	must(p.t, err)
	return p.startTool("python", append([]string{driver}, verbs...)...).succeeds()
}

func TestThePythonExample(t *testing.T) {
	t.Parallel()
	files := readTree(t, "../examples/pulumi-python")
	page, err := os.ReadFile("../docs/pulumi.md")
	must(t, err)
	equal(t, "the manual shows the example as it is", strings.Contains(string(page), files["__main__.py"]), true)
	kubeconfig, err := os.ReadFile(cluster.Kubeconfig())
	must(t, err)
	p := newProject(t, files).withPulumi()
	p.kubeconfig, p.env = os.DevNull, append(p.env, "CONFIG_kubeconfig="+string(kubeconfig), "CONFIG_dbPassword=example-password")
	run := p.runPython("up", "unchanged")
	run.says(`address: "` + p.kubectl("get", "-n", "from-pulumi", "service/web", "-o", "jsonpath={.spec.clusterIP}"))
	equal(t, "the replicas", p.kubectl("get", "-n", "from-pulumi", "deployment/web", "-o", "jsonpath={.status.readyReplicas}"), "2")
}
