package e2e

import (
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kdeploy/kdeploy/stacks/report"
)

func autoscalerOf(version string) string {
	return "{apiVersion: autoscaling/" + version + ", kind: HorizontalPodAutoscaler, metadata: {name: web}, " +
		"spec: {maxReplicas: 3, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}}}"
}

func TestAMovedObjectKeepsItsUIDAndIsInOneStack(t *testing.T) {
	t.Parallel()
	p := newProject(t, map[string]string{
		"a.yaml": configMaps("a", 1), "b.yaml": configMaps("b", 1), "hpa.yaml": autoscalerOf("v1"),
		"kustomization.yaml": "resources: [a.yaml, hpa.yaml]", "chart/Chart.yaml": chartYAML, "chart/templates/b.yaml": configMaps("b", 1),
	})
	p.sources("wait: false", "{name: one, files: [a.yaml, b.yaml, hpa.yaml]}")
	p.expect(report.Summary{Create: 3}, "up")
	uids := func() string {
		return p.kubectl("get", "configmap/a-0", "configmap/b-0", "hpa/web", "-o", "jsonpath={.items[*].metadata.uid}")
	}
	before := uids()
	deploy := func(what, listing string, sources ...string) {
		t.Helper()
		p.sources(append(sources, "wait: false")...)
		p.upWithoutRebuild()
		equal(t, "the UIDs after "+what, uids(), before)
		equal(t, "the stacks after "+what, p.embeddedCLI().listing(), listing)
	}
	deploy("a rename", "src-two: ConfigMap/a-0 ConfigMap/b-0 HorizontalPodAutoscaler/web", "{name: two, files: [a.yaml, b.yaml, hpa.yaml]}")
	const split = "src-three: ConfigMap/b-0; src-two: ConfigMap/a-0 HorizontalPodAutoscaler/web"
	deploy("a move", split, "{name: two, files: [a.yaml, hpa.yaml]}", "{name: three, files: b.yaml}")
	deploy("other kinds of source", split, "{name: two, kustomize: .}", "{name: three, chart: ./chart}")
	p.write(map[string]string{"hpa.yaml": autoscalerOf("v2")})
	deploy("another API version", split, "{name: two, kustomize: .}", "{name: three, chart: ./chart}")
}

func TestAStackListsAnObjectUntilItIsPruned(t *testing.T) {
	t.Parallel()
	for name, source := range map[string]string{"same kind of source": "{name: app, files: a.yaml}", "another kind": "{name: app, kustomize: .}"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := newProject(t, map[string]string{"a.yaml": configMaps("old", 1), "b.yaml": configMaps("b", 1), "kustomization.yaml": "resources: [a.yaml]"})
			p.sources("{name: app, files: a.yaml}")
			p.expect(report.Summary{Create: 1}, "up")

			p.write(map[string]string{"a.yaml": configMaps("new", 1)})
			p.sources(source, "{name: failing, files: b.yaml}")
			p.intercept(func(w http.ResponseWriter, r *http.Request) bool {
				refuse := isWrite(r, "/b-0")
				if refuse {
					w.WriteHeader(http.StatusBadRequest)
				}
				return refuse
			})
			if run := p.start("up").exits(1); strings.Contains(run.output(), "was rebuilt") {
				t.Errorf("up could not use a checkpoint:\n%s", run.output())
			}
			equal(t, "the ConfigMaps", p.configMaps(), "new-0 old-0")
			equal(t, "the stacks", p.embeddedCLI().listing(), "src-app: ConfigMap/new-0 ConfigMap/old-0; src-failing:")

			p.kubeconfig = cluster.Kubeconfig()
			p.upWithoutRebuild()
			equal(t, "the ConfigMaps", p.configMaps(), "b-0 new-0")
			equal(t, "the stacks", p.embeddedCLI().listing(), "src-app: ConfigMap/new-0; src-failing: ConfigMap/b-0")
		})
	}
}

func TestAfterKillTheNextRunCompletesTheStacks(t *testing.T) {
	t.Parallel()
	p := newProject(t, map[string]string{"a.yaml": configMaps("a", 1)})
	p.sources("{name: app, files: a.yaml}")
	p.expect(report.Summary{Create: 1}, "up")
	p.write(map[string]string{"a.yaml": configMaps("a", 3)})
	run, _ := p.startPausedAt("/a-2", "up")
	eventually(t, "the other one is made", func() bool { return p.configMaps() == "a-0 a-1" })
	must(t, run.Process.Kill())
	run.exits(-1)
	p.kubectl("delete", "-n", "kdeploy-system", "lease", "kdeploy-"+p.id) // only spares the wait for it to expire

	p.write(map[string]string{"a.yaml": configMaps("a", 2)})
	p.upWithoutRebuild()
	equal(t, "the ConfigMaps", p.configMaps(), "a-0 a-1")
	equal(t, "the stacks", p.embeddedCLI().listing(), "src-app: ConfigMap/a-0 ConfigMap/a-1")
}

func TestAKeptObjectStaysInItsStackAfterItLeavesTheConfig(t *testing.T) {
	t.Parallel()
	p := newProject(t, map[string]string{"a.yaml": configMaps("a", 2)})
	p.sources("{name: app, files: a.yaml}")
	p.expect(report.Summary{Create: 2}, "up")
	p.sources("{name: app, files: a.yaml, transforms: [{keep: {match: {name: a-1}}}]}")
	p.upWithoutRebuild()

	p.write(map[string]string{"a.yaml": configMaps("a", 1)})
	p.sources("{name: app, files: a.yaml}")
	p.expect(report.Summary{Same: 1, Keep: 1}, "up")
	equal(t, "the ConfigMaps", p.configMaps(), "a-0 a-1")
	retained := map[string]bool{}
	for _, r := range p.embeddedCLI().members("src-app") {
		retained[r.name()] = r.RetainOnDelete
	}
	equal(t, "retainOnDelete", fmt.Sprint(retained), "map[ConfigMap/a-0:false ConfigMap/a-1:true]")
}

func TestADamagedOrProtectedStackDoesNotBlockUp(t *testing.T) {
	t.Parallel()
	p := newProject(t, map[string]string{"a.yaml": configMaps("a", 2)})
	cli := p.stockCLI(p.useFolderState())
	p.env = append(p.env, startVault(t)...)
	p.sources("state: {secretsProvider: 'hashivault://deploy'}", "{name: app, files: a.yaml}")
	p.expect(report.Summary{Create: 2}, "up")

	p.write(map[string]string{"a.yaml": configMaps("a", 3), filepath.Join("state/.pulumi/stacks", p.id, "src-app.json"): `{"version": 3, "checkp`})
	p.start("up").exits(0).says("src-app was rebuilt")
	equal(t, "the stacks", cli.listing(), "src-app: ConfigMap/a-0 ConfigMap/a-1 ConfigMap/a-2")

	p.embeddedCLI().run("state", "protect", "--all", "--yes", "--stack", "src-app")
	equal(t, "the stack is protected", strings.Contains(cli.stack("export", "src-app"), `"protect": true`), true)
	p.write(map[string]string{"a.yaml": configMaps("a", 1) + configMaps("b", 1)})
	p.start("up").exits(0)
	equal(t, "the ConfigMaps", p.configMaps(), "a-0 b-0")
	equal(t, "the stacks", cli.listing(), "src-app: ConfigMap/a-0 ConfigMap/b-0")
}

// updateCounts returns the number of updates in each stack's history, for a project with useFolderState.
func (p *project) updateCounts() map[string]int {
	counts := map[string]int{}
	for file := range p.readFiles(filepath.Join(p.dir, "state/.pulumi/history")) {
		counts[filepath.Base(filepath.Dir(file))]++
	}
	return counts
}

func TestASmallChangeToALargeSourceOrToTheCRDsUpdatesOneStack(t *testing.T) {
	t.Parallel()
	crds := crdOf("Ant", "Namespaced") + crdOf("Bee", "Namespaced") + crdOf("Cat", "Namespaced") + crdOf("Dog", "Namespaced")
	p := newProject(t, map[string]string{"a.yaml": configMaps("a", 501), "crds.yaml": crds})
	cli := p.stockCLI(p.useFolderState())
	p.env = append(p.env, startVault(t)...)
	p.sources("state: {secretsProvider: 'hashivault://deploy'}", "crds: {shards: 2}", "{name: app, files: [a.yaml, crds.yaml]}")
	p.expect(report.Summary{Create: 505}, "up")
	equal(t, "the updates", fmt.Sprint(p.updateCounts()), "map[crds-0:1 crds-1:1 src-app:1 src-app.2:1]")

	// The new names sort first, which would shift every object if stacks were filled in order.
	p.write(map[string]string{"a.yaml": configMaps("a", 501) + configMaps("0", 1), "crds.yaml": crds + crdOf("Aardvark", "Namespaced")})
	p.expect(report.Summary{Create: 2, Same: 505}, "up")
	equal(t, "the updates", fmt.Sprint(p.updateCounts()), "map[crds-0:2 crds-1:1 src-app:1 src-app.2:2]")
	equal(t, "the source's update", cli.history("src-app.2")[0], "succeeded create=1 same=252")
	equal(t, "the shard's update", cli.history("crds-0")[0], "succeeded create=1 same=3")
	for _, stack := range []string{"src-app", "crds-0"} {
		equal(t, stack+" names a file of the build", strings.Contains(cli.stack("export", stack), ".go#"), false)
	}

	p.write(map[string]string{"a.yaml": strings.Replace(configMaps("a", 501), "app: test", "app: edited", 1) + configMaps("0", 1)})
	p.expect(report.Summary{Update: 1, Same: 506}, "up")
	equal(t, "the updates", fmt.Sprint(p.updateCounts()), "map[crds-0:2 crds-1:1 src-app:2 src-app.2:2]")
}
