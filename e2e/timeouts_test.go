package e2e

import (
	"io"
	"net/http"
	"testing"

	"github.com/kdeploy/kdeploy/stacks/report"
)

func TestAWriteOrADeletionThatTimesOutShowsTheServersLastError(t *testing.T) {
	t.Parallel()
	p := newProject(t, map[string]string{"a.yaml": configMaps("a", 1)})
	p.sources("{name: app, files: a.yaml}")
	p.expect(report.Summary{Create: 1}, "up")
	p.intercept(func(w http.ResponseWriter, r *http.Request) bool {
		if !isWrite(r, "/a-0") {
			return false
		}
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(http.StatusInternalServerError)
		_, _ = io.WriteString(w, `{"apiVersion": "v1", "kind": "Status", "status": "Failure", "code": 500, "message": "the disk is full"}`)
		return true
	})
	p.start("destroy", "--yes", "--timeout", "2s").exits(1).says("a-0 not deleted after 2s: .*the disk is full")
	p.kubectl("label", "configmap", "a-0", "app=other", "--overwrite")
	p.start("up", "--timeout", "10s").exits(1).says("a-0 not applied after 10s: .*the disk is full")
}
