package e2e

import (
	"encoding/json"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/kdeploy/kdeploy/stacks/report"
)

func TestTheQueueDoesNotCountAgainstATimeout(t *testing.T) {
	t.Parallel()
	p := newProject(t, nil)
	lines := []string{"timeout: 12s"}
	for _, name := range []string{"a", "b", "c", "d"} {
		p.write(map[string]string{name + ".yaml": configMaps(name+"-slow", 1)})
		lines = append(lines, "{name: "+name+", files: "+name+".yaml}")
	}
	p.sources(lines...)
	p.intercept(func(_ http.ResponseWriter, r *http.Request) bool {
		if isWrite(r, "-slow-0") {
			time.Sleep(4 * time.Second)
		}
		return false
	})
	p.expect(report.Summary{Create: 4}, "up", "--parallel", "1")
}

func TestAnInterruptSaysHowFarEachSourceGot(t *testing.T) {
	t.Parallel()
	p := newProject(t, map[string]string{
		"pod.yaml": "{apiVersion: v1, kind: Pod, metadata: {name: slow, labels: {kdeploy.test/fate: hang}}, spec: {containers: [{name: c, image: c}]}}",
		"b.yaml":   configMaps("b", 1),
	})
	p.sources("{name: a, files: pod.yaml}", "{name: b, files: b.yaml, needs: [a]}")
	run := p.start("up", "--json")
	eventually(t, "up waits", func() bool { return strings.Contains(run.output(), "a: waiting") })
	must(t, run.Process.Signal(os.Interrupt))
	run.exits(130).says(`a: done.*: applied, but the run was stopped`).says("b: skipped")
	var result report.Report
	must(t, json.Unmarshal([]byte(run.stdout.String()), &result))
	equal(t, "the statuses", [2]report.Status{result.Sources[0].Status, result.Sources[1].Status}, [2]report.Status{report.Applied, report.Skipped})
}
