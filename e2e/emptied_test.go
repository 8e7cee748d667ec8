package e2e

import (
	"net/http"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/types"

	"github.com/kdeploy/kdeploy/stacks/report"
)

func TestAKillBetweenEmptyingAMapAndTheApplyLosesNothing(t *testing.T) {
	t.Parallel()
	p := widgetProject(t, "{name: db, files: [crd.yaml, widget.yaml], wait: false}")
	p.expect(report.Summary{Create: 2}, "up")
	live := func() string {
		return p.kubectl("get", "widgets."+p.id+".example.com", "db", "-o", "jsonpath={.spec}{.metadata.labels.tier}")
	}

	p.write(map[string]string{"widget.yaml": "{apiVersion: '${ID}.example.com/v1', kind: Widget, metadata: {name: db, labels: {tier: gold}}, spec: {}}"})
	run, _ := p.startPausedWhen(func(r *http.Request) bool {
		return strings.HasSuffix(r.URL.Path, "/widgets/db") && r.Header.Get("Content-Type") == string(types.ApplyPatchType) && !r.URL.Query().Has("dryRun")
	}, "up")
	p.kill(run)
	equal(t, "the Widget after the kill", live(), "{}")

	p.expect(report.Summary{Update: 1, Same: 1}, "up")
	equal(t, "the Widget after the next run", live(), "{}gold")
}
