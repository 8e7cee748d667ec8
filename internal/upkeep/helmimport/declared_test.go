package helmimport

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/kdeploy/kdeploy/config"
	"github.com/kdeploy/kdeploy/internal/testing/testserver"
)

func TestAnImportTakesNoReleaseOrSecretThatTheConfigHas(t *testing.T) {
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	dir := testserver.WriteFiles(t, t.TempDir(), map[string]string{
		"config/cluster.yaml": `apiVersion: kdeploy/v1
name: shop
vars: {namespace: data}
secrets: {APP_PASSWORD: 'vault://secret/data/db#password'}
sources:
  - {name: web, chart: ./web, substitute: true, valuesFiles: ../values.yaml, values: {a: '${{ secret.INLINE }}', b: '${{ env.FROM_ENV }}'}}
  - {name: files, files: '../manifests/*.yaml', substitute: true}
  - {name: disabled, files: disabled.yaml, enabled: false}
  - {name: stores, kustomize: stores, namespace: shop, substitute: true}
  - {name: broken, kustomize: missing}
`,
		"values.yaml": "a: ${{ secret.IN_VALUES }}", "manifests/a.yaml": "a: ${{ secret.IN_A_MANIFEST }}", "config/disabled.yaml": "a: ${{ secret.DISABLED }}",
		"config/stores/kustomization.yaml": "resources: [../../base]\nnamePrefix: my-",
		"base/kustomization.yaml": "helmCharts:\n- {name: db, releaseName: db, valuesInline: {a: '${{ secret.IN_A_BASE }}'}}\n" +
			"- {name: db, releaseName: cache, namespace: '${{ vars.namespace }}'}",
		"base/charts/db/Chart.yaml": "{apiVersion: v2, name: db, version: 1.0.0}",
	})
	target, err := OpenTarget(t.Context(), filepath.Join(dir, "config/cluster.yaml"), config.LoadOptions{})
	must(t, err)
	d, err := target.readDeclared(t.Context(), true)
	must(t, err)
	got := fmt.Sprint(slices.Sorted(maps.Keys(d.releases)), slices.Sorted(maps.Keys(d.variableNames)))
	if want := "[data/my-cache default/web shop/my-db] [APP_PASSWORD DISABLED FROM_ENV INLINE IN_A_BASE IN_A_MANIFEST IN_VALUES]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	if len(d.warnings) != 1 || !strings.HasPrefix(d.warnings[0], "broken cannot be read") {
		t.Errorf("got the warnings %q", d.warnings)
	}
	text, err := newSource(t, "password: abc").text(d.variableNames)
	must(t, err)
	if name := text.variables[0].Name; name != "APP_PASSWORD2" {
		t.Errorf("the password is named %s", name)
	}
}
