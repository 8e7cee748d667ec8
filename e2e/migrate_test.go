package e2e

import (
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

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

// gizmoCRD is cluster-wide, so that a conversion webhook that has ended holds up no namespace. V1's field size is replicas in v2.
func gizmoCRD(conversion, storage string, versions ...string) string {
	var entries []string
	for _, name := range versions {
		field := map[string]string{"v1": "size", "v2": "replicas"}[name]
		entries = append(entries, fmt.Sprintf("{name: %s, served: true, storage: %t, schema: {openAPIV3Schema: {type: object, properties: "+
			"{spec: {type: object, properties: {%s: {type: integer}}}}}}}", name, name == storage, field))
	}
	return fmt.Sprintf("{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: 'gizmos.${ID}.example.com'}, spec: "+
		"{group: '${ID}.example.com', scope: Cluster, names: {kind: Gizmo, plural: gizmos}, conversion: %s, versions: [%s]}}", conversion, strings.Join(entries, ", "))
}

// serveGizmoConversion returns the spec.conversion of a webhook for gizmoCRD.
func serveGizmoConversion(t *testing.T) string {
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var review apiextensionsv1.ConversionReview
		if err := json.NewDecoder(r.Body).Decode(&review); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		from, to := "size", "replicas"
		if strings.HasSuffix(review.Request.DesiredAPIVersion, "/v1") {
			from, to = to, from
		}
		review.Response = &apiextensionsv1.ConversionResponse{UID: review.Request.UID, Result: metav1.Status{Status: metav1.StatusSuccess}}
		for _, sent := range review.Request.Objects {
			var gizmo map[string]any
			_ = json.Unmarshal(sent.Raw, &gizmo) // it was decoded with the review
			if spec, _ := gizmo["spec"].(map[string]any); spec[from] != nil {
				gizmo["spec"] = map[string]any{to: spec[from]}
			}
			gizmo["apiVersion"] = review.Request.DesiredAPIVersion
			raw, _ := json.Marshal(gizmo)
			review.Response.ConvertedObjects = append(review.Response.ConvertedObjects, runtime.RawExtension{Raw: raw})
		}
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(review)
	}))
	t.Cleanup(server.Close)
	bundle := base64.StdEncoding.EncodeToString(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))
	return fmt.Sprintf("{strategy: Webhook, webhook: {conversionReviewVersions: [v1], clientConfig: {url: '%s', caBundle: '%s'}}}", server.URL, bundle)
}

func TestAMigrationThroughAWebhookOutlastsAControllerThatWritesTheOldVersion(t *testing.T) {
	t.Parallel()
	gizmoV2 := func(name, spec string) string {
		return strings.Replace(customResource("Gizmo", name, spec), "/v1", "/v2", 1)
	}
	p := newProject(t, map[string]string{
		"crd.yaml":    gizmoCRD("{strategy: None}", "v1", "v1"),
		"ours.yaml":   customResource("Gizmo", "ours", "spec: {size: 1}"),
		"theirs.yaml": customResource("Gizmo", "theirs", "spec: {size: 2}"),
	})
	gizmos := func(version string) string { return "gizmos." + version + "." + p.id + ".example.com" }
	p.sources("{name: app, files: [crd.yaml, ours.yaml]}")
	p.expect(report.Summary{Create: 2}, "up")
	p.kubectl("apply", "--server-side", "--filename=theirs.yaml")

	// The controller writes once every resource has been rewritten.
	webhook := serveGizmoConversion(t)
	p.write(map[string]string{"crd.yaml": gizmoCRD(webhook, "v2", "v2"), "ours.yaml": gizmoV2("ours", "spec: {replicas: 1}")})
	run, resume := p.startPausedAt(".example.com/status", "up", "--migrate-crds")
	for _, name := range []string{"ours", "theirs"} {
		p.kubectl("label", gizmos("v1"), name, "seen=yes", "--field-manager=controller")
	}
	resume()
	run.exits(0)
	equal(t, "the versions", p.kubectl("get", "crd/gizmos."+p.id+".example.com", "-o", "jsonpath={.spec.versions[*].name} {.status.storedVersions}"), `v2 ["v2"]`)

	// Without the webhook, a resource that was still stored as v1 could not be read.
	p.write(map[string]string{"crd.yaml": gizmoCRD("{strategy: None}", "v2", "v2")})
	p.expect(report.Summary{Update: 1, Same: 1}, "up")
	equal(t, "the resources", p.kubectl("get", gizmos("v2"), "-o", "jsonpath={.items[*].spec} {.items[*].metadata.labels.seen}"), `{"replicas":1} {"replicas":2} yes yes`)

	// Both can still be applied, and kdeploy owns its field under the new name.
	p.write(map[string]string{"ours.yaml": gizmoV2("ours", ""), "theirs.yaml": gizmoV2("theirs", "spec: {replicas: 4}")})
	p.expect(report.Summary{Update: 1, Same: 1}, "up")
	p.kubectl("apply", "--server-side", "--filename=theirs.yaml")
	equal(t, "the replicas", p.kubectl("get", gizmos("v2"), "-o", "jsonpath={.items[*].spec.replicas}"), "4")
}
