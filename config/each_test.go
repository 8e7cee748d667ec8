package config_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kdeploy/kdeploy/config"
)

const tenants = header + `
vars:
  size: 1
  tenants: {shop: {size: 3, tag: 1.10, key: "${{ secret.SHOP }}"}, blog: null, old: {off: true}}
sources:
  - {name: monitoring, files: m.yaml, enabled: false}
  - name: t-${{ each.key }}
    each: ${{ vars.tenants }}
    enabled: ${{ !each.value.?off.orValue(false) }}
    needs: [monitoring, t-old]
    chart: oci://example.com/tenant
    version: ${{ each.value.?tag.orValue('2.0') }}
    vars: {size: "${{ each.value.?size.orValue(vars.size) * 2 }}"}
    values: {size: "${{ vars.size }}", key: "${{ each.value.?key.orValue(omit) }}"}
`

func describeSources(cfg *config.Config) (lines []string) {
	for _, s := range cfg.Sources {
		lines = append(lines, fmt.Sprint(s.Name, " ", s.Version, s.Needs, s.Values))
	}
	return lines
}

func TestEachMakesASourceOfEveryItem(t *testing.T) {
	wantEqual(t, describeSources(mustLoad(t, withEnv(nil), tenants)), []string{"t-shop 1.10[] map[key:${{ secret.SHOP }} size:6]", "t-blog 2.0[] map[size:2]"})
	wantEqual(t, describeSources(mustLoad(t, withEnv(nil), tenants, "vars: {tenants: {shop: null}}")), []string{"t-blog 2.0[] map[size:2]"})

	list := header + `sources: [{name: "t-${{ each.key }}", each: %s, files: "${{ each.value }}.yaml"}]`
	cfg := mustLoad(t, withEnv(nil), fmt.Sprintf(list, "[b, 1]"))
	wantEqual(t, cfg.Sources[0].Name+" "+filepath.Base(cfg.Sources[1].Files[0]), "t-b 1.yaml")
	for _, empty := range []string{"[]", "{}", `"${{ [] }}"`} {
		if cfg := mustLoad(t, withEnv(nil), fmt.Sprintf(list, empty)); len(cfg.Sources) > 0 || cfg.Validate() != nil {
			t.Errorf("%s gives %v, %v", empty, cfg.Sources, cfg.Validate())
		}
	}
	for each, want := range map[string]string{
		`"${{ vars.gone }}"`: "vars.gone is not set", `"${{ yaml('gone') }}"`: "cannot read", `"${{ [null][0] }}"`: "found nothing", "text": "expected a map or a list of names",
		"[{a: b}]": "write each as a map", "[a, a]": "duplicate name", `"${{ secret.A.split(',') }}"`: "cannot decide this", `["${{ secret.A }}"]`: "cannot decide this",
	} {
		if _, err := load(t, withEnv(map[string]string{"A": "a"}), fmt.Sprintf(list, each)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("each: %s\n got %v\nwant %s", each, err, want)
		}
	}
}

func TestAnEachThatFailsStopsADestroyOnlyWhereItMakesStacks(t *testing.T) {
	for kind, fails := range map[string]bool{"files": false, "pulumi": true} {
		inFolder(t, map[string]string{"cluster.yaml": header + `sources: [{name: "${{ each.key }}", each: "${{ yaml('gone') }}", ` + kind + `: a}]`})
		if _, err := config.LoadIdentity(t.Context(), nil, withEnv(nil)); (err != nil) != fails {
			t.Errorf("%s: got %v", kind, err)
		}
	}
}

func TestAMistakeUnderEachIsReportedOnce(t *testing.T) {
	_, err := load(t, withEnv(nil), header+`sources: [{name: "t-${{ each.key }}", each: [a, b, c], files: a.yaml, timout: 1m}]`)
	wantProblems(t, err, `a.yaml:3:71: source "t-a": unknown field "timout"`)
}

func TestASourceIsNotDisabledForWantOfItsItem(t *testing.T) {
	cfg := mustLoad(t, withEnv(nil), header+`
sources:
  - {name: "${{ each.key }}", each: {a: {run: true}, b: {}}, vars: "${{ each.value }}", enabled: "${{ vars.?run.orValue(false) }}", files: a.yaml}
  - {name: c, each: "${{ yaml('gone') }}", enabled: false}
`)
	wantEqual(t, describeSources(cfg), []string{"a [] map[]"})
}

func BenchmarkLoad500ExpandedSources(b *testing.B) {
	text := header + "vars:\n  defaults: {replicas: 1, quota: {pods: 10}}\n  tenants:\n"
	for i := range 500 {
		text += fmt.Sprintf("    t%d: {size: %[1]d, values: {quota: {memory: 1Gi}}}\n", i)
	}
	path := filepath.Join(b.TempDir(), "cluster.yaml")
	if err := os.WriteFile(path, []byte(text+`sources:
  - {name: base, files: base.yaml}
  - name: tenant-${{ each.key }}
    each: ${{ vars.tenants }}
    enabled: ${{ environment != 'dev' && each.value.size >= 0 }}
    namespace: ${{ each.key }}
    chart: ./tenant
    needs: [base]
    labels: {tier: app}
    vars: {host: "${{ each.key }}.example.com"}
    valuesFiles: [{path: "tenants/${{ each.key }}.yaml", optional: true}, {path: ha.yaml, if: "${{ size(vars.tenants) > 1 }}"}]
    values:
      settings: "${{ merge(vars.defaults, each.value.?values.orValue({}), {'host': vars.host}) }}"
      alerts: "${{ environment == 'prod' ? 'on-call' : omit }}"
      password: ${{ base64.encode(bytes(secret['DB_' + each.key])) }}
`), 0o600); err != nil {
		b.Fatal(err)
	}
	for b.Loop() {
		if cfg, err := config.Load(b.Context(), []string{path}, config.LoadOptions{}); err != nil || len(cfg.Sources) != 501 {
			b.Fatal(err)
		}
	}
}
