package e2e

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/kdeploy/kdeploy/stacks/report"
)

// withKey spares a test's stacks the slow passphrase.
const withKey = "secretsProvider: 'base64key://AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA='"

func TestAStackThatTheStateListsAndItsBackendLacksStopsTheRun(t *testing.T) {
	t.Parallel()
	c := newProject(t, map[string]string{"infra/Pulumi.yaml": program("infra", "- a: {zone: east}"), "app/Pulumi.yaml": program("app", "- b: {zone: east}")}).withCloud()
	c.sources("state: {"+withKey+"}", infraSource, "{name: app, pulumi: app, backend: 'file://other', needs: [infra]}")

	// The run makes one stack, and never gets to the other. Only the first can be lost.
	mend := c.set("fail", "")
	c.start("up").exits(1).says("the cloud is out of things")
	mend()
	must(t, os.Rename(filepath.Join(c.dir, "state"), filepath.Join(c.dir, "elsewhere")))
	const lost = "infra: the state lists the stack infra/.* and that backend lacks it; .* kdeploy forget infra"
	c.start("up").exits(1).says(lost)
	c.start("destroy", "--yes", "--delete-data").exits(1).says(lost)
	equal(t, "things after the refusals", c.names(), "")

	c.start("forget", "infra").exits(0)
	c.expect(report.Summary{Create: 2}, "preview")
}

func TestAStateInTheClusterMakesNoSecondCluster(t *testing.T) {
	t.Parallel()
	c := newProject(t, map[string]string{"infra/Pulumi.yaml": program("infra", "- cluster: {zone: east}", "outputs: {kubeconfig: '${cluster.kubeconfig}'}")}).withCloud()
	kubeconfig, err := os.ReadFile(cluster.Kubeconfig())
	must(t, err)
	c.set("kubeconfig", string(kubeconfig))
	useStack := func(name string) {
		c.sources("state: {"+withKey+"}", "cluster: {kubeconfig: '${{ outputs.infra.kubeconfig }}'}", "{name: infra, pulumi: infra, backend: 'file://state', stack: "+name+"}")
	}
	useStack("prod")
	c.expect(report.Summary{Create: 1}, "up", "--kubeconfig", cluster.Kubeconfig())
	c.kubeconfig = os.DevNull
	c.expect(report.Summary{Same: 1}, "preview")

	useStack("other")
	c.start("up", "--delete-data").exits(1).says("the state is to be in a cluster that infra has yet to make.*set state.backend")
	equal(t, "things", c.names(), "cluster")
}

func TestAKubeconfigWithANewTokenInEveryRunSettles(t *testing.T) {
	t.Parallel()
	c := newProject(t, map[string]string{
		"infra/Pulumi.yaml": program("infra", "outputs: {zone: east, kubeconfig: {'fn::invoke': {function: 'cloud:index:login', return: kubeconfig}}}"),
		"a.yaml":            "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {zone: '${{ outputs.infra.zone }}'}}",
		"b.yaml":            "{apiVersion: v1, kind: Secret, metadata: {name: b}, stringData: {kubeconfig: '${{ outputs.infra.kubeconfig }}'}}",
	}).withCloud()
	offer := func(path string) {
		text, err := os.ReadFile(path)
		must(t, err)
		c.set("kubeconfig", string(text))
	}
	var expired atomic.Bool
	c.intercept(func(w http.ResponseWriter, _ *http.Request) bool {
		if expired.Load() {
			w.WriteHeader(http.StatusUnauthorized)
		}
		return expired.Load()
	})
	offer(c.kubeconfig)
	c.kubeconfig = os.DevNull
	sources := []string{
		"state: {backend: 'file://state', " + withKey + "}", "cluster: {kubeconfig: '${{ outputs.infra.kubeconfig }}'}",
		"{name: infra, pulumi: infra}", "{name: app, files: a.yaml, substitute: true}",
	}
	c.sources(sources...)
	c.expect(report.Summary{Create: 2}, "up")

	expired.Store(true)
	offer(cluster.Kubeconfig())
	c.expect(report.Summary{Same: 1}, "preview", "--detailed-exitcode")

	// An up stores a new one: for a source that uses it, and for the commands that run no program.
	c.sources(append(sources, "{name: login, files: b.yaml, substitute: true}")...)
	c.expect(report.Summary{Create: 1, Same: 1}, "up")
	c.start("status").exits(0)
}

func TestASavedPlanHoldsAProjectToItsInputsAndOutputs(t *testing.T) {
	t.Parallel()
	infra := func(size, host string) map[string]string {
		return map[string]string{"infra/Pulumi.yaml": program("infra", "- db: {zone: east, size: "+size+"}", "outputs: {host: "+host+"}")}
	}
	c := newProject(t, infra("db-staging", "a")).withCloud()
	c.sources("state: {"+withKey+"}", infraSource)
	c.expect(report.Summary{Create: 1}, "preview", "--out", "plan.json")
	c.write(infra("db-primary", "b"))
	c.start("up", "--plan", "plan.json").exits(1).says("Thing/db: the config gives it other content").says("Stack/infra-.*: the config gives it other content")
	equal(t, "things", c.names(), "")
}

func TestAResourceIsImportedByAnySpellingOfItsID(t *testing.T) {
	t.Parallel()
	importing := func(id string) map[string]string {
		text := program("infra", "- db: {zone: east}")
		return map[string]string{"infra/Pulumi.yaml": strings.Replace(text, "properties:", "options: {import: "+id+"}, properties:", 1)}
	}
	c := newProject(t, map[string]string{"infra/Pulumi.yaml": program("infra")}).withCloud()
	c.set("db-1.thing", "")
	c.sources("state: {"+withKey+"}", infraSource)
	c.expect(report.Summary{Create: 1}, "up")
	c.write(importing("things/db-1.thing"))
	c.expect(report.Summary{Adopt: 1}, "up")
	c.expect(report.Summary{Same: 1}, "preview")

	// Pulumi would import it a second time, and delete it as the one that was replaced.
	c.write(importing("cloud/things/db-1.thing"))
	c.start("up", "--allow-replace", "--delete-data").exits(1).says("Thing/db: the stack has it already, as db-1.thing.*take its import option off")
	equal(t, "things", c.names(), "db")
}
