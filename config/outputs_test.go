package config_test

import (
	"strings"
	"testing"

	"github.com/kdeploy/kdeploy/config"
	"github.com/kdeploy/kdeploy/internal/output"
	"github.com/kdeploy/kdeploy/internal/redact"
	"github.com/kdeploy/kdeploy/internal/secretstore"
	"github.com/kdeploy/kdeploy/internal/text/expand"
)

const withOutputs = `apiVersion: kdeploy/v1
name: shop
sources:
  - {name: infra, pulumi: infra}
  - {name: db, files: db.yaml, outputs: {host: {kind: Service, name: db, path: spec.clusterIP}}}
`

func TestMistakesWithOutputsHaveTheirPlace(t *testing.T) {
	app := func(value string) string { return "  - name: app\n    chart: ./app\n    values:\n      a: " + value }
	for more, want := range map[string]string{
		app("${{ outputs.db.hots }}"):     `:9:10: source "app": values.a: source "db" has no output "hots"; did you mean "host"?`,
		app("${{ outputs.infar.a }}"):     `:9:10: source "app": values.a: outputs.infar is unknown; did you mean outputs.infra?`,
		app("${{ output.db.host }}"):      `:9:10: source "app": values.a: output.db is unknown; did you mean outputs.db?`,
		app("${{ outputs.app.a }}"):       `:9:10: source "app": values.a: dependency cycle: app -> app`,
		app("${{ outputs.db.host | a }}"): `:9:10: source "app": values.a: the expression is not valid CEL`,

		"  - {name: old, pulumi: a, enabled: false}\n" + app("${{ outputs.old.a }}"):                      `source "old" is disabled, so it has no outputs`,
		"  - {name: a, pulumi: a, needs: b}\n  - {name: b, pulumi: b, config: {a: '${{ outputs.a.a }}'}}": `:7:38: source "b": config.a: dependency cycle: a -> b -> a`,
		"  - {name: a, pulumi: a, needs: db}\ncluster: {kubeconfig: '${{ outputs.a.a }}'}":                "dependency cycle: db -> a -> db",
		"cluster: {kubeconfig: '${{ outputs.db.host }}'}":                                                 `:6:23: cluster.kubeconfig: source "db" needs the cluster itself`,
		"  - {name: a, pulumi: a, stack: '${{ outputs.infra.a }}'}":                                       `:6:33: source "a": stack: an output cannot be used here`,
		"  - {name: a, pulumi: a, backend: 'kubernetes://a'}":                                             "backend: not a backend that plain Pulumi has",
		"  - {name: a, stackRef: network/prod}":                                                           "is not ORGANIZATION/PROJECT/STACK",
		"  - {name: a, stackRef: a/b/c, config: {a: b}}":                                                  "config: only a Pulumi project takes this",
		"  - {name: a, files: a, outputs: {a: {kind: Secret, name: a, path: 'data[*]'}}}":                 "outputs.a.path: an output is one field",
	} {
		if _, err := load(t, config.LoadOptions{}, withOutputs+more); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s\n got %v\nwant %s", more, err, want)
		}
	}
}

func TestOutputsKeepTheirTypeAndOtherTextStaysText(t *testing.T) {
	cfg := mustLoad(t, withEnv(map[string]string{"TEXT": "${{ outputs.db.host }}"}), withOutputs+`
  - name: app
    namespace: ${{ outputs.infra.namespace }}
    chart: ${{ outputs.infra.registry }}/app
    values:
      whole: ${{ outputs.infra.ports }}
      inText: ports ${{ outputs.infra.ports }}
      byVar: ${{ vars.db.url }}
      exact: ${{ vars.db.port }}
      escaped: $${{ outputs.db.host }}
      fromEnv: ${{ env.TEXT }}
      foreign: ${{ outputs.build.digest }}
vars:
  db: {url: "db://${{ outputs.db.host }}", port: 1, version: 1.10}
  db.port: 2
`)
	infra := output.Values{"namespace": "shop", "registry": "oci://registry", "ports": []any{int64(80)}}
	table := &output.Table{}
	table.Set("infra", infra)
	table.Set("db", output.Values{"host": "${{ outputs.infra.ports }}"})
	resolved, err := cfg.Resolve("app", table.Reader(&redact.Mask{}), secretstore.Without())
	if err != nil {
		t.Fatal(err)
	}
	app := resolved.Source
	wantEqual(t, app.Namespace+" "+app.Chart, "shop oci://registry/app")
	wantEqual(t, app.Values, map[string]any{
		"whole": []any{int64(80)}, "inText": "ports [80]", "byVar": "db://${{ outputs.infra.ports }}", "exact": int64(2),
		"escaped": "${{ outputs.db.host }}", "fromEnv": "${{ outputs.db.host }}", "foreign": "${{ outputs.build.digest }}",
	})
	text, _ := cfg.Parser().Replace("${{ outputs.infra.namespace }} ${{ vars.db.url }} ${{ vars.db.version }}", func(e *expand.Expression) (string, error) {
		value, err := resolved.Evaluate(e, "")
		return value.Text, err
	})
	wantEqual(t, text, "shop db://${{ outputs.infra.ports }} 1.10")

	infra["namespace"] = "No Label"
	if _, err := cfg.Resolve("app", table.Reader(&redact.Mask{}), secretstore.Without()); err == nil || !strings.Contains(err.Error(), `:8:16: source "app": namespace: "No Label" is not a DNS label`) {
		t.Errorf("got %v", err)
	}
}
