package localcluster

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

func secret(name, label string) string {
	return fmt.Sprintf("apiVersion: v1\nkind: Secret\nmetadata: {name: %s, labels: {hook: %s}}", name, label)
}

func testWebhook(t *testing.T, c *Cluster) {
	must(t, c.InstallWebhook(t.Context(), "stamp", rules([]string{""}, []string{"secrets"}, admissionregistrationv1.Create),
		map[string]string{"hook": "stamp"}, func(object *unstructured.Unstructured) error {
			if object.GetName() == "unwelcome" {
				return errors.New("not this one")
			}
			object.SetAnnotations(map[string]string{"stamp": "seen"})
			return nil
		}))
	for label, want := range map[string]string{"stamp": "seen", "other": ""} {
		got := mustKubectl(t, c, secret("welcome", label), "create", "-f-", "--dry-run=server", "-o=jsonpath={.metadata.annotations.stamp}")
		if got != want {
			t.Errorf("label %s: got the stamp %q, want %q", label, got, want)
		}
	}
	wantDenied(t, c, secret("unwelcome", "stamp"), "not this one")
}

func testServiceWebhook(t *testing.T, c *Cluster) {
	// Should the call get out after all, it reaches only this test's own server.
	port, stop, err := c.serve(http.NotFoundHandler())
	must(t, err)
	defer stop()
	mustKubectl(t, c, fmt.Sprintf(`
apiVersion: v1
kind: Service
metadata: {name: hook}
spec: {type: ExternalName, externalName: localhost}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: chart}
webhooks:
  - name: chart.kdeploy.test
    clientConfig: {service: {namespace: default, name: hook, port: %d}}
    rules: [{apiGroups: [""], apiVersions: [v1], resources: [secrets], operations: [CREATE]}]
    objectSelector: {matchLabels: {hook: chart}}
    sideEffects: None
    admissionReviewVersions: [v1]
`, port), "create", "-f-")
	var refusal error
	must(t, c.await(t.Context(), "the webhook to be called", func(ctx context.Context) error {
		if _, refusal = kubectl(ctx, c, secret("any", "chart"), "create", "-f-", "--dry-run=server"); refusal == nil {
			return errors.New("the Secret was admitted")
		}
		return nil
	}))
	if !strings.Contains(refusal.Error(), "dial tcp 127.0.0.1:0") {
		t.Errorf("got %v, want the call to end at port 0", refusal)
	}
}

func wantDenied(t *testing.T, c *Cluster, manifest, reason string) {
	t.Helper()
	if _, err := kubectl(t.Context(), c, manifest, "create", "-f-"); err == nil || !strings.Contains(err.Error(), reason) {
		t.Errorf("got %v, want a denial that says %q", err, reason)
	}
}
