package e2e

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"sync/atomic"
	"testing"

	"github.com/kdeploy/kdeploy/stacks/report"
)

const failingJob = `{apiVersion: batch/v1, kind: Job, metadata: {name: failing}, spec: {backoffLimit: 0, template: {
  metadata: {labels: {kdeploy.test/fate: fail}}, spec: {restartPolicy: Never, containers: [{name: main, image: main}]}}}}`

// setLevel writes settings.yaml, which declares the ConfigMap settings.
func (p *project) setLevel(level string) {
	p.write(map[string]string{"settings.yaml": "{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {level: " + level + "}}"})
}

// level returns what the ConfigMap settings holds in the cluster.
func (p *project) level() string {
	return p.kubectl("get", "configmap/settings", "-o", "jsonpath={.data.level}")
}

// bodyHas leaves the body in place for the next handler.
func bodyHas(r *http.Request, text string) bool {
	body, _ := io.ReadAll(r.Body) // a request that broke off matches nothing
	r.Body = io.NopCloser(bytes.NewReader(body))
	return bytes.Contains(body, []byte(text))
}

// countWrites sends later runs through a proxy that counts the creations and updates whose body has the text.
func (p *project) countWrites(text string) *atomic.Int32 {
	var writes atomic.Int32
	p.intercept(func(_ http.ResponseWriter, r *http.Request) bool {
		if isWrite(r, "") && bodyHas(r, text) {
			writes.Add(1)
		}
		return false
	})
	return &writes
}

// upWithLastHistoryWriteRefused deploys the level "one", and then "two" in a run that cannot write the
// state's keys with that prefix once it has written the ConfigMap.
func upWithLastHistoryWriteRefused(t *testing.T, prefix string) *project {
	p := newProject(t, map[string]string{"failing.yaml": failingJob})
	p.sources("{name: app, files: settings.yaml}")
	p.setLevel("one")
	p.expect(report.Summary{Create: 1}, "up")

	var applied, refused atomic.Bool
	p.intercept(func(w http.ResponseWriter, r *http.Request) bool {
		if isWrite(r, "/configmaps/settings") {
			applied.Store(true)
		}
		if !applied.Load() || !isWrite(r, "") || !bodyHas(r, p.id+"/"+prefix) {
			return false
		}
		refused.Store(true)
		w.WriteHeader(http.StatusForbidden)
		return true
	})
	p.setLevel("two")
	_ = p.start("up").Wait() // the run may fail, or only warn
	p.kubeconfig = cluster.Kubeconfig()
	equal(t, "a write was refused", refused.Load(), true)
	equal(t, "the level", p.level(), "two")
	return p
}

// readEveryRevision returns the latest.
func (p *project) readEveryRevision() report.Revision {
	revisions := p.start("history", "--json").exits(0).report().Revisions
	for _, revision := range revisions {
		p.start("history", strconv.Itoa(revision.Number)).exits(0)
		p.start("preview", "--revision", strconv.Itoa(revision.Number)).exits(0)
	}
	return revisions[len(revisions)-1]
}

func TestARefusedLastWriteOfTheHistory(t *testing.T) {
	t.Parallel()
	for name, prefix := range map[string]string{"any record": "history/", "the index": "history/index"} {
		t.Run(fmt.Sprintf("of %s, and then an undo", name), func(t *testing.T) {
			t.Parallel()
			p := upWithLastHistoryWriteRefused(t, prefix)
			p.setLevel("three")
			p.sources("{name: app, files: [settings.yaml, failing.yaml]}")
			p.start("up", "--rollback-on-failure").exits(1)
			equal(t, "the level after the undo", p.level(), "two")
			p.readEveryRevision()
		})
		t.Run(fmt.Sprintf("of %s, and then a good run", name), func(t *testing.T) {
			t.Parallel()
			p := upWithLastHistoryWriteRefused(t, prefix)
			p.expect(report.Summary{Same: 1}, "up")
			equal(t, "the latest revision", p.readEveryRevision().Status, report.Done)
			p.setLevel("three")
			p.expect(report.Summary{Update: 1}, "up")
			p.expect(report.Summary{Update: 1}, "rollback")
			equal(t, "the level after the rollback", p.level(), "two")
		})
	}
}

func TestAnUndoDoesNotRunAnExpiredJobOfASourceThatWasNotReached(t *testing.T) {
	t.Parallel()
	migration := func(version string) map[string]string {
		return map[string]string{"job.yaml": "{apiVersion: batch/v1, kind: Job, metadata: {name: migrate}, spec: {ttlSecondsAfterFinished: 0, " +
			"template: {spec: {restartPolicy: Never, containers: [{name: main, image: 'migration:" + version + "'}]}}}}"}
	}
	const jobs = "{name: jobs, files: job.yaml, needs: [db]}"
	p := newProject(t, map[string]string{"a.yaml": configMaps("a", 1), "failing.yaml": failingJob})
	runs := p.countWrites("migration:")
	p.write(migration("1"))
	p.sources("{name: db, files: a.yaml}", jobs)
	p.expect(report.Summary{Create: 2}, "up")
	eventually(t, "the Job has expired", func() bool { return p.kubectl("get", "jobs", "-o", "name") == "" })
	first := runs.Load()

	p.write(migration("2"))
	p.sources("{name: db, files: [a.yaml, failing.yaml]}", jobs)
	p.start("up", "--rollback-on-failure").exits(1)
	equal(t, "writes of the Job by the undo", runs.Load()-first, 0)

	p.write(migration("1"))
	p.sources("{name: db, files: a.yaml}", jobs)
	p.start("up").exits(0)
	equal(t, "writes of the Job by the earlier config", runs.Load()-first, 0)
}
