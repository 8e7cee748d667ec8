package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/kdeploy/kdeploy/internal/testing/localcluster"
	"github.com/kdeploy/kdeploy/internal/testing/testserver"
	"github.com/kdeploy/kdeploy/stacks/report"
)

// withPulumiCloud puts the stock CLI on PATH, and logs ann in to a mock in which ESC sets the zone to west.
func (c cloud) withPulumiCloud() *testserver.PulumiCloud {
	for _, name := range []string{"pulumi", "pulumi-language-yaml"} {
		path, err := localcluster.Tool(name)
		must(c.t, err)
		must(c.t, os.Symlink(path, filepath.Join(c.plugins, name)))
	}
	service := testserver.NewPulumiCloud(c.t, map[string]string{"infra:zone": "west"})
	// Requests to loopback skip a proxy. Any other ends at the mock, and fails.
	c.env = append(c.env, "PULUMI_API="+service.URL, "HTTPS_PROXY="+service.URL, "PULUMI_ACCESS_TOKEN=ann", "PULUMI_CONFIG_PASSPHRASE=")
	return service
}

func TestAPulumiCloudStackIsTheSameForEveryUser(t *testing.T) {
	t.Parallel()
	infra := func(things ...string) map[string]string {
		return map[string]string{"infra/Pulumi.yaml": program("infra", append(things,
			"config: {zone: {default: east}, key: {type: string, secret: true}}", "outputs: {zone: '${a.zone}', key: '${key}'}")...)}
	}
	c := newProject(t, infra("- a: {zone: '${zone}'}")).withCloud()
	c.write(map[string]string{"infra/Pulumi.prod.yaml": "environment: [default/shared]"})
	service := c.withPulumiCloud()
	c.env = append(c.env, "KEY=123456789012")
	useStack := func(name string) {
		c.sources("outputs: {both: '${{ outputs.infra.zone }} ${{ outputs.infra.key }}'}",
			fmt.Sprintf("{name: infra, pulumi: infra, stack: %s, backend: %q, config: {key: '${{ secret.KEY }}'}}", name, service.URL))
	}
	useStack("prod")
	c.start("up").exits(1).says("the stack prod names no organization.*stack: ORGANIZATION/prod")

	useStack("acme/prod")
	c.start("preview").exits(0).says("its program uses ESC")
	equal(t, "the stacks after a preview", len(service.Stacks()), 0)
	c.start("up").exits(0)
	equal(t, "the outputs", c.start("output", "both", "--show-secrets").exits(0).output(), "west 123456789012\n")

	// Another user spells the stack in full. While their update creates something, a preview names that update.
	c.env = append(c.env, "PULUMI_ACCESS_TOKEN=bob", "HOME="+t.TempDir())
	useStack("acme/infra/prod")
	c.write(infra("- a: {zone: '${zone}'}", "- b: {zone: east}"))
	release := c.set("hold", "")
	run := c.start("up")
	eventually(t, "b is being made", func() bool { return c.names() == "a b" })
	c.start("preview").exits(1).says("the stack acme/infra/prod in .* is locked by an update since")
	release()
	run.exits(0).says("1 created")
	equal(t, "the stacks", fmt.Sprint(service.Stacks()), "[acme/infra/prod]")

	c.expect(report.Summary{Delete: 2}, "destroy", "--yes", "--delete-data")
	equal(t, "things at the end", c.names(), "")
}

func TestConfigThatPulumiCloudStoresIsUsed(t *testing.T) {
	t.Parallel()
	c := newProject(t, map[string]string{"infra/Pulumi.yaml": program("infra", "config: {zone: {default: east}}", "outputs: {zone: '${zone}'}")}).withCloud()
	service := c.withPulumiCloud()
	service.AddStackWithConfig("acme/infra/prod")
	source := fmt.Sprintf("{name: infra, pulumi: infra, stack: acme/prod, backend: %q", service.URL)
	c.sources(source + ", config: {zone: north}}")
	c.start("up").exits(1).says("is stored in Pulumi Cloud, and nothing can be laid over it")
	c.sources("outputs: {zone: '${{ outputs.infra.zone }}'}", source+"}")
	equal(t, "the zone", c.expect(report.Summary{Create: 1}, "up").Outputs["zone"], any("west"))
}
