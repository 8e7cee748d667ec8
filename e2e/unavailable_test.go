package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/kdeploy/kdeploy/internal/testing/testserver"
	"github.com/kdeploy/kdeploy/stacks/report"
)

func TestOnlyWorksAndKeepsItsGuardsWhileAnotherSourceIsDown(t *testing.T) {
	t.Parallel()
	p := newProject(t, nil)
	base := configMaps("base", 1) + strings.ReplaceAll(`---
{apiVersion: v1, kind: Namespace, metadata: {name: ${ID}, labels: {team: base}}}
---
{apiVersion: v1, kind: Secret, metadata: {name: db}, stringData: {password: correct-horse}}
---
{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: web},
 spec: {minReplicas: 2, maxReplicas: 2, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}}}
`, "${ID}", p.id)
	const web = `---
{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {replicas: %d, selector: {matchLabels: {app: web}},
 template: {metadata: {labels: {app: web}}, spec: {containers: [{name: web, image: web}]}}}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: web}, data: {password: %s}}
`
	files := testserver.NewFiles(t, testserver.WriteFiles(t, t.TempDir(), map[string]string{"base.yaml": base}), testserver.Login{})
	p.sources("wait: false", fmt.Sprintf("{name: base, files: %q}", files.URL+"/base.yaml"), "{name: web, files: web.yaml, transforms: [hpa]}")
	p.write(map[string]string{"web.yaml": fmt.Sprintf(web, 2, "none") + configMaps("moved", 1)})
	p.expect(report.Summary{Create: 7}, "up")
	movedUID := p.kubectl("get", "configmap/moved-0", "-o", "jsonpath={.metadata.uid}")

	files.Close()
	p.write(map[string]string{"web.yaml": fmt.Sprintf(web, 5, "correct-horse")})
	p.start("up").exits(1).says("base: .*connection refused")
	result := p.expect(report.Summary{Update: 1, Same: 1, Keep: 1}, "up", "--only", "web")
	equal(t, "the warning", strings.Contains(strings.Join(result.Warnings, ""), "connection refused; the run goes on without this source, and prunes nothing"), true)
	equal(t, "the other source's password shows", strings.Contains(fmt.Sprint(result), "correct-horse"), false)
	equal(t, "the namespace's label", p.kubectl("get", "namespace", p.id, "-o", "jsonpath={.metadata.labels.team}"), "base")

	p.write(map[string]string{"web.yaml": fmt.Sprintf(web, 2, "correct-horse") + configMaps("base", 1)})
	p.start("up", "--only", "web").exits(1).says(`base-0 belongs to source "base", which may still declare it`)

	p.write(map[string]string{"web.yaml": fmt.Sprintf(web, 2, "correct-horse"), "base.yaml": base + configMaps("moved", 1)})
	p.sources("wait: false", "{name: base, files: base.yaml}", "{name: web, files: web.yaml, transforms: [hpa]}")
	p.expect(report.Summary{Same: 7}, "up")
	equal(t, "the moved ConfigMap", p.kubectl("get", "configmap/moved-0", "-o", "jsonpath={.metadata.uid}"), movedUID)
}
