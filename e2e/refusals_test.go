package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kdeploy/kdeploy/internal/testing/localcluster"
	"github.com/kdeploy/kdeploy/stacks/report"
)

func (p *project) behindWarden() {
	kubeconfig, stop, err := p.cluster.Proxy(localcluster.Warden)
	must(p.t, err)
	p.t.Cleanup(stop)
	p.kubeconfig = kubeconfig
}

func TestAPreviewFailsWhereWardenDeniesAWrite(t *testing.T) {
	t.Parallel()
	p := newProject(t, map[string]string{"a.yaml": configMaps("a", 1), "b.yaml": configMaps("${ID}", 1)})
	p.behindWarden()
	// That a source before it changes is no reason to hope.
	p.sources("{name: a, files: a.yaml}", "{name: b, files: b.yaml, namespace: kube-system, needs: [a]}")
	for _, verb := range []string{"preview", "up"} {
		run := p.start(verb).exits(1).says(`error: b: ConfigMap/kube-system/.*GKE Warden authz \[denied by managed-namespaces-limitation\]`)
		equal(t, "it blames the credentials", strings.Contains(run.output(), "credentials") || strings.Contains(run.output(), "Role"), false)
	}
}

func TestThePlatformExampleKeepsCertManagerOutOfKubeSystem(t *testing.T) {
	t.Parallel()
	example, err := filepath.Abs("../examples/platform/cluster.yaml")
	must(t, err)
	p := newProject(t, map[string]string{
		"local.yaml": fmt.Sprintf(`
sources:
  - {name: cert-manager, chart: %q, repo: null, version: null}
  - {name: ingress-nginx, enabled: false}
  - {name: issuers, enabled: false}
  - {name: argocd, enabled: false}
  - {name: routes, enabled: false}
`, corpus(t, "cert-manager/chart")),
		"default.yaml": "sources: [{name: cert-manager, values: {global: {leaderElection: {namespace: kube-system}}}}]",
	})
	p.behindWarden()
	p.start("preview", "-c", example, "-c", "local.yaml").exits(0).says(`Role/cert-manager/cert-manager:leaderelection`)
	p.start("preview", "-c", example, "-c", "local.yaml", "-c", "default.yaml").exits(1).says(`Role/kube-system/cert-manager:leaderelection: .*GKE Warden`)
}

// The proxy plays a newer server, whose ConfigMaps have the field "future".
func TestANewerServerDecidesOnUnknownFields(t *testing.T) {
	t.Parallel()
	const manifest = "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, %s: true}"
	p := newProject(t, map[string]string{"a.yaml": fmt.Sprintf(manifest, "future")})
	p.sources("{name: app, files: a.yaml}")
	for _, verb := range []string{"validate", "preview"} {
		p.start(verb).exits(1).says(`a.yaml:1: ConfigMap/.*/a: future: unknown field: a typo, or newer than`)
	}

	written := make(chan string, 10)
	p.intercept(func(w http.ResponseWriter, r *http.Request) bool {
		if r.URL.Path == "/version" {
			_, _ = io.WriteString(w, `{"major": "1", "minor": "99", "gitVersion": "v1.99.0-gke.1"}`)
			return true
		}
		var fields map[string]any
		if r.Method == http.MethodPatch && strings.HasSuffix(r.URL.Path, "/configmaps/a") && json.NewDecoder(r.Body).Decode(&fields) == nil {
			if isWrite(r, "/a") {
				written <- fmt.Sprint(fields["future"])
			}
			delete(fields, "future")
			body, _ := json.Marshal(fields)
			r.Body, r.ContentLength = io.NopCloser(strings.NewReader(string(body))), int64(len(body))
		}
		return false
	})
	p.write(map[string]string{"a.yaml": fmt.Sprintf(manifest, "imutable")})
	p.start("preview").exits(1).says(`ConfigMap/.*/a: imutable in a.yaml:1: unknown field: the cluster's Kubernetes v1.99.0-gke.1 does not have it`)
	p.write(map[string]string{"a.yaml": fmt.Sprintf(manifest, "future")})
	p.expect(report.Summary{Create: 1}, "up")
	equal(t, "the new field as it was sent", <-written, "true")
	p.expect(report.Summary{Same: 1}, "preview")
}

func TestAnObjectThatIsSwappedWhileItsSourceWaitsIsNotTakenOver(t *testing.T) {
	t.Parallel()
	p := newProject(t, map[string]string{"b.yaml": configMaps("b", 2)})
	p.sources("{name: b, files: b.yaml}")
	p.expect(report.Summary{Create: 2}, "up")
	// b-0 is planned as an update, and b-1 as unchanged.
	p.write(map[string]string{"a.yaml": configMaps("a", 1), "b.yaml": strings.Replace(configMaps("b", 2), "app: test", "app: new", 1)})
	p.sources("{name: a, files: a.yaml}", "{name: b, files: b.yaml, needs: [a]}")
	run, resume := p.startPausedAt("/a-0", "up")
	p.kubectl("delete", "configmap", "b-0", "b-1")
	p.kubectl("create", "configmap", "b-0")
	p.kubectl("create", "configmap", "b-1")
	resume()
	run.exits(1).says("b-0: it exists and is not this deployment's; pass --adopt")
	p.start("up").exits(1).says("b-1: it exists and is not this deployment's; pass --adopt")
	equal(t, "their labels", p.kubectl("get", "configmap", "b-0", "b-1", "-o", "jsonpath={.items[*].metadata.labels}"), "")
}
