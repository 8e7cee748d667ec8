package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/kdeploy/kdeploy/internal/testing/testserver"
)

func TestPinAndOutdatedCoverAllEnvironments(t *testing.T) {
	t.Parallel()
	repo := testserver.NewChartRepo(t, testserver.Login{})
	publish := func(versions ...string) {
		for _, version := range versions {
			repo.PushChart(t, testserver.WriteFiles(t, t.TempDir(), map[string]string{
				"Chart.yaml": "{apiVersion: v2, name: app, version: " + version + "}", "templates/a.yaml": `{{ fail "pin must not render" }}`,
			}))
		}
	}
	publish("1.0.0", "1.1.0", "1.2.0", "1.3.0")
	chart := func(name, version string) string {
		return fmt.Sprintf("{name: %s, chart: app, repo: %q, version: %q, valuesFiles: [not-read.yaml], values: {password: '${{ secret.UNSET }}'}}", name, repo.URL, version)
	}
	p := newProject(t, map[string]string{"overlay.yaml": "sources: [" + chart("extra", "1.3.0") + "]"})
	p.env = append(p.env, "KDEPLOY_CONTEXT=another")
	configure := func(prod string) {
		p.sources("environments: {dev: {context: a, vars: {app: 1.1.0}}, prod: {context: b, vars: {app: "+prod+"}}}", chart("app", "${{ vars.app }}"), chart("range", "^1.0.0"))
	}
	hasPins := func(want string) {
		t.Helper()
		var got []string
		for _, pin := range regexp.MustCompile(`ref: (\S+)\n +version: (\S+)`).FindAllStringSubmatch(p.read("cluster.lock"), -1) {
			got = append(got, strings.TrimSuffix(pin[1]+"="+pin[2], "="+pin[1]))
		}
		equal(t, "the pins", strings.Join(got, " "), want)
	}
	configure("1.0.0")
	p.start("pin", "--only", "app").exits(0).says("has 3 pins")
	p.start("pin", "-c", "cluster.yaml", "-c", "overlay.yaml", "--only", "extra").exits(0).says("has 4 pins")

	// A run that sees a part drops nothing, and moves only its own pins.
	publish("1.4.0")
	configure("1.2.0")
	p.start("pin", "--skip", "range").exits(0).says("has 5 pins")
	hasPins("1.0.0 1.1.0 1.2.0 1.3.0 ^1.0.0=1.3.0")
	p.start("pin", "-e", "dev").exits(0).says("has 5 pins")
	p.start("pin", "--var", "app=1.1.0").exits(0).says("has 5 pins")
	configure("9.9.9")
	p.start("pin").exits(1).says("environment prod")
	hasPins("1.0.0 1.1.0 1.2.0 1.3.0 ^1.0.0=1.4.0")

	configure("1.2.0")
	p.start("pin").exits(0).says(`^Dropped \S+ \(app 1.0.0\), which no source uses.\ncluster.lock has 4 pins`)
	p.start("outdated").exits(0).says(`SOURCE +ENVIRONMENTS .*\napp +dev +app +1.1.0 .*\napp +prod +app +1.2.0 .*\nrange +dev, prod +app .*\n$`)
	p.start("outdated", "--update").exits(0)
	equal(t, "the updated versions", strings.Count(p.read("cluster.yaml"), "app: 1.4.0"), 2)
	hasPins("1.3.0 1.4.0 ^1.0.0=1.4.0")

	// The overlay's pin goes with its file.
	if err := os.Remove(filepath.Join(p.dir, "overlay.yaml")); err != nil {
		t.Fatal(err)
	}
	p.start("pin", "--json").exits(0).says(`"pins": 2,\s+"dropped": \[\s+"\S+ \(app 1.3.0\)"`)
}
