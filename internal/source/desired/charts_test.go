package desired

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/kdeploy/kdeploy/config"
	"github.com/kdeploy/kdeploy/internal/testing/testserver"
)

func TestACRDThatAChartPrintsOnlyWhereItIsMissingIsDeclaredOnce(t *testing.T) {
	const has = `.Capabilities.APIVersions.Has "example.com/v1"`
	guarded := func(scope string) string {
		return "{{ if not (" + has + ") }}" + crd("Widget", scope, "") + "{{ end }}"
	}
	for name, test := range map[string]struct {
		charts []string
		want   []string
	}{
		"alone":               {[]string{guarded("Cluster")}, []string{"c0 widgets.example.com"}},
		"with its resource":   {[]string{guarded("Cluster") + "{{ if " + has + " }}" + custom("Widget") + "{{ end }}"}, []string{"c0 widgets.example.com", "c0 x"}},
		"in two charts":       {[]string{guarded("Cluster"), guarded("Namespaced") + configMap("b")}, []string{"c0 widgets.example.com", "c1 b"}},
		"beside a plain copy": {[]string{guarded("Cluster") + configMap("a"), crd("Widget", "Namespaced", "")}, []string{"c0 a", "c1 widgets.example.com"}},
	} {
		t.Run(name, func(t *testing.T) {
			files := map[string]string{"cluster.yaml": "apiVersion: kdeploy/v1\nname: shop\nsources:\n"}
			for i, template := range test.charts {
				chart := fmt.Sprint("c", i)
				files["cluster.yaml"] += fmt.Sprintf("  - {name: %s, chart: ./%[1]s}\n", chart)
				files[chart+"/Chart.yaml"], files[chart+"/templates/all.yaml"] = "{apiVersion: v2, name: app, version: 1.0.0}", template
			}
			cfg, err := config.Load(t.Context(), []string{filepath.Join(testserver.WriteFiles(t, t.TempDir(), files), "cluster.yaml")}, config.LoadOptions{})
			if err != nil {
				t.Fatal(err)
			}
			set, err := Offline(t.Context(), cfg, Options{})
			if err != nil {
				t.Fatal(err)
			}
			var got []string
			for _, o := range set.Objects() {
				got = append(got, o.Source+" "+o.GetName())
			}
			expectLines(t, got, test.want)
		})
	}
}
