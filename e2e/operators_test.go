package e2e

import (
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/kdeploy/kdeploy/stacks/report"
)

func bucketFiles() map[string]string {
	return map[string]string{
		"a.yaml":      configMaps("a", 1),
		"bucket.yaml": "{apiVersion: '${ID}.example.com/v1', kind: Bucket, metadata: {name: logs}}",
		"crd.yaml": `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: 'buckets.${ID}.example.com'}, spec: {
  group: '${ID}.example.com', scope: Cluster, names: {kind: Bucket, plural: buckets},
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]}}`,
	}
}

func TestAKindThatAnOperatorAddsIsWaitedFor(t *testing.T) {
	t.Parallel()
	p := newProject(t, bucketFiles())
	p.sources("{name: operator, files: a.yaml}", "{name: buckets, files: bucket.yaml, needs: [operator]}")
	p.start("preview").exits(0).says("not verified")
	run := p.start("up")
	eventually(t, "the operator is applied", func() bool { return strings.Contains(run.output(), "buckets: applying") })
	time.Sleep(time.Second) // an operator takes its time
	p.kubectl("apply", "-f", "crd.yaml")
	run.exits(0)
	p.expect(report.Summary{Same: 2}, "up")
	p.expect(report.Summary{Delete: 2}, "destroy", "--yes")
}

func TestADeadConversionWebhookStopsThePruneBeforeTheController(t *testing.T) {
	t.Parallel()
	p := newProject(t, bucketFiles())
	p.useOwnCluster() // such a kind holds up the deletion of every namespace
	p.sources("{name: app, files: [a.yaml, crd.yaml, bucket.yaml]}")
	p.expect(report.Summary{Create: 3}, "up")
	crd := "crd/buckets." + p.id + ".example.com"
	p.kubectl("patch", crd, "--type=json", "-p", `[
		{"op": "add", "path": "/spec/versions/-", "value": {"name": "v2", "served": true, "storage": false, "schema": {"openAPIV3Schema": {"type": "object"}}}},
		{"op": "add", "path": "/spec/conversion", "value": {"strategy": "Webhook",
			"webhook": {"conversionReviewVersions": ["v1"], "clientConfig": {"service": {"namespace": "default", "name": "nobody"}}}}}]`)
	eventually(t, "v2 is served", func() bool { return strings.Contains(p.kubectl("api-versions"), ".example.com/v2") })
	p.start("destroy", "--yes", "--timeout", "3s").exits(1).says("Bucket/logs not deleted after 3s: .*conversion webhook")
	equal(t, "the ConfigMaps", p.configMaps(), "a-0")

	p.kubectl("patch", crd, "--type=json", "-p", `[{"op": "replace", "path": "/spec/conversion", "value": {"strategy": "None"}}]`)
	p.expect(report.Summary{Delete: 3}, "destroy", "--yes")
}

func TestTheStateWaitsForAWebhookOnSecrets(t *testing.T) {
	t.Parallel()
	p := newProject(t, bucketFiles())
	p.sources("{name: app, files: a.yaml}")
	var applied atomic.Bool
	var refusals atomic.Int32
	p.intercept(func(w http.ResponseWriter, r *http.Request) bool {
		if isWrite(r, "/a-0") {
			applied.Store(true)
		}
		if !applied.Load() || !isWrite(r, "") || !strings.Contains(r.URL.Path, "/secrets") || refusals.Add(1) > 3 {
			return false
		}
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(http.StatusInternalServerError)
		_, _ = io.WriteString(w, `{"apiVersion": "v1", "kind": "Status", "status": "Failure", "code": 500, "message": "failed calling webhook \"new.example.com\""}`)
		return true
	})
	p.expect(report.Summary{Create: 1}, "up")
	p.start("pulumi", "--", "stack", "ls").exits(0).says("src-app")
}
