package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/kdeploy/kdeploy/internal/testing/localcluster"
	"github.com/kdeploy/kdeploy/internal/testing/teststore"
	"github.com/kdeploy/kdeploy/stacks/report"
)

const infraSource = "{name: infra, pulumi: infra, backend: 'file://state'}"

func statusesOf(r *report.Report) string {
	var statuses []string
	for _, source := range r.Sources {
		statuses = append(statuses, strings.TrimSpace(fmt.Sprint(source.Name, " ", source.Status, " ", source.Message)))
	}
	return strings.Join(statuses, "; ")
}

func (p *project) folderHas(name, want string) {
	p.t.Helper()
	entries, _ := os.ReadDir(filepath.Join(p.dir, name)) // a missing folder has nothing
	var names []string
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	equal(p.t, "the files in "+name, strings.Join(names, " "), want)
}

func (p *project) stockCLIIn(folder string) func(args ...string) string {
	cli := p.stockCLI("file://" + filepath.Join(p.dir, "state"))
	return func(args ...string) string {
		p.t.Helper()
		return cli.run(append([]string{"--cwd", folder, "--non-interactive"}, args...)...)
	}
}

func TestAProjectsLife(t *testing.T) {
	t.Parallel()
	const outputs = "outputs: {net: {zone: '${a.zone}', ports: [80, 443]}, password: '${password}'}"
	infra := func(things ...string) map[string]string {
		return map[string]string{"infra/Pulumi.yaml": program("infra", append(things, "config: {password: {type: string, secret: true}}", outputs)...)}
	}
	c := newProject(t, infra("- a: {zone: east, size: s}", "- b: {zone: east}")).withCloud()
	c.env = append(c.env, "DB=first-password")
	c.write(map[string]string{"app.yaml": `
apiVersion: v1
kind: ConfigMap
metadata: {name: app}
data:
  zone: ${{ outputs.infra.net.zone }}
  password: ${{ outputs.infra.password }}
`})
	app := "{name: app, files: app.yaml, substitute: true}"
	c.sources("outputs: {ports: '${{ outputs.infra.net.ports }}', password: '${{ outputs.infra.password }}'}",
		"{name: infra, pulumi: infra, backend: 'file://state', config: {password: '${{ secret.DB }}'}}", app)

	c.start("validate").exits(0).says("app: not rendered, since it needs the outputs of infra")
	c.start("preview", "--detailed-exitcode").exits(2).says(`\+ create cloud:index:Thing/a(?s:.*)\? deferred: waits for infra(?s:.*)Plan: 2 to create, 1 source deferred`)
	c.folderHas("state", "")
	equal(t, "the first run", statusesOf(c.expect(report.Summary{Create: 3}, "up")), "infra ready; app ready")
	equal(t, "things", c.names(), "a b")
	equal(t, "the outputs in the cluster", c.kubectl("get", "configmap/app", "-o", "jsonpath={.data}"), `{"password":"first-password","zone":"east"}`)
	c.folderHas("infra", "Pulumi.yaml")
	equal(t, "the status", statusesOf(c.expect(report.Summary{Same: 3}, "status")), "infra ready; app ready")
	equal(t, "output", c.start("output").exits(0).output(), "password: [secret]\nports: [80,443]\n")
	equal(t, "a secret output", c.start("output", "password", "--show-secrets").exits(0).output(), "first-password\n")

	// A secret that changes no resource still reaches the source that uses it, and is never shown.
	c.env = append(c.env, "DB=second-password")
	run := c.start("up", "-v").exits(0).says(`outputs.password: "\[secret\]" => "\[secret\]"`)
	equal(t, "a password is shown", strings.Contains(run.output(), "-password"), false)
	equal(t, "the new password", c.kubectl("get", "configmap/app", "-o", "jsonpath={.data.password}"), "second-password")
	equal(t, "files with a password", succeeds(t, c.command("/bin/sh", "-c", "/bin/grep -rl -e -password state $HOME $TMPDIR; true")), "")

	c.write(infra("- a: {zone: west, size: s}"))
	c.start("up", "--allow-replace").exits(1).says("Thing/a: Pulumi would replace it.*--allow-replace and --delete-data").says("Thing/b: Pulumi would delete it.*--delete-data")
	equal(t, "things after the refusal", c.names(), "a b")
	c.expect(report.Summary{Replace: 1, Delete: 1, Update: 1}, "up", "--allow-replace", "--delete-data")

	c.sources("{name: infra, pulumi: infra, stack: other, backend: 'file://state', config: {password: '${{ secret.DB }}'}}", app)
	c.start("up").exits(1).says(`its stack was infra/.* and is now infra/other .*--delete-data`)
	c.sources("{name: infra, pulumi: infra, stack: other, backend: 'file://state', config: {password: '${{ secret.DB }}'}}",
		"{name: old, stackRef: organization/infra/"+c.id+", backend: 'file://state'}")
	c.start("up").exits(1).says(`its stack was infra/.* and is now infra/other`)

	c.sources("{name: infra, pulumi: infra, backend: 'file://state', config: {password: '${{ secret.DB }}', 'cloud:token': new}}", app)
	c.expect(report.Summary{Update: 1, Same: 2}, "up")
	c.expect(report.Summary{Same: 2}, "preview")

	c.write(map[string]string{"app.yaml": configMaps("plain", 1)})
	c.sources(app)
	c.expect(report.Summary{Create: 1, Delete: 1, Keep: 1}, "up")
	c.expect(report.Summary{Delete: 1, Keep: 1}, "destroy", "--yes")
	equal(t, "things that were kept", c.names(), "a")
	must(t, os.RemoveAll(filepath.Join(c.dir, "infra")))
	c.expect(report.Summary{Delete: 1}, "destroy", "--yes", "--delete-data")
	equal(t, "things at the end", c.names(), "")
}

func TestStacksGoBackAndForthWithTheStockCLI(t *testing.T) {
	t.Parallel()
	c := newProject(t, map[string]string{
		"state/.keep":       "",
		"infra/Pulumi.yaml": program("infra", "config: {zone: {type: string}, key: {type: string, secret: true}, size: {default: s}}", "- a: {zone: '${zone}', size: '${size}'}", "outputs: {key: '${key}', size: '${a.size}'}"),
		"peer/Pulumi.yaml": `{name: peer, runtime: yaml, outputs: {size: '${infra.outputs["size"]}'},
			resources: {infra: {type: 'pulumi:pulumi:StackReference', properties: {name: organization/infra/prod}}}}`,
	}).withCloud()
	pulumi := c.stockCLIIn("infra")
	pulumi("stack", "init", "prod")
	pulumi("config", "set", "zone", "east")
	pulumi("config", "set", "--secret", "key", "the-stacks-own")
	pulumi("up", "--yes", "--skip-preview")
	settings, err := os.ReadFile(filepath.Join(c.dir, "infra/Pulumi.prod.yaml"))
	must(t, err)

	c.sources("state: {backend: 'file://elsewhere'}", "{name: infra, pulumi: infra, stack: prod}")
	c.start("up").exits(1).says("Pulumi.prod.yaml exists, and the stack is not in file://./elsewhere")

	c.sources("outputs: {key: '${{ outputs.infra.key }}', size: '${{ outputs.peer.size }}'}",
		"{name: infra, pulumi: infra, stack: prod, backend: 'file://state', config: {size: m}}",
		"{name: peer, pulumi: peer, backend: 'file://state', needs: [infra]}")
	c.expect(report.Summary{Update: 1, Create: 1}, "preview")
	c.expect(report.Summary{Update: 1, Create: 1}, "up")
	equal(t, "outputs", c.start("output", "--show-secrets").exits(0).output(), "key: the-stacks-own\nsize: m\n")
	after, err := os.ReadFile(filepath.Join(c.dir, "infra/Pulumi.prod.yaml"))
	must(t, err)
	equal(t, "the stack's settings", string(after), string(settings))

	equal(t, "what the stock CLI reads", pulumi("stack", "output", "key", "--show-secrets"), "the-stacks-own\n")
	pulumi("up", "--yes", "--skip-preview")
	equal(t, "the stack that kdeploy made", c.stockCLIIn("peer")("stack", "output", "size", "--stack", c.id), "m\n")
	c.stockCLIIn("peer")("up", "--yes", "--skip-preview", "--stack", c.id)
	c.expect(report.Summary{Update: 1}, "preview", "--only", "infra")
}

func TestAStackWithoutSettingsKeepsItsKeyService(t *testing.T) {
	t.Parallel()
	p := newProject(t, map[string]string{"infra/Pulumi.yaml": program("infra", "config: {key: {type: string, secret: true}}", "outputs: {key: '${key}'}")})
	const rest = "{name: infra, pulumi: infra, backend: 'file://state', config: {key: '${{ secret.KEY }}'}}"
	p.env = append(p.env, "KEY=first-key")
	p.sources(rest)
	p.start("up").exits(1).says("a new stack's secrets are encrypted, and the passphrase is unset")
	p.sources("state: {secretsProvider: 'base64key://"+strings.Repeat("A", 43)+"='}", rest)
	p.expect(report.Summary{Create: 1}, "up")

	// There is still no passphrase, so only the provider in the stack's state can serve.
	p.env = append(p.env, "KEY=second-key")
	p.sources("state: {backend: 'kubernetes://${ID}'}", "outputs: {key: '${{ outputs.infra.key }}'}", rest)
	p.expect(report.Summary{Update: 1}, "up")
	equal(t, "the output", p.start("output", "key", "--show-secrets").exits(0).output(), "second-key\n")
}

func TestAProjectNamedLikeTheDeploymentOutlivesItsState(t *testing.T) {
	t.Parallel()
	for name, backend := range map[string]func(*testing.T, *project) string{
		"file": func(_ *testing.T, p *project) string { return "file://" + filepath.Join(p.dir, "state") },
		"s3": func(t *testing.T, p *project) string {
			url, env := teststore.StartS3(t)
			p.env = append(p.env, env...)
			return url
		},
		"postgres": func(t *testing.T, _ *project) string { return teststore.StartPostgres(t) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := newProject(t, map[string]string{"infra/Pulumi.yaml": program("${ID}", "- a: {zone: east}", "outputs: {zone: '${a.zone}'}"), "a.yaml": configMaps("a", 1)}).withCloud()
			url := backend(t, c.project)
			state := fmt.Sprintf("state: {backend: %q}", url)
			c.sources(state, "{name: infra, pulumi: infra, stack: outputs}")
			c.start("up").exits(1).says("the deployment keeps the stack .* for itself")

			c.sources(state, "outputs: {zone: '${{ outputs.infra.zone }}'}", "{name: infra, pulumi: infra}", "{name: app, files: a.yaml}")
			c.expect(report.Summary{Create: 2}, "up")
			stock := c.stockCLI(url)
			equal(t, "the deployment's outputs", stock.stack("output", "outputs", "zone"), "east\n")

			// Another deployment reads both stacks, without an engine: it has no plugin.
			reader := newProject(t, nil)
			reader.env = append(c.env[:len(c.env):len(c.env)], "PATH=")
			reader.sources("outputs: {zones: '${{ outputs.a.zone }} ${{ outputs.b.zone }}'}",
				fmt.Sprintf("{name: a, stackRef: organization/%s/%[1]s, backend: %q}", c.id, url), fmt.Sprintf("{name: b, stackRef: organization/%s/outputs, backend: %q}", c.id, url))
			equal(t, "what it reads", reader.expect(report.Summary{}, "up").Outputs["zones"], any("east east"))
			equal(t, "an engine ran", reader.expect(report.Summary{}, "up").Stacks[0].Ran, false)

			c.start("forget", "infra").exits(0)
			c.expect(report.Summary{Delete: 1}, "destroy", "--yes", "--delete-data")
			equal(t, "the stacks that are left", fmt.Sprint(stock.stackNames()), "["+c.id+"]")
			c.expect(report.Summary{Create: 1, Same: 1}, "preview")
		})
	}
}

func TestAProjectThatFailsIsInterruptedOrIsKilled(t *testing.T) {
	t.Parallel()
	things := func(things ...string) map[string]string {
		return map[string]string{"infra/Pulumi.yaml": program("infra", things...)}
	}
	c := newProject(t, things("- a: {zone: east}", "- b: {zone: '${a.zone}'}")).withCloud()
	c.write(map[string]string{"a.yaml": configMaps("a", 1)})
	c.sources(infraSource, "{name: app, files: a.yaml, needs: [infra]}")
	locks := filepath.Join("state/.pulumi/locks/organization/infra", c.id)

	mend := c.set("fail", "")
	c.start("up").exits(1).says("infra: cloud:index:Thing/a: .*the cloud is out of things").says("app: skipped.*it needs infra")
	mend()

	release := c.set("hold", "")
	run := c.start("up")
	eventually(t, "a is being made", func() bool { return c.names() == "a" })
	must(t, run.Process.Signal(syscall.SIGINT))
	eventually(t, "it stops", func() bool { return strings.Contains(run.output(), "Stopping") })
	release()
	run.exits(130)
	c.folderHas(locks, "")
	c.start("up").exits(0)
	equal(t, "things", c.names(), "a b")

	c.write(things("- a: {zone: east}", "- b: {zone: east}", "- c: {zone: east}"))
	release = c.set("hold", "")
	run = c.start("up")
	eventually(t, "c is being made", func() bool { return c.names() == "a b c" })
	c.start("preview").exits(1).says("is locked by .*wait for that update")
	must(t, run.Process.Kill())
	run.exits(-1)
	c.start("up").exits(1).says("pending creates: cloud:index:Thing/c")
	c.folderHas(locks, "")
	release()
	c.stockCLIIn("infra")("refresh", "--yes", "--skip-preview", "--clear-pending-creates", "--stack", c.id)
	c.expect(report.Summary{Create: 1, Same: 3}, "preview")

	// This process is gone too, but nothing says that it was kdeploy's.
	hostname, err := os.Hostname()
	must(t, err)
	c.write(map[string]string{filepath.Join(locks, "other.json"): fmt.Sprintf(`{"pid": %d, "username": "ann", "hostname": %q}`, run.Process.Pid, hostname)})
	c.start("up").exits(1).says("is locked by ann@.*pulumi cancel")
	c.folderHas(locks, "other.json")
}

func TestOtherRuntimesUseThePulumiOnPath(t *testing.T) {
	t.Parallel()
	c := newProject(t, map[string]string{"infra/Pulumi.yaml": strings.Replace(program("infra", "- a: {zone: east}"), "yaml", "other", 1)}).withCloud()
	c.sources("{name: net, stackRef: acme/net/prod, backend: 'https://127.0.0.1:1'}")
	c.start("preview").exits(1).says("Pulumi Cloud needs the Pulumi CLI, and there is no pulumi on PATH")
	c.sources(infraSource)
	c.start("preview").exits(1).says("the runtime other needs the Pulumi CLI, and there is no pulumi on PATH")

	for name, tool := range map[string]string{"pulumi": "pulumi", "pulumi-language-other": "pulumi-language-yaml"} {
		path, err := localcluster.Tool(tool)
		must(t, err)
		must(t, os.Symlink(path, filepath.Join(c.plugins, name)))
	}
	c.expect(report.Summary{Create: 1}, "up")
	c.folderHas("infra", "Pulumi.yaml")
	c.expect(report.Summary{Delete: 1}, "destroy", "--yes", "--delete-data")
	equal(t, "things", c.names(), "")
}

func TestOneRunGoesFromNoClusterToAPlatform(t *testing.T) {
	t.Parallel()
	infra := func(properties string) map[string]string {
		return map[string]string{"infra/Pulumi.yaml": program("infra", "config: {zone: {type: string}}", "- cluster: "+properties, "outputs: {kubeconfig: '${cluster.kubeconfig}'}")}
	}
	c := newProject(t, infra("{zone: '${zone}'}")).withCloud()
	c.write(map[string]string{"net/Pulumi.yaml": program("net", "- net: {zone: east}", "outputs: {zone: '${net.zone}'}"), "a.yaml": configMaps("a", 1)})
	sources := func(kubeconfig string) {
		c.sources("state: {backend: 'file://state'}", "cluster: {kubeconfig: '${{ outputs.infra."+kubeconfig+" }}'}", "{name: app, files: a.yaml}",
			"{name: infra, pulumi: infra, config: {zone: '${{ outputs.net.zone }}'}}", "{name: net, pulumi: net}")
	}
	offer := func(cluster *localcluster.Cluster) {
		text, err := os.ReadFile(cluster.Kubeconfig())
		must(t, err)
		c.set("kubeconfig", string(text))
	}
	c.kubeconfig = os.DevNull
	offer(cluster)
	sources("kubeconfig")
	equal(t, "the first preview", statusesOf(c.expect(report.Summary{Create: 1}, "preview")), "app deferred waits for infra; infra deferred waits for net; net planned")
	c.expect(report.Summary{Create: 3}, "up")
	equal(t, "the app", c.kubectl("get", "configmap/a-0", "-o", "name"), "configmap/a-0")
	c.expect(report.Summary{Same: 3}, "preview", "--detailed-exitcode")

	c.start("destroy", "--yes", "--delete-data", "--skip", "app").exits(1).says("app would be lost with the cluster; add --skip infra")

	sources("kubecnofig")
	c.start("up").exits(1).says(`cluster.yaml:4:\d+: cluster.kubeconfig: .*did you mean "kubeconfig"`)

	// The state is outside the cluster, and follows the project to a new one.
	sources("kubeconfig")
	c.useOwnCluster()
	c.kubeconfig = os.DevNull
	offer(c.cluster)
	c.write(infra("{zone: west}"))
	c.expect(report.Summary{Replace: 1, Create: 1, Same: 1}, "up", "--allow-replace", "--delete-data")
	equal(t, "the app on the new cluster", c.kubectl("get", "configmap/a-0", "-o", "name"), "configmap/a-0")

	// It also follows the project to another stack, which takes consent.
	offer(cluster)
	c.sources("state: {backend: 'file://state'}", "cluster: {kubeconfig: '${{ outputs.infra.kubeconfig }}'}",
		"{name: infra, pulumi: infra, stack: next, needs: [net], config: {zone: east}}", "{name: net, pulumi: net}")
	c.start("up").exits(1).says("its stack was .*--delete-data")
	c.expect(report.Summary{Create: 1, Delete: 1, Same: 1}, "up", "--delete-data")
	equal(t, "things after the change of stack", c.names(), "cluster net")

	c.start("destroy", "--yes", "--delete-data").exits(0).says(`infra: done(?s:.*)net: done`)
	equal(t, "things", c.names(), "")
	equal(t, "the records that are left", len(readTree(t, filepath.Join(c.dir, "state/kdeploy"))), 0)
	c.expect(report.Summary{}, "destroy", "--yes", "--delete-data")
}

func TestTheBootstrapExample(t *testing.T) {
	t.Parallel()
	config, err := filepath.Abs("../examples/bootstrap/cluster.yaml")
	must(t, err)
	kubeconfig, err := os.ReadFile(cluster.Kubeconfig())
	must(t, err)
	p := newProject(t, nil)
	p.kubeconfig = os.DevNull
	p.env = append(p.env, "KDEPLOY_CONFIG="+config, "KDEPLOY_VAR=state="+p.dir,
		"PULUMI_CONFIG_PASSPHRASE=example", "DB_PASSWORD=example-password", "CLUSTER_KUBECONFIG="+string(kubeconfig))
	p.expect(report.Summary{Create: 3}, "preview")
	p.expect(report.Summary{Create: 7}, "up")
	host := strings.TrimSpace(p.start("output", "db").exits(0).output())
	equal(t, "the app's URL", p.kubectl("get", "-n", "bootstrap", "secret/app", "-o", "go-template={{ base64decode .data.url }}"), "postgres://app:example-password@"+host+"/app")
	p.expect(report.Summary{Same: 7}, "preview", "--detailed-exitcode")
	p.expect(report.Summary{Delete: 7}, "destroy", "--yes", "--delete-data")
}
