package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/kdeploy/kdeploy/config"
	"github.com/kdeploy/kdeploy/internal/state/session"
	"github.com/kdeploy/kdeploy/internal/testing/testserver"
	"github.com/kdeploy/kdeploy/stacks/report"
)

// sampleObjects is the number of objects in the sample project's sources.
const sampleObjects = 10

// This test is not parallel, because it reads the state in this process, which takes the passphrase from the environment.
func TestTheStateOfEveryReleaseOpensWhole(t *testing.T) {
	projects, err := filepath.Glob(filepath.Join(releasesDir, "*", "project"))
	must(t, err)
	if len(projects) == 0 {
		t.Fatal("no release has a project")
	}
	for _, project := range projects {
		release := filepath.Dir(project)
		for _, backend := range []string{inCluster, inFolder} {
			t.Run(filepath.Base(release)+"/"+backend, func(t *testing.T) {
				if os.Getenv("RECORD_RELEASE") == filepath.Base(release) {
					recordSample(t, release, backend)
				}
				s := newSample(t, release, backend)
				uids := s.restoreObjects()

				stored := s.restoreState(uids)
				s.checkInventory(stored[inventoryKey])
				s.checkCheckpoints(stored)
				s.checkStoredReleaseIsRewrittenWhole()

				s.restoreState(uids)
				s.checkFirstUpChangesNothing()
				s.checkPinHolds()
				s.checkPrune()
				s.checkDestroy()
			})
		}
	}
}

func TestADeploymentWithoutHistoryGetsABaseline(t *testing.T) {
	t.Parallel()
	s := newSample(t, filepath.Join(releasesDir, "8697d72"), inCluster)
	s.restoreState(s.restoreObjects())
	contents := func() string {
		return s.kubectl("get", "secret/login", "configmap/settings", "configmap/pruned", "deployment/web", "--output=jsonpath={.items[*].data} {.items[*].spec}")
	}
	s.kubectl("annotate", "configmap/settings", "theirs=yes")
	before, token := contents(), s.env
	s.env = append(s.env[:len(s.env):len(s.env)], "TOKEN=another-token")
	s.write(map[string]string{"next.yaml": "transforms: [{exclude: {match: {name: pruned}}}, {images: {rewrite: {web: next}}}]"})
	s.expect(report.Summary{Update: 2, Delete: 1, Same: sampleObjects - 3}, "up", "--config=cluster.yaml", "--config=next.yaml")
	s.start("history").exits(0).says(`\n1 .* done +ci@runner .* baseline\n2 `)

	equal(t, "the old token is shown", strings.Contains(s.start("rollback").exits(0).says("1 created, 2 updated").output(), sampleToken), false)
	equal(t, "what the rollback restored", contents(), before)
	s.kubectl("annotate", "configmap/settings", "theirs-")
	s.env = token
	s.expect(report.Summary{Same: sampleObjects}, "preview", "--detailed-exitcode")
}

// open reads the state in this process.
func (s *sample) open() *session.Session {
	cfg := &config.Config{Name: sampleName, Dir: s.dir}
	if s.backend == inFolder {
		cfg.State.Backend = "file://./state"
		s.t.Setenv("PULUMI_CONFIG_PASSPHRASE", samplePassphrase)
	}
	opened, err := session.Open(s.t.Context(), cfg, session.Options{Kubeconfig: s.kubeconfig})
	must(s.t, err)
	s.t.Cleanup(func() { must(s.t, opened.Close(s.t.Context())) })
	return opened
}

func (s *sample) checkInventory(stored string) {
	encoded, err := s.open().Inventory.Encode()
	must(s.t, err)
	keepsEveryField(s.t, "the inventory", []byte(stored), encoded)
}

// A changed hook makes kdeploy store the release again, with the rendering that it has read.
// The delete hooks are rendered again by that run, so checkDestroy tests how those are read.
func (s *sample) checkStoredReleaseIsRewrittenWhole() {
	const name = "releases/shop/app"
	read := func() (sealed, content []byte) {
		store := s.open().Store
		sealed, _, err := store.Read(s.t.Context(), name)
		must(s.t, err)
		content, _, err = store.ReadSealed(s.t.Context(), name)
		must(s.t, err)
		return sealed, content
	}
	sealedBefore, before := read()
	s.write(map[string]string{"hook.yaml": "transforms: [{labels: {match: {name: installed}, set: {changed: 'yes'}}}]"})
	s.expect(report.Summary{Same: sampleObjects}, "up", "--config=cluster.yaml", "--config=hook.yaml")
	sealedAfter, after := read()
	equal(s.t, "the release was stored again", string(sealedAfter) != string(sealedBefore), true)
	keepsEveryField(s.t, "the stored release", before, after)
}

var ciphertext = regexp.MustCompile(`"ciphertext": *"[^"]*"`)

func (s *sample) checkCheckpoints(stored map[string]string) {
	var exported int
	for key, content := range stored {
		file, isCheckpoint := strings.CutPrefix(key, ".pulumi/stacks/shop/")
		if !isCheckpoint {
			continue
		}
		type deployment struct{ Resources json.RawMessage }
		var before struct{ Checkpoint struct{ Latest deployment } }
		var after struct{ Deployment deployment }
		must(s.t, json.Unmarshal([]byte(content), &before))
		must(s.t, json.Unmarshal([]byte(s.exportStack(strings.TrimSuffix(file, ".json"))), &after))
		// An export encrypts each secret anew, which fails if it cannot be decrypted.
		blank := func(resources []byte) []byte { return ciphertext.ReplaceAll(resources, []byte(`"ciphertext": ""`)) }
		keepsEveryField(s.t, key, blank(before.Checkpoint.Latest.Resources), blank(after.Deployment.Resources))
		exported++
	}
	equal(s.t, "checkpoints of four sources and one CRD shard", exported, 5)
}

func (s *sample) exportStack(name string) string {
	return s.start("pulumi", "--", "stack", "export", "--stack", name).exits(0).stdout.String()
}

// The objects include the generated password and the install hook's ConfigMap, and not the Job that has run.
func (s *sample) checkFirstUpChangesNothing() {
	before := s.liveObjects()
	s.expect(report.Summary{Same: sampleObjects}, "preview", "--detailed-exitcode")
	result := s.expect(report.Summary{Same: sampleObjects}, "up")
	equal(s.t, "the hooks that ran", hooksOf(result), "")
	if diff := cmp.Diff(before, s.liveObjects()); diff != "" {
		s.t.Fatalf("the first up changed objects:\n%s", diff)
	}
	equal(s.t, "the revisions", len(s.expect(report.Summary{}, "history").Revisions), 1)
	for _, stack := range result.Stacks {
		s.exportStack(stack.Name)
	}
}

func (s *sample) checkPinHolds() {
	served, cached := readTree(s.t, s.remote.Dir), s.env
	testserver.WriteFiles(s.t, s.remote.Dir, map[string]string{"remote.yaml": configMaps("changed", 1)})
	s.switchMachine()
	s.start("preview").exits(1).says(`remote: .*cluster\.lock`)
	testserver.WriteFiles(s.t, s.remote.Dir, served)
	s.env = cached
}

func (s *sample) checkPrune() {
	s.write(map[string]string{"prune.yaml": "transforms: [{exclude: {match: {name: pruned}}}]"})
	s.expect(report.Summary{Same: sampleObjects - 1, Delete: 1}, "up", "--config=cluster.yaml", "--config=prune.yaml")
	equal(s.t, "the pruned object", s.kubectl("get", "configmap/pruned", "--ignore-not-found"), "")
}

// Without the chart and the token, the hooks and the secret to mask can only come from the state.
func (s *sample) checkDestroy() {
	must(s.t, os.RemoveAll(filepath.Join(s.dir, "chart")))
	s.env = append(s.env, "TOKEN=another-token")

	s.intercept(func(w http.ResponseWriter, r *http.Request) bool {
		if !isWrite(r, "/jobs") {
			return false
		}
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(http.StatusBadRequest)
		_, _ = io.WriteString(w, `{"apiVersion": "v1", "kind": "Status", "status": "Failure", "code": 400, "message": "cannot use `+sampleToken+`"}`)
		return true
	})
	if output := s.start("destroy", "--yes").exits(1).says("drain.*cannot use").output(); strings.Contains(output, sampleToken) {
		s.t.Fatalf("the stored secret is not masked:\n%s", output)
	}
	s.kubeconfig = s.cluster.Kubeconfig()

	var result report.Report
	must(s.t, json.Unmarshal([]byte(s.start("destroy", "--yes", "--json").exits(0).stdout.String()), &result))
	equal(s.t, "the hooks that ran", hooksOf(&result), "pre-delete Job/shop/drain done, pre-delete ConfigMap/shop/farewell done")
	equal(s.t, "the hook's data", s.kubectl("get", "configmap/farewell", "--output=jsonpath={.data.token}"), sampleToken)
	equal(s.t, "the hook with a delete policy", s.kubectl("get", "job/drain", "--ignore-not-found"), "")
	equal(s.t, "what is left", s.kubectl("get", "crds,configmaps,secrets,serviceaccounts,deployments", "--selector=kdeploy.io/deployment", "--output=name"), "configmap/kept")
}

func hooksOf(result *report.Report) string {
	var hooks []string
	for _, hook := range result.Hooks {
		hooks = append(hooks, fmt.Sprintf("%s %s %s", hook.Event, hook.Object, hook.Status))
	}
	return strings.Join(hooks, ", ")
}

// keepsEveryField fails unless the second JSON document has every value of the first. It may have more fields.
func keepsEveryField(t *testing.T, what string, before, after []byte) {
	t.Helper()
	var want, got any
	must(t, json.Unmarshal(before, &want))
	must(t, json.Unmarshal(after, &got))
	isAddedField := func(path cmp.Path) bool {
		field, inMap := path.Last().(cmp.MapIndex)
		if !inMap {
			return false
		}
		old, _ := field.Values()
		return !old.IsValid()
	}
	if diff := cmp.Diff(want, got, cmp.FilterPath(isAddedField, cmp.Ignore())); diff != "" {
		t.Fatalf("%s has lost fields:\n%s", what, diff)
	}
}
