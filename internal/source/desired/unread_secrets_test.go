package desired

import (
	"fmt"
	"strings"
	"testing"

	"github.com/kdeploy/kdeploy/config"
	"github.com/kdeploy/kdeploy/internal/secretstore"
	"github.com/kdeploy/kdeploy/internal/testing/testserver"
)

func TestWithoutASecretOnlyItsOwnErrorsAreForgiven(t *testing.T) {
	const object = "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}"
	for _, test := range []struct {
		name, template, wantErr string
		only                    []string
		isWaiting               bool
	}{
		{name: "no error", template: object},
		{name: "an error that names the key", template: `{{ fail "Password is too short" }}`, isWaiting: true},
		{name: "an error that quotes the stand-in", template: `{{ fail .Values.auth.password }}`, isWaiting: true},
		{name: "another error", template: `{{ required "host is required" .Values.host }}`, wantErr: "rendered with a stand-in"},
		{name: "another error outside the selection", template: `{{ required "host is required" .Values.host }}`, only: []string{"other"}, isWaiting: true},
		{name: "an object that is declared twice", template: strings.Replace(object, "name: a", "name: other", 1), only: []string{"other"}, wantErr: "declared twice"},
	} {
		t.Run(test.name, func(t *testing.T) {
			cfg := &config.Config{Name: "a", Sources: []config.Source{
				{Name: "app", Chart: "./chart", Values: map[string]any{"auth": map[string]any{"password": "${{ secret.KDEPLOY_TEST_UNSET }}"}}},
				{Name: "other", Files: []string{"other.yaml"}},
			}, Dir: testserver.WriteFiles(t, t.TempDir(), map[string]string{
				"chart/Chart.yaml": "{apiVersion: v2, name: app, version: 1.0.0}", "chart/templates/a.yaml": test.template,
				"other.yaml": strings.Replace(object, "name: a", "name: other", 1),
			})}
			set, err := Offline(t.Context(), cfg, Options{Secrets: secretstore.None, Only: test.only})
			if (err != nil) != (test.wantErr != "") || !strings.Contains(fmt.Sprint(err), test.wantErr) {
				t.Fatalf("got %v, want %q", err, test.wantErr)
			}
			if err == nil && (set.IsWaiting("app") != test.isWaiting || strings.Contains(fmt.Sprint(set.Warnings), "kdeploysecret")) {
				t.Errorf("waiting is %t, with the warnings %q", set.IsWaiting("app"), set.Warnings)
			}
		})
	}
}
