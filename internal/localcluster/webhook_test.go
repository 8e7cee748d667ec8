package localcluster

import (
	"errors"
	"fmt"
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

func wantDenied(t *testing.T, c *Cluster, manifest, reason string) {
	t.Helper()
	if _, err := kubectl(t.Context(), c, manifest, "create", "-f-"); err == nil || !strings.Contains(err.Error(), reason) {
		t.Errorf("got %v, want a denial that says %q", err, reason)
	}
}
