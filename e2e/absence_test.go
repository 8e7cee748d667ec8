package e2e

import (
	"bytes"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/kdeploy/kdeploy/stacks/report"
)

// hideGroup takes an API group out of discovery, and refuses to list CRDs if crdsForbidden.
func (p *project) hideGroup(group string, crdsForbidden bool) {
	kubeconfig, stop, err := p.cluster.Proxy(func(server http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if crdsForbidden && strings.HasSuffix(r.URL.Path, "/customresourcedefinitions") {
				r.Header.Set("Impersonate-User", "ci")
			}
			if r.URL.Path != "/apis" {
				server.ServeHTTP(w, r)
				return
			}
			r.Header.Del("Accept-Encoding")
			reply := httptest.NewRecorder()
			server.ServeHTTP(reply, r)
			w.Header().Set("Content-Type", reply.Header().Get("Content-Type"))
			_, _ = w.Write(bytes.ReplaceAll(reply.Body.Bytes(), []byte(group), []byte("other-"+group)))
		})
	})
	must(p.t, err)
	p.t.Cleanup(stop)
	p.kubeconfig = kubeconfig
}

func TestAnObjectWhoseGroupDiscoveryLacksIsPrunedLater(t *testing.T) {
	t.Parallel()
	p := newProject(t, map[string]string{
		"a.yaml":      configMaps("a", 1),
		"person.yaml": "{apiVersion: '${ID}.example.com/v1', kind: Person, metadata: {name: ada}}",
		"crd.yaml": `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: 'people.${ID}.example.com'},
  spec: {group: '${ID}.example.com', scope: Namespaced, names: {plural: people, kind: Person},
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]}}`,
	})
	group := p.id + ".example.com"
	p.kubectl("create", "-f", "crd.yaml")
	eventually(t, "the kind is served", func() bool { return p.kubectl("api-resources", "--api-group", group, "-o", "name") != "" })
	p.sources("{name: app, files: a.yaml}", "{name: people, files: person.yaml}")
	p.expect(report.Summary{Create: 2}, "up")

	p.sources("{name: app, files: a.yaml}")
	for _, crdsForbidden := range []bool{true, false} {
		p.hideGroup(group, crdsForbidden)
		p.expect(report.Summary{Same: 1, Keep: 1}, "up")
	}
	p.start("forget", "people").exits(1).says("does not serve Person")
	p.kubeconfig = p.cluster.Kubeconfig()
	p.expect(report.Summary{Same: 1, Delete: 1}, "up")
	equal(t, "the people", p.kubectl("get", "people."+group, "-o", "name"), "")
}

func TestAnObjectThatIsGoneByTheEndFailsTheRun(t *testing.T) {
	t.Parallel()
	p := newProject(t, map[string]string{"a.yaml": configMaps("a", 20), "b.yaml": configMaps("b", 1)})
	p.sources("wait: false", "{name: a, files: a.yaml}", "{name: b, files: b.yaml, needs: [a]}")
	run, resume := p.startPausedAt("/b-0", "up")
	p.kubectl("delete", "configmap", "a-7")
	resume()
	run.exits(1).says(`error: a: ConfigMap/.*/a-7 was applied, and then deleted`)
	p.expect(report.Summary{Same: 20, Create: 1}, "up")
}

func TestACopyThatReplacesAnObjectIsNeitherPrunedNorUnlabelled(t *testing.T) {
	t.Parallel()
	const copied = "{apiVersion: v1, kind: ConfigMap, metadata: {name: a-1, labels: {kdeploy.io/deployment: '${ID}'}}}"
	p := newProject(t, map[string]string{"a.yaml": configMaps("a", 2), "copy.yaml": copied, "theirs.yaml": strings.Replace(copied, "${ID}", "theirs", 1)})
	p.sources("{name: app, files: a.yaml}")
	p.expect(report.Summary{Create: 2}, "up")
	p.write(map[string]string{"a.yaml": configMaps("a", 1)})
	run, resume := p.startPausedAt("/a-1", "up")
	p.kubectl("replace", "--force", "-f", "copy.yaml")
	resume()
	run.exits(0).says("made anew since the plan")
	p.kubectl("get", "configmap", "a-1")

	reached, resumed := make(chan struct{}), make(chan struct{})
	p.intercept(func(_ http.ResponseWriter, r *http.Request) bool {
		if isWrite(r, "/a-1") {
			close(reached)
			<-resumed
		}
		return false
	})
	run = p.start("forget", "app")
	<-reached
	p.kubectl("replace", "--force", "-f", "theirs.yaml")
	close(resumed)
	run.exits(0)
	equal(t, "its owner", p.kubectl("get", "configmap/a-1", "-o", `jsonpath={.metadata.labels.kdeploy\.io/deployment}`), "theirs")
}
