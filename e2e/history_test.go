package e2e

import (
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/kdeploy/kdeploy/stacks/report"
)

const hangingPod = "{apiVersion: v1, kind: Pod, metadata: {name: slow, labels: {kdeploy.test/fate: hang}}, spec: {containers: [{name: slow, image: slow}]}}"

func TestAnInterruptStartsNoRollbackAndAKilledRunIsARevision(t *testing.T) {
	t.Parallel()
	const commit = "0123456789abcdef0123456789abcdef01234567"
	p := newProject(t, map[string]string{
		"a.yaml": configMaps("a", 1), "slow.yaml": hangingPod, ".git/HEAD": "ref: refs/heads/main\n", ".git/refs/heads/main": commit + "\n",
	})
	p.sources("{name: app, files: a.yaml}")
	p.expect(report.Summary{Create: 1}, "up")
	p.sources("{name: app, files: [a.yaml, slow.yaml]}")
	run := p.start("up", "--rollback-on-failure")
	eventually(t, "the pod exists", func() bool { return p.kubectl("get", "pods", "-o", "name") != "" })
	must(t, run.Process.Signal(syscall.SIGINT))
	run.exits(130)
	equal(t, "the pod", p.kubectl("get", "pods", "-o", "name"), "pod/slow")

	p.write(map[string]string{"a.yaml": configMaps("a", 2)})
	run = p.start("up")
	eventually(t, "the run has written", func() bool { return p.kubectl("get", "configmap/a-1", "--ignore-not-found") != "" })
	must(t, run.Process.Kill())
	run.exits(-1)
	killed := p.expect(report.Summary{Create: 1, Same: 2}, "history", "3")
	revision := killed.Revisions[0]
	equal(t, "the killed run", fmt.Sprint(revision.Status, " ", revision.Commit, " ", killed.Changes[0].Name), "failed "+commit+" a-1")
	equal(t, "the target", p.expect(report.Summary{Delete: 2, Same: 1}, "preview", "--revision", "1").RollbackTo, 1)
}

func TestTheHistoryStoresEachContentOnceAndEncrypted(t *testing.T) {
	t.Parallel()
	p := newProject(t, nil)
	p.env = append(p.env, "PULUMI_CONFIG_PASSPHRASE=correct horse")
	p.sources("state: {backend: 'file://state', history: 3}", "{name: app, files: '*.cm.yaml'}")
	const objects, each = 6, 20_000
	var noise [objects]string
	write := func(round int) {
		i := round % objects
		for len(noise[i]) < each {
			noise[i] += rand.Text()
		}
		p.write(map[string]string{
			fmt.Sprint(i, ".cm.yaml"): fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, metadata: {name: c%d}, data: {noise: a%s, round: r%d}}", i, noise[i], round),
		})
	}
	size := func() (total int) {
		for name, content := range readTree(t, filepath.Join(p.dir, "state/kdeploy", p.id, "history")) {
			equal(t, name+" is sealed", strings.HasPrefix(content, "kdeploy sealed 1\n"), true)
			total += len(content)
		}
		return total
	}
	for i := range objects {
		write(i)
	}
	p.expect(report.Summary{Create: objects}, "up")
	whole := size()
	for i := range 2 * objects {
		write(objects + i)
		p.expect(report.Summary{Update: 1, Same: objects - 1}, "up")
		// Three revisions have two objects more than one, and the first pack may be half unused.
		if got := size(); got > 2*whole || i == 0 && got > whole*5/4 {
			t.Fatalf("after %d changes the history has %d bytes, and the first revision had %d", i+1, got, whole)
		}
	}
	files, err := filepath.Glob(filepath.Join(p.dir, "*.cm.yaml"))
	must(t, err)
	for _, file := range files {
		must(t, os.Remove(file))
	}
	p.expect(report.Summary{Update: 2, Same: objects - 2}, "rollback", "11")
}

func TestASavedPlanAndARollbackWithAProject(t *testing.T) {
	t.Parallel()
	infra := func(size string) map[string]string {
		return map[string]string{"infra/Pulumi.yaml": program("infra", "- cluster: {zone: east, size: "+size+"}", "outputs: {kubeconfig: '${cluster.kubeconfig}'}")}
	}
	c := newProject(t, infra("s")).withCloud()
	kubeconfig, err := os.ReadFile(cluster.Kubeconfig())
	must(t, err)
	c.set("kubeconfig", string(kubeconfig))
	c.kubeconfig = os.DevNull
	c.write(map[string]string{"a.yaml": configMaps("a", 1)})
	c.sources("state: {backend: 'file://state'}", "cluster: {kubeconfig: '${{ outputs.infra.kubeconfig }}'}", "environments: {prod: {}}", infraSource, "{name: app, files: a.yaml}")
	c.env = append(c.env, "KDEPLOY_ENVIRONMENT=prod")

	c.expect(report.Summary{Create: 1}, "preview", "--out", "plan.json")
	c.write(infra("m"))
	c.start("up", "--plan", "plan.json").exits(1).says("Thing/cluster: the config gives it other content")
	equal(t, "things after the refusal", c.names(), "")
	c.write(infra("s"))
	c.expect(report.Summary{Create: 2}, "up", "--plan", "plan.json")
	equal(t, "the stack has the environment's name", exists(filepath.Join(c.dir, "state/.pulumi/stacks/infra/prod.json")), true)

	c.write(infra("m"))
	c.write(map[string]string{"a.yaml": configMaps("a", 2)})
	c.expect(report.Summary{Create: 1, Update: 1, Same: 1}, "up")
	c.start("rollback", "--delete-data").exits(0).says("leaves the Pulumi projects as they are: infra").says("1 deleted")
	c.expect(report.Summary{Create: 1, Same: 2}, "preview")
}
