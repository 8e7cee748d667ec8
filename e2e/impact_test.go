package e2e

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/kdeploy/kdeploy/stacks/report"
)

func TestTheRestartsOfAnUpgradeAreThoseThatThePreviewNamed(t *testing.T) {
	t.Parallel()
	p := newProject(t, nil)
	charts := map[string]string{"cert-manager": "cert-manager/chart", "ingress-nginx": "ingress-nginx", "redis": "redis"}
	for name, path := range charts {
		must(t, os.CopyFS(filepath.Join(p.dir, name), os.DirFS(corpus(t, path))))
	}
	// The charts' webhooks and CRDs would disturb the other tests of this cluster.
	deploy := func(certManager, ingress, redis string) {
		p.sources("timeout: 5m",
			"{name: cert-manager, chart: ./cert-manager, transforms: [{exclude: {match: {group: admissionregistration.k8s.io}}}], "+
				"values: {startupapicheck: {enabled: false}, global: {leaderElection: {namespace: '${ID}'}}, "+certManager+"}}",
			"{name: ingress-nginx, chart: ./ingress-nginx, values: {controller: {admissionWebhooks: {enabled: false}, service: {type: ClusterIP}, "+ingress+"}}}",
			"{name: redis, chart: ./redis, values: {replica: {replicaCount: 2, "+redis+"}}}")
	}
	upgrade := func() (reasons []string) {
		t.Helper()
		before, named := p.settledPods(), map[string]int{}
		for _, found := range p.start("preview", "--json").exits(0).report().Impact {
			if found.Type == report.Restart {
				named[found.Name], reasons = found.Pods, append(reasons, found.Name+": "+found.Reason)
			}
		}
		p.start("up").exits(0)
		after, restarted := p.settledPods(), map[string]int{}
		for uid, workload := range before {
			if after[uid] == "" {
				restarted[workload]++
			}
		}
		equal(t, "the pods that were replaced", fmt.Sprint(restarted), fmt.Sprint(named))
		return reasons
	}
	deploy("", "", "")
	p.start("up").exits(0)

	for name := range charts {
		file := filepath.Join(p.dir, name, "Chart.yaml")
		text, err := os.ReadFile(file)
		must(t, err)
		must(t, os.WriteFile(file, regexp.MustCompile(`(?m)^version: .*`).ReplaceAll(text, []byte("version: 99.0.0")), 0o600))
	}
	deploy("", "", "updateStrategy: {type: RollingUpdate, rollingUpdate: {partition: 1}}")
	reasons := upgrade()
	equal(t, fmt.Sprintf("a label restarts cert-manager in %q", reasons), slices.Contains(reasons, "cert-manager: only the version label helm.sh/chart changes"), true)

	deploy("replicaCount: 2, webhook: {image: {tag: v99}}", "config: {use-gzip: 'true'}, minReadySeconds: 1", "")
	equal(t, "the restarts", strings.Join(upgrade(), "; "), "cert-manager-webhook: a change of image; redis-replicas: a rollout that was held back goes on")
}

// settledPods returns the workload of each pod by its UID, once every rollout has ended.
func (p *project) settledPods() map[string]string {
	pods := map[string]string{}
	eventually(p.t, "the old pods are gone", func() bool {
		clear(pods)
		wanted := 0
		for replicas := range strings.FieldsSeq(p.kubectl("get", "deployments,statefulsets", "-o", "jsonpath={.items[*].spec.replicas}")) {
			var count int
			_, err := fmt.Sscan(replicas, &count)
			must(p.t, err)
			wanted += count
		}
		const columns = `jsonpath={range .items[*]}{.metadata.uid} {.metadata.ownerReferences[0].name} {.metadata.labels.pod-template-hash}{"\n"}{end}`
		for line := range strings.Lines(p.kubectl("get", "pods", "-o", columns)) {
			fields := append(strings.Fields(line), "")
			pods[fields[0]] = strings.TrimSuffix(fields[1], "-"+fields[2])
		}
		return len(pods) == wanted
	})
	return pods
}

func TestTheImpactCostsAnUnchangedRunNothingAndFailsNoRun(t *testing.T) {
	t.Parallel()
	web := func(image string) map[string]string {
		return map[string]string{"web.yaml": `{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {selector: {matchLabels: {app: web}},
  template: {metadata: {labels: {app: web}}, spec: {containers: [{name: web, image: ` + image + `}]}}}}`}
	}
	p := newProject(t, web("first"))
	p.sources("{name: web, files: web.yaml}")
	p.expect(report.Summary{Create: 1}, "up")
	var requests atomic.Int32
	p.intercept(func(w http.ResponseWriter, r *http.Request) bool {
		isCheck := strings.HasSuffix(r.URL.Path, "/resourcequotas") || strings.HasSuffix(r.URL.Path, "/limitranges") ||
			strings.HasSuffix(r.URL.Path, "/pods") && r.Method == http.MethodPost
		if isCheck {
			requests.Add(1)
			http.Error(w, "not here", http.StatusMethodNotAllowed)
		}
		return isCheck
	})
	p.expect(report.Summary{Same: 1}, "preview")
	p.expect(report.Summary{Same: 1}, "up")
	equal(t, "the requests of unchanged runs", requests.Load(), 0)

	p.write(web("second"))
	result := p.expect(report.Summary{Update: 1}, "up")
	equal(t, "the requests", requests.Load(), 2)
	equal(t, "the restarts", len(result.Impact), 1)
	equal(t, "the warnings", strings.Count(strings.Join(result.Warnings, "\n"), "could not check"), 2)
}
