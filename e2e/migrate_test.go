package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/kdeploy/kdeploy/stacks/report"
)

func TestAMigrationReadsInPagesAndIsResumedAfterAKill(t *testing.T) {
	t.Parallel()
	const count = 260
	var resources strings.Builder
	for i := range count {
		resources.WriteString(customResource("Gizmo", fmt.Sprint("g-", i), "spec: {size: 1}"))
	}
	crd := crdOf("Gizmo", "Namespaced")
	p := newProject(t, map[string]string{"crd.yaml": crd, "theirs.yaml": resources.String()})
	p.sources("{name: crds, files: crd.yaml}")
	p.expect(report.Summary{Create: 1}, "up")
	p.kubectl("create", "--filename=theirs.yaml")
	versions := func() string {
		return p.kubectl("get", "crd/gizmos."+p.id+".example.com", "-o", "jsonpath={.spec.versions[*].name} {.status.storedVersions}")
	}

	var lists, laterPages, patches atomic.Int32
	var stalls atomic.Bool
	p.intercept(func(_ http.ResponseWriter, r *http.Request) bool {
		switch {
		case r.Method == http.MethodGet && strings.HasSuffix(r.URL.Path, "/gizmos"):
			if lists.Add(1); r.URL.Query().Has("continue") {
				laterPages.Add(1)
			}
		case isWrite(r, "") && strings.Contains(r.URL.Path, "/gizmos/") && patches.Add(1) > 100 && stalls.Load():
			<-r.Context().Done()
			return true
		}
		return false
	})
	p.write(map[string]string{"crd.yaml": strings.Replace(crd, "type: object,", "type: object, description: More words.,", 1)})
	p.expect(report.Summary{Update: 1}, "up")
	equal(t, "lists for a schema that does not narrow", lists.Load(), 0)

	// A webhook that does not answer must never come between the resources and their storage.
	next := strings.Replace(crd, "name: v1", "name: v2", 1)
	p.write(map[string]string{"crd.yaml": next + "  conversion: {strategy: Webhook, webhook: {conversionReviewVersions: [v1], clientConfig: {url: 'https://127.0.0.1:1'}}}\n"})
	p.start("up", "--migrate-crds").exits(1).says(`its conversion webhook does not give v2: .*conversion webhook.*refused`)
	equal(t, "the versions after the refusal", versions(), `v1 ["v1"]`)

	stalls.Store(true)
	p.write(map[string]string{"crd.yaml": next})
	run := p.start("up", "--migrate-crds")
	eventually(t, "some are rewritten", func() bool { return patches.Load() > 100 })
	must(t, run.Process.Kill())
	run.exits(-1)
	equal(t, "the versions after the kill", versions(), `v2 v1 ["v1","v2"]`)

	stalls.Store(false)
	p.kubectl("delete", "-n", "kdeploy-system", "lease/kdeploy-"+p.id)
	p.expect(report.Summary{Update: 1}, "up", "--migrate-crds")
	equal(t, "the versions at the end", versions(), `v2 ["v2"]`)
	equal(t, "it has read in pages", laterPages.Load() > 0, true)
	// The server cannot read a resource that is still stored as v1.
	equal(t, "the resources", strings.Count(p.kubectl("get", "gizmos.v2."+p.id+".example.com", "-o", "name"), "gizmo."), count)
}
