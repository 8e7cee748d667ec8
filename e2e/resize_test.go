package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/kdeploy/kdeploy/stacks/report"
)

func storeOf(size string) map[string]string {
	return map[string]string{"a.yaml": configMaps("a", 1), "store.yaml": `{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: store}, spec: {
  replicas: 1, selector: {matchLabels: {app: store}}, persistentVolumeClaimRetentionPolicy: {whenDeleted: Delete, whenScaled: Delete},
  template: {metadata: {labels: {app: store}}, spec: {containers: [{name: store, image: store, env: [{name: TOKEN, value: '${{ secret.TOKEN }}'}]}]}},
  volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: ` + size + `}}}}]}}`}
}

const storeSource = "{name: db, files: store.yaml, substitute: true, transforms: [{ignore: {paths: [spec.replicas]}}]}"

// newStore deploys a StatefulSet that an autoscaler has taken to two pods, and whose claims go with their pods. Its files ask for a larger size.
func newStore(t *testing.T) (p *project, uids string) {
	p = newProject(t, storeOf("1Gi"))
	p.env = append(p.env, "TOKEN=token-of-the-store")
	p.sources(storeSource)
	p.expect(report.Summary{Create: 1}, "up")
	p.kubectl("patch", "statefulset/store", "--subresource", "scale", "--field-manager", "autoscaler", "--type", "merge", "-p", `{"spec": {"replicas": 2}}`)
	p.kubectl("wait", "statefulset/store", "--for", "jsonpath={.status.readyReplicas}=2", "--timeout", waitTimeout.String())
	p.write(storeOf("2Gi"))
	return p, p.podsAndClaims()
}

func (p *project) podsAndClaims() string {
	return p.kubectl("get", "pods,pvc", "-o", "jsonpath={.items[*].metadata.uid}")
}

// expectStore checks the replicas and the template's size, and that the autoscaler still has the replicas.
func (p *project) expectStore(uids, size string) {
	p.t.Helper()
	equal(p.t, "the pods and claims", p.podsAndClaims(), uids)
	equal(p.t, "the StatefulSet", p.kubectl("get", "statefulset/store", "--show-managed-fields", "-o",
		`jsonpath={.spec.replicas} {.spec.volumeClaimTemplates[0].spec.resources.requests.storage} {.metadata.managedFields[?(@.subresource=="scale")].manager}`),
		"2 "+size+" autoscaler")
	p.start("preview", "--detailed-exitcode").exits(0)
}

// The writes of a resize, in their order.
const (
	growFirstClaim = iota
	growSecondClaim
	deleteStore
	createStore
	restoreManagers
)

func (p *project) startPausedInResize(before int) (run *process, resume func()) {
	var writes atomic.Int32
	return p.startPausedWhen(func(r *http.Request) bool {
		if isWrite(r, "/store") && r.Method == http.MethodDelete {
			writes.Store(deleteStore) // it is repeated after a conflict
		}
		// The claims get their owner back only if the controller is slower.
		counts := isWrite(r, "/store") || writes.Load() < deleteStore && isWrite(r, "") && strings.Contains(r.URL.Path, "/persistentvolumeclaims/")
		return counts && int(writes.Add(1)) == before+1
	}, "up")
}

func (p *project) kill(run *process) {
	must(p.t, run.Process.Kill())
	run.exits(-1)
	p.kubectl("delete", "-n", "kdeploy-system", "lease", "kdeploy-"+p.id)
}

func TestTheNextRunFinishesAResizeThatWasKilled(t *testing.T) {
	t.Parallel()
	for before := growSecondClaim; before <= restoreManagers; before++ {
		t.Run(fmt.Sprint("before write ", before), func(t *testing.T) {
			t.Parallel()
			p, uids := newStore(t)
			run, _ := p.startPausedInResize(before)
			p.kill(run)
			p.start("preview", "--out", "plan.json").exits(0).says(`update StatefulSet/\S+/store `)
			p.start("up", "--plan", "plan.json").exits(0)
			p.expectStore(uids, "2Gi")
			equal(t, "the claims", p.kubectl("get", "pvc", "-o", "jsonpath={.items[*].spec.resources.requests.storage}"), "2Gi 2Gi")
		})
	}
}

func TestAKilledResizeIsPutBackWhateverComesNext(t *testing.T) {
	t.Parallel()
	drop := func(p *project) { p.sources("{name: db, files: a.yaml}") }
	expectGone := func(p *project) {
		eventually(p.t, "the pods and claims are gone", func() bool { return p.podsAndClaims() == "" })
	}
	for name, next := range map[string]func(p *project, uids string){
		"the earlier config": func(p *project, uids string) {
			p.write(storeOf("1Gi"))
			p.expect(report.Summary{Update: 1}, "up")
			p.expectStore(uids, "1Gi")
		},
		"a config without it": func(p *project, _ string) {
			drop(p)
			p.expect(report.Summary{Create: 1, Delete: 1}, "up", "--delete-data")
			expectGone(p)
		},
		"a config without it, and no consent": func(p *project, uids string) {
			drop(p)
			p.expect(report.Summary{Create: 1, Keep: 1}, "up")
			p.expectStore(uids, "1Gi")
		},
		"destroy": func(p *project, _ string) {
			p.expect(report.Summary{Delete: 1}, "destroy", "--yes", "--delete-data")
			expectGone(p)
		},
		"forget": func(p *project, uids string) {
			p.start("forget", "db", "--yes").exits(0)
			p.start("up", "--adopt").exits(0)
			p.expectStore(uids, "2Gi")
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p, uids := newStore(t)
			run, _ := p.startPausedInResize(createStore)
			p.kill(run)
			next(p, uids)
		})
	}
}

func TestAResizeThatWasKilledDuringTheDeletionWaitsForIt(t *testing.T) {
	t.Parallel()
	p, uids := newStore(t)
	p.kubectl("patch", "statefulset/store", "--field-manager", "backup", "--type", "merge", "-p", `{"metadata": {"finalizers": ["example.com/slow"]}}`)
	run := p.start("up")
	eventually(t, "it is being deleted", func() bool {
		return p.kubectl("get", "statefulset/store", "-o", "jsonpath={.metadata.deletionTimestamp}") != ""
	})
	p.kill(run)
	p.start("up", "--timeout", "3s").exits(1).says(`example.com/slow.*its pods are left running, and the next run puts it back`)
	p.kubectl("patch", "statefulset/store", "--type", "merge", "-p", `{"metadata": {"finalizers": null}}`)
	p.write(storeOf("1Gi"))
	p.start("up").exits(0)
	p.expectStore(uids, "1Gi")
}

func TestAnInterruptLeavesNoPodsWithoutTheirStatefulSet(t *testing.T) {
	t.Parallel()
	p, uids := newStore(t)
	run, resume := p.startPausedInResize(deleteStore)
	must(t, run.Process.Signal(syscall.SIGINT))
	resume()
	run.exits(130)
	p.expectStore(uids, "2Gi")
}

func TestAnUndoPutsBackAStatefulSetWhoseCreationWasRefused(t *testing.T) {
	t.Parallel()
	p, uids := newStore(t)
	var refused atomic.Bool
	p.intercept(func(w http.ResponseWriter, r *http.Request) bool {
		if !isWrite(r, "/store") || r.Method != http.MethodPatch || refused.Swap(true) {
			return false
		}
		http.Error(w, "not now", http.StatusForbidden)
		return true
	})
	p.start("up", "--rollback-on-failure").exits(1).says(`data-store-1 cannot go back: a claim cannot shrink`)
	p.write(storeOf("1Gi"))
	p.expectStore(uids, "1Gi")
}
