package e2e

import (
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/kdeploy/kdeploy/stacks/report"
)

func TestRedisWithSentinelNodePortsIsCompleteAfterTwoRuns(t *testing.T) {
	t.Parallel()
	p := newProject(t, nil)
	p.sources(fmt.Sprintf("{name: redis, chart: %q, values: {replica: {replicaCount: 1}, sentinel: {enabled: true, service: {type: NodePort}}}}", corpus(t, "redis")))
	p.start("up").exits(0).says(`prints .*StatefulSet/redis-node only once it is installed`)
	password := p.kubectl("get", "secret/redis", "-o", "jsonpath={.data}")
	p.start("up").exits(0)
	equal(t, "ready replicas", p.kubectl("get", "statefulset/redis-node", "-o", "jsonpath={.status.readyReplicas}"), "1")
	equal(t, "the node port", p.kubectl("get", "service/redis", "-o", "jsonpath={.spec.ports[0].nodePort}"),
		p.kubectl("get", "configmap/redis-ports-configmap", "-o", "jsonpath={.data.redis-redis}"))
	equal(t, "the password", p.kubectl("get", "secret/redis", "-o", "jsonpath={.data}"), password)
	p.expect(report.Summary{Same: 12}, "preview", "--detailed-exitcode")
}

func TestARunawayTemplateIsStopped(t *testing.T) {
	t.Parallel()
	const chart = "{apiVersion: v2, name: app, version: 1.0.0}"
	p := newProject(t, map[string]string{
		"big/Chart.yaml": chart, "big/templates/a.yaml": "{{ range until 1000000000 }}{{ end }}",
		"slow/Chart.yaml": chart, "slow/templates/a.yaml": `{{ $_ := lookup "v1" "ConfigMap" "default" "loop-begins" }}` +
			"{{ $n := until 10000 }}{{ range $n }}{{ range $n }}{{ range $n }}{{ end }}{{ end }}{{ end }}",
	})
	p.sources("{name: hungry, chart: ./big}", "{name: endless, chart: ./slow, timeout: 1s}")
	p.start("validate").exits(1).says(`hungry: .*limit of 1 GiB`).says(`endless: .*not rendered after 1s`)

	begun := make(chan struct{})
	p.intercept(func(_ http.ResponseWriter, r *http.Request) bool {
		if strings.HasSuffix(r.URL.Path, "/loop-begins") {
			close(begun)
		}
		return false
	})
	p.sources("{name: endless, chart: ./slow}")
	run := p.start("preview")
	eventually(t, "the loop begins", func() bool {
		select {
		case <-begun:
			return true
		default:
			return false
		}
	})
	must(t, run.Process.Signal(os.Interrupt))
	if run.exits(130); strings.Contains(run.output(), "not rendered after") {
		t.Errorf("the run went on until its timeout:\n%s", run.output())
	}
}
