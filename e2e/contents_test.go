package e2e

import (
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/kdeploy/kdeploy/stacks/report"
)

func TestUndeclaredInstancesGoWhileTheirOperatorRuns(t *testing.T) {
	t.Parallel()
	const finalized = "---\n{apiVersion: '${ID}.example.com/v1', kind: KIND, metadata: {name: theirs, finalizers: [example.com/operator]}}\n"
	p := newProject(t, map[string]string{
		"crds.yaml":     crdOf("Gizmo", "Cluster") + crdOf("Widget", "Namespaced"),
		"operator.yaml": configMaps("operator", 1),
		"theirs.yaml":   strings.Replace(finalized, "KIND", "Gizmo", 1) + strings.Replace(finalized, "KIND", "Widget", 1),
	})
	// The Gizmo goes with its CRD. The Widget's CRD stays, and it goes with its Namespace.
	p.sources("{name: crds, files: crds.yaml, transforms: [{keep: {match: {name: 'widgets.*'}}}]}", "{name: operator, files: operator.yaml, needs: [crds]}")
	p.expect(report.Summary{Create: 3}, "up")
	p.kubectl("create", "--filename=theirs.yaml")

	var operatorGone atomic.Bool
	p.intercept(func(_ http.ResponseWriter, r *http.Request) bool {
		if isWrite(r, "/operator-0") {
			operatorGone.Store(true)
		}
		return false
	})
	run := p.start("destroy", "--yes", "--delete-data")
	for _, kind := range []string{"gizmos", "widgets"} {
		resource := kind + "." + p.id + ".example.com/theirs"
		eventually(t, resource+" is being deleted", func() bool { return p.kubectl("get", resource, "-o", "jsonpath={.metadata.deletionTimestamp}") != "" })
		equal(t, "the operator is gone before "+resource, operatorGone.Load(), false)
		p.kubectl("patch", resource, "--type=merge", "-p", `{"metadata": {"finalizers": null}}`)
	}
	run.exits(0).says("its instances go too, such as Gizmo/theirs")
	equal(t, "what is left", p.kubectl("get", "namespace/"+p.id, "crd/gizmos."+p.id+".example.com", "--ignore-not-found"), "")
}

func TestANamespaceStaysIfAKindInItMayNotBeListed(t *testing.T) {
	t.Parallel()
	p := newProject(t, map[string]string{"a.yaml": configMaps("a", 1)})
	p.sources("{name: app, files: a.yaml}")
	p.expect(report.Summary{Create: 1}, "up")
	p.intercept(func(w http.ResponseWriter, r *http.Request) bool {
		if !strings.HasSuffix(r.URL.Path, "/persistentvolumeclaims") {
			return false
		}
		http.Error(w, "no claims for this user", http.StatusForbidden)
		return true
	})
	p.start("destroy", "--yes", "--delete-data").exits(0).says("Namespace/" + p.id + " is kept: what depends on it cannot be read")
	equal(t, "the Namespace", p.kubectl("get", "namespace", p.id, "-o", "jsonpath={.status.phase}"), "Active")
}
