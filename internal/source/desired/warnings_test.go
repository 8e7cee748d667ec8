package desired

import (
	"maps"
	"testing"

	"github.com/kdeploy/kdeploy/config"
	"github.com/kdeploy/kdeploy/internal/testing/testserver"
)

// warningsOf builds cluster.yaml, which gets the sources, and then the overlays, beside a chart in ./chart that uses any value.
func warningsOf(t *testing.T, sources string, files map[string]string, overlays ...string) []string {
	t.Helper()
	all := map[string]string{
		"cluster.yaml":     "apiVersion: kdeploy/v1\nname: shop\nvars: {x: one}\nsources:\n" + sources,
		"chart/Chart.yaml": "{apiVersion: v2, name: web, version: 1.0.0}", "chart/templates/a.yaml": "# {{ toJson .Values }}\n" + configMap("chart"),
	}
	maps.Copy(all, files)
	t.Chdir(testserver.WriteFiles(t, t.TempDir(), all))
	cfg, err := config.Load(t.Context(), append([]string{"cluster.yaml"}, overlays...), config.LoadOptions{})
	if err != nil {
		t.Fatal(err)
	}
	set, err := Offline(t.Context(), cfg, Options{})
	if err != nil {
		t.Fatal(err)
	}
	return set.Warnings
}

func TestTextThatLooksLikeAnExpressionGetsAWarning(t *testing.T) {
	const values = `# ${{ secrets.IN_A_COMMENT }}
host: ${{ vars.x }} # ${{ var.too }}
again: ${{ vars.x }}
script: |
  echo ${{ .Value }} ${{inputs.parameters.x}} {{ vars.x }} ${var.x} $${{ secrets.ESCAPED }}
  echo ${{ secrets.DB }}
workflow: |
  - run: deploy ${{ github.sha }} ${{ secrets.TOKEN }}
`
	const manifest = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\ndata:\n  a: ${{ env.HOME }}\n"
	const unexpanded = " is not expanded, and stays as it is; did you mean to set `substitute: true` on the source?"
	const misspelt = "web: values.yaml:6: ${{ secrets.DB }} is not an expression, and stays as it is; did you mean ${{ secret.DB }}?"
	files := map[string]string{
		"values.yaml": values, "a.yaml": manifest, "kustomization.yaml": "resources: [a.yaml]", "flow.yaml": "a: [${{ vars.x }}]\nb: ${{ Vars.x }}\n",
	}
	for source, want := range map[string][]string{
		"chart: ./chart, valuesFiles: values.yaml":                   {"web: values.yaml:2: ${{ vars.x }}" + unexpanded, misspelt + " That also needs `substitute: true` on the source"},
		"chart: ./chart, valuesFiles: values.yaml, substitute: true": {misspelt},
		"chart: ./chart, valuesFiles: flow.yaml, substitute: true":   {"web: flow.yaml:2: ${{ Vars.x }} is not an expression, and stays as it is; did you mean ${{ vars.x }}?"},
		"files: a.yaml": {"web: a.yaml:5: ${{ env.HOME }}" + unexpanded},
		"kustomize: .":  {"web: a.yaml:5: ${{ env.HOME }}" + unexpanded},
		"chart: ./chart, values: {a: '${{ var.x }}', b: '${{ vars.x }}', c: '$${{ var.y }}'}": {
			`cluster.yaml:5:43: source "web": values.a: ${{ var.x }} is not an expression, and stays as it is; did you mean ${{ vars.x }}?`,
		},
	} {
		t.Run(source, func(t *testing.T) { expectLines(t, warningsOf(t, "- {name: web, "+source+"}", files), want) })
	}
}

func TestAnOverlaysValuesFileThatLosesToTheBaseGetsAWarning(t *testing.T) {
	const base = `- name: web
  chart: ./chart
  valuesFiles: base.yaml
  values:
    replicas: 1
    image: {name: web, tag: old}
    same: [1, a]
    restated: 1
    resources: {cpu: 1}
`
	const why = "` sets it at cluster.yaml:"
	const advice = " and wins over every values file; set it in the overlay's `values`"
	expectLines(t, warningsOf(t, base, map[string]string{
		"base.yaml":        "replicas: 9",
		"prod.yaml":        "sources: [{name: web, valuesFiles: prod/values.yaml, values: {restated: 2}}]",
		"prod/values.yaml": "{replicas: 3, image: {tag: new, policy: Always}, same: [1, a], restated: 3, resources: null, other: 1}",
	}, "prod.yaml"), []string{
		"web: prod/values.yaml: image.tag has no effect, because `values" + why + "10:24" + advice,
		"web: prod/values.yaml: replicas has no effect, because `values" + why + "9:5" + advice,
		"web: prod/values.yaml: resources has no effect, because `values" + why + "13:5" + advice,
	})
}

func TestADuplicateKeyInAValuesFileGetsAWarning(t *testing.T) {
	expectLines(t, warningsOf(t, "- {name: web, chart: ./chart, valuesFiles: values.yaml}", map[string]string{"values.yaml": "a: 1\na: 2\n"}),
		[]string{`web: values.yaml:2: duplicate key "a", first set on line 1; remove one (the last one wins, as in Helm)`})
}

func TestAReferenceInTheValuesOfHelmChartsGetsAWarning(t *testing.T) {
	const advice = ", which kdeploy does not look up, so the chart gets that text; name it under secrets, and write ${{ secret.NAME }}"
	expectLines(t, warningsOf(t, "- {name: web, kustomize: .}", map[string]string{
		"kustomization.yaml": "helmGlobals: {chartHome: .}\nhelmCharts: [{name: chart, valuesInline: {a: 'op://a/b', c: 'op://a/c'}, additionalValuesFiles: [more.yaml]}]",
		"more.yaml":          "c: replaced\nb: ref+vault://a/b\n",
		"chart/values.yaml":  "example: op://a/d\n",
	}), []string{
		"web: kustomization.yaml: helmCharts: chart: a starts with op://" + advice,
		"web: more.yaml:2: b starts with ref+vault://" + advice,
	})
}
