package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestABumpOfFourChartsMakesAShortComment(t *testing.T) {
	t.Parallel()
	p := newProject(t, nil)
	p.useOwnCluster()
	for folder, from := range map[string]string{"certs": "cert-manager/chart", "ingress": "ingress-nginx", "cache": "redis", "queue": "redis"} {
		must(t, os.CopyFS(filepath.Join(p.dir, folder), os.DirFS(corpus(t, from))))
	}
	// No container runs, so nothing answers the charts' webhooks.
	const lenient = `transforms: [{patch: {match: {group: admissionregistration.k8s.io}, json: [{op: add, path: /webhooks/0/failurePolicy, value: Ignore}]}}]`
	p.sources("timeout: 5m", "{name: certs, namespace: certs, chart: ./certs, values: {crds: {enabled: true}}, "+lenient+"}",
		"{name: ingress, namespace: ingress, chart: ./ingress, "+lenient+"}",
		"{name: cache, namespace: cache, chart: ./cache}", "{name: queue, namespace: queue, chart: ./queue, values: {architecture: standalone}}")
	p.start("up").exits(0)

	replace := func(file string, pairs ...string) {
		text, err := os.ReadFile(filepath.Join(p.dir, file))
		must(t, err)
		p.write(map[string]string{file: strings.NewReplacer(pairs...).Replace(string(text))})
	}
	replace("certs/Chart.yaml", "v0.0.0", "v0.1.0")
	replace("ingress/Chart.yaml", "4.15.1", "4.16.0", "1.15.1", "1.16.0")
	replace("ingress/values.yaml", `"v1.15.1"`, `"v1.16.0"`)
	replace("cache/Chart.yaml", "20.5.0", "21.0.0", "7.4.1", "8.0.0")
	replace("cache/values.yaml", "tag: 7.4.1", "tag: 8.0.0")
	replace("queue/Chart.yaml", "20.5.0", "20.5.1")
	p.write(map[string]string{"cache/templates/admin.yaml": `{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: admin},
		roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: admin}, subjects: [{kind: ServiceAccount, name: default, namespace: cache}]}`})

	for _, format := range [][]string{{"--markdown"}, nil} {
		run := p.start(append([]string{"preview"}, format...)...).exits(0).
			says(`20\.5\.0 => 21\.0\.0.{1,5}major`).says(`bitnami/redis 7\.4\.1\S* => 8\.0\.0`).says(`cert-manager-controller v0\.0\.0 => v0\.1\.0`).
			says("gives ClusterRole/admin to ServiceAccount/cache/default")
		lines := strings.Count(run.stdout.String(), "\n")
		t.Logf("%d lines:\n%s", lines, run.output())
		if lines >= 150 {
			t.Errorf("the preview has %d lines", lines)
		}
	}
}
