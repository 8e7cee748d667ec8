package e2e

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kdeploy/kdeploy/internal/testing/localcluster"
	"github.com/kdeploy/kdeploy/internal/testing/testserver"
	"github.com/kdeploy/kdeploy/stacks/report"
)

func TestArgoCDCertManagersCRDsAndRedis(t *testing.T) {
	t.Parallel()
	server := testserver.NewFiles(t, corpus(t, "cert-manager"), testserver.Login{})
	p := newProject(t, nil)
	p.useOwnCluster()
	crds := fmt.Sprintf("{name: crds, files: %q}", server.URL+"/crds.yaml")
	redis := fmt.Sprintf("{name: redis, namespace: redis, chart: %q}", corpus(t, "redis"))
	p.sources("timeout: 5m", fmt.Sprintf("{name: argocd, namespace: argocd, kustomize: %q}", corpus(t, "argo-cd/manifests/ha/cluster-install")), crds, redis)

	everything := func() string { return p.kubectl("get", "namespaces,crds,secrets,clusterroles", "-A", "-o", "name") }
	before := everything()
	p.expect(report.Summary{Create: 90}, "preview")
	equal(t, "the cluster after a preview", everything(), before)
	equal(t, "downloads in one run", server.Requests("/crds.yaml"), 1)

	for _, source := range p.expect(report.Summary{Create: 90}, "up").Sources {
		equal(t, source.Name, source.Status, report.Ready)
	}
	equal(t, "ready replicas", p.kubectl("get", "-n", "redis", "statefulset/redis-replicas", "-o", "jsonpath={.status.readyReplicas}"), "3")
	p.switchMachine()
	p.expect(report.Summary{Same: 90}, "preview", "--detailed-exitcode")

	p.sources("timeout: 5m", fmt.Sprintf("{name: argocd, namespace: argocd, files: %q}", corpus(t, "argo-cd/manifests/ha/install.yaml")), crds, redis)
	p.expect(report.Summary{Same: 90}, "up")
	p.expect(report.Summary{Delete: 90}, "destroy", "--yes")
	equal(t, "what is left", p.kubectl("get", "all,crds,clusterroles,secrets", "-A", "-l", "kdeploy.io/deployment", "-o", "name"), "")
}

func TestRedisFromAPrivateRegistryOnAutopilot(t *testing.T) {
	t.Parallel()
	chart := testserver.NewRegistry(t, testserver.Login{Username: "ci", Password: "registry-password"}).PushChart(t, corpus(t, "redis"))
	p := newProject(t, nil)
	p.env = append(p.env, "REGISTRY_PASSWORD=registry-password")
	p.kubectl("create", "namespace", p.id)
	p.kubectl("label", "namespace", p.id, localcluster.AutopilotLabel+"=true", localcluster.BurstingLabel+"=false")
	deploy := func(values string) {
		p.sources("transforms: [autopilot]", fmt.Sprintf(
			`{name: redis, chart: %q, version: 20.5.0, values: %s, auth: {plainHTTP: true, username: ci, password: "${{ secret.REGISTRY_PASSWORD }}"}}`, chart, values))
	}
	master := func(path string) string {
		return p.kubectl("get", "statefulset/redis-master", "-o", "jsonpath={"+path+"}")
	}

	deploy("{replica: {replicaCount: 1}}")
	p.expect(report.Summary{Create: 14}, "up")
	if !strings.Contains(master(".metadata.annotations"), "autopilot.gke.io/resource-adjustment") {
		t.Fatal("the stand-in did not adjust the StatefulSet")
	}
	p.expect(report.Summary{Same: 14}, "preview", "--detailed-exitcode")

	password := p.kubectl("get", "secret/redis", "-o", "jsonpath={.data}")
	deploy("{replica: {replicaCount: 1}, master: {resources: {requests: {cpu: 1, memory: 2Gi}}}}")
	p.start("up").exits(0)
	equal(t, "the CPU request", master(".spec.template.spec.containers[0].resources.requests.cpu"), "1")
	equal(t, "the password", p.kubectl("get", "secret/redis", "-o", "jsonpath={.data}"), password)
	p.expect(report.Summary{Same: 14}, "preview", "--detailed-exitcode")
}

func TestAMapOfObjectsIsStoredExactly(t *testing.T) {
	t.Parallel()
	const cluster = "{apiVersion: ocs.openshift.io/v1, kind: StorageCluster, metadata: {name: ocs}, spec: {resources: {mds: {limits: %s, claims: [{name: gpu}]}}}}"
	p := newProject(t, map[string]string{"storage.yaml": fmt.Sprintf(cluster, `"3"`)})
	p.sources(fmt.Sprintf("{name: ocs, files: [%q, storage.yaml]}", corpus(t, "ocs-operator/storagecluster.crd.yaml")))
	p.start("up").exits(1).says(`spec\.resources\.mds\.limits: must be`)
	p.write(map[string]string{"storage.yaml": fmt.Sprintf(cluster, "{cpu: 3, memory: 8Gi}")})
	p.expect(report.Summary{Create: 2}, "up")
	equal(t, "what is stored", p.kubectl("get", "storagecluster/ocs", "-o", "jsonpath={.spec.resources}"),
		`{"mds":{"claims":[{"name":"gpu"}],"limits":{"cpu":3,"memory":"8Gi"}}}`)
}

// A last overlay points the sources of examples/platform at the corpus.
func TestThePlatformExampleWithLocalSources(t *testing.T) {
	t.Parallel()
	example, err := filepath.Abs("../examples/platform")
	must(t, err)
	// No container runs, so nothing answers the charts' webhooks.
	const lenient = `[{patch: {match: {group: admissionregistration.k8s.io}, json: [{op: add, path: /webhooks/0/failurePolicy, value: Ignore}]}}]`
	p := newProject(t, map[string]string{"local.yaml": fmt.Sprintf(`
sources:
  - {name: cert-manager, chart: %q, repo: null, version: null, transforms: %s}
  - {name: ingress-nginx, chart: %q, repo: null, version: null, transforms: %[2]s}
  - {name: issuers, wait: true}
  - {name: argocd, kustomize: %[4]q}
`, corpus(t, "cert-manager/chart"), lenient, corpus(t, "ingress-nginx"), corpus(t, "argo-cd/manifests/ha/cluster-install"))})
	p.useOwnCluster()
	base, production := filepath.Join(example, "cluster.yaml"), filepath.Join(example, "production.yaml")
	p.env = append(p.env, "KDEPLOY_CONFIG="+base+":local.yaml")
	hooks := func(r *report.Report) string {
		events := map[string]int{}
		for _, hook := range r.Hooks {
			events[hook.Source+" "+hook.Event]++
		}
		return fmt.Sprint(events)
	}

	const objects = 46 + 11 + 2 + 70 + 1
	planned := p.expect(report.Summary{Create: objects}, "preview")
	installed := p.expect(report.Summary{Create: objects}, "up")
	equal(t, "the hooks that ran", hooks(installed), hooks(planned))
	equal(t, "the hooks that ran", hooks(installed), "map[cert-manager post-install:4 ingress-nginx post-install:6 ingress-nginx pre-install:6]")
	equal(t, "the hooks of a second run", hooks(p.expect(report.Summary{Same: objects}, "up")), "map[]")

	p.env = append(p.env, "KDEPLOY_CONFIG="+base+":"+production+":local.yaml")
	p.start("up").exits(0).says(`ingress-nginx: running hooks .*pre-upgrade`)
	equal(t, "the controller's replicas", p.kubectl("get", "-n", "ingress-nginx", "deployment/ingress-nginx-controller", "-o", "jsonpath={.status.readyReplicas}"), "3")
	p.expect(report.Summary{Same: objects + 1}, "preview", "--detailed-exitcode")
	const keptCRDs = 6 // cert-manager marks them to be kept
	p.expect(report.Summary{Delete: objects + 1 - keptCRDs, Keep: keptCRDs}, "destroy", "--yes", "--delete-data")
	equal(t, "what is left", p.kubectl("get", "namespaces,clusterroles", "-l", "kdeploy.io/deployment", "-o", "name"), "")
}
