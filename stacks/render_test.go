package stacks_test

import (
	"context"
	"os"
	"path/filepath"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kdeploy/kdeploy/config"
	"github.com/kdeploy/kdeploy/internal/redact"
	"github.com/kdeploy/kdeploy/stacks"
)

func TestRenderRunsGoTransformsAndMasksSecrets(t *testing.T) {
	cfg := &config.Config{Name: "shop", Dir: t.TempDir(), Sources: []config.Source{{Name: "app", Files: []string{"app.yaml"}}}}
	secret := "{apiVersion: v1, kind: Secret, metadata: {name: login}, data: {password: Y29ycmVjdC1ob3JzZQ==}}"
	if err := os.WriteFile(filepath.Join(cfg.Dir, "app.yaml"), []byte(secret), 0o600); err != nil {
		t.Fatal(err)
	}
	label := stacks.Transform{Name: "label", Edit: func(_ context.Context, source string, o *unstructured.Unstructured) error {
		o.SetLabels(map[string]string{"from": source})
		return nil
	}}
	for show, want := range map[bool]string{false: redact.Placeholder, true: "Y29ycmVjdC1ob3JzZQ=="} {
		manifests, err := stacks.Render(t.Context(), cfg, stacks.Options{ShowSecrets: show, Transforms: []stacks.Transform{label}})
		if err != nil || len(manifests) != 1 {
			t.Fatalf("got %d manifests and the error %v", len(manifests), err)
		}
		password, _, _ := unstructured.NestedString(manifests[0].Object, "data", "password")
		if password != want || manifests[0].Source != "app" || manifests[0].GetLabels()["from"] != "app" {
			t.Errorf("ShowSecrets %v: got %v of the source %q", show, manifests[0].Object, manifests[0].Source)
		}
	}
}
