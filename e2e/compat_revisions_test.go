package e2e

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/kdeploy/kdeploy/internal/testing/testserver"
	"github.com/kdeploy/kdeploy/stacks/report"
)

const (
	// The sample was deployed with EDITION from 1 to sampleEditions. Its plan is for the next one.
	sampleEditions = 3
	typesList      = "sdk/.kdeploy-types.json"
)

func TestTheRevisionsPlanAndProjectOfEveryReleaseAreUsable(t *testing.T) {
	t.Parallel()
	forEachSample(t, "revisions", func(t *testing.T, dir string, record bool) {
		if record {
			recordRevisions(t, dir)
		}
		s := newSample(t, dir, inFolder)
		uids := s.restoreObjects()
		s.restoreState(uids)
		s.useEdition(sampleEditions)

		keepsEveryField(t, "the history", []byte(s.recorded("history.json")), s.wholeHistory())
		s.checkUpWritesNothing()
		s.checkSavedPlanApplies(uids)
		s.checkRollbackToFirstRevision()
		s.checkUpgradeRendersWithHelm4()
		s.checkRecordedProjectIsDestroyed()
		s.checkOldTypesAreReplaced()
	})
}

func recordRevisions(t *testing.T, dir string) {
	s := newSample(t, dir, inFolder)
	for edition := 1; edition <= sampleEditions; edition++ {
		s.useEdition(edition)
		s.start("up").exits(0)
	}
	s.useEdition(sampleEditions + 1)
	s.start("preview", "--out", "plan.json").exits(0)
	s.start("types", "--language", "typescript", "--out", "sdk").exits(0)

	must(t, os.RemoveAll(s.path("")))
	written := readTree(t, s.dir)
	testserver.WriteFiles(t, s.path(""), map[string]string{"history.json": string(s.wholeHistory()), "plan.json": written["plan.json"], "types.json": written[typesList]})
	// Pulumi's logs of the project name this machine, and its .attrs files hold digests of what anonymize edits.
	for _, pattern := range []string{"history/infra", "backups/infra", "stacks/infra/*.bak", "stacks/infra/*.attrs"} {
		paths, err := filepath.Glob(filepath.Join(s.dir, "state", ".pulumi", pattern))
		must(t, err)
		for _, path := range paths {
			must(t, os.RemoveAll(path))
		}
	}
	s.recordObjects()
	s.recordState()
}

func (s *sample) useEdition(edition int) { s.env = append(s.env, "EDITION="+strconv.Itoa(edition)) }

func (s *sample) recorded(name string) string {
	data, err := os.ReadFile(s.path(name))
	must(s.t, err)
	return string(data)
}

// wholeHistory returns what kdeploy history says about each of the sample's revisions.
func (s *sample) wholeHistory() []byte {
	revisions := make([]struct{ Revisions, Summary, Changes, Hooks any }, sampleEditions)
	for i := range revisions {
		must(s.t, json.Unmarshal([]byte(s.start("history", strconv.Itoa(i+1), "--json").exits(0).stdout.String()), &revisions[i]))
	}
	data, err := json.MarshalIndent(revisions, "", "  ")
	must(s.t, err)
	return []byte(anonymize("", string(data)) + "\n")
}

func (s *sample) reportOf(args ...string) *report.Report {
	s.t.Helper()
	var result report.Report
	must(s.t, json.Unmarshal([]byte(s.start(append(args, "--json")...).exits(0).stdout.String()), &result))
	return &result
}

// The second run reads what the first has stored.
func (s *sample) checkUpWritesNothing() {
	before := s.liveObjects()
	s.start("preview", "--detailed-exitcode").exits(0)
	for range 2 {
		result := s.reportOf("up")
		equal(s.t, "the changes", len(result.Changes), 0)
		equal(s.t, "the hooks that ran", hooksOf(result), "")
	}
	if diff := cmp.Diff(before, s.liveObjects()); diff != "" {
		s.t.Fatalf("up changed objects:\n%s", diff)
	}
	equal(s.t, "the revisions", len(s.reportOf("history").Revisions), sampleEditions)
}

func (s *sample) editions() string {
	return s.kubectl("get", "configmap/settings", "configmap/migrated", "--output=jsonpath={.items[*].data.edition}")
}

func (s *sample) checkSavedPlanApplies(uids *strings.Replacer) {
	plan := s.recorded("plan.json")
	var target struct{ Cluster string }
	must(s.t, json.Unmarshal([]byte(plan), &target))
	s.write(map[string]string{"plan.json": strings.ReplaceAll(uids.Replace(plan), target.Cluster, s.clusterUID())})

	s.useEdition(sampleEditions + 2)
	s.start("up", "--plan", "plan.json").exits(1).says("ConfigMap/shop/settings: the config gives it other content")
	s.useEdition(sampleEditions + 1)
	// The plan has a third update, for a password that the release would have generated anew.
	equal(s.t, "the updates", s.reportOf("up", "--plan", "plan.json").Summary.Update, 2)
	equal(s.t, "the editions of the object and the hook", s.editions(), "e4 e4")
}

func (s *sample) checkRollbackToFirstRevision() {
	result := s.reportOf("rollback", "1")
	equal(s.t, "the hooks that ran", hooksOf(result), "pre-rollback ConfigMap/shop/migrated done")
	equal(s.t, "the editions of the object and the hook", s.editions(), "e1 e1")

	// The restored rendering is reused, so only the project, which a rollback leaves alone, follows the config.
	s.useEdition(1)
	result = s.reportOf("up")
	equal(s.t, "the hooks that ran", hooksOf(result), "")
	equal(s.t, "the changes", len(result.Changes), 1)
	equal(s.t, "the source that changed", result.Changes[0].Source, "infra")
}

func (s *sample) checkUpgradeRendersWithHelm4() {
	equal(s.t, "the hooks that ran", hooksOf(s.reportOf("up", "--upgrade", "umbrella")), "pre-upgrade ConfigMap/shop/upgraded done")
	equal(s.t, "the backups", s.kubectl("get", "configmap/first-backup", "configmap/second-backup", "configmap/third-backup",
		"--ignore-not-found", "--output=jsonpath={.items[*].data.target}"), "disk tape")
	s.start("preview", "--detailed-exitcode").exits(0)
}

// Once the config lacks the project, only the state's record says where its stack is.
func (s *sample) checkRecordedProjectIsDestroyed() {
	s.write(map[string]string{"without.yaml": "sources: [{name: infra, enabled: false}]"})
	result := s.reportOf("up", "--config=cluster.yaml", "--config=without.yaml", "--delete-data")
	equal(s.t, "the changes", len(result.Changes), 1)
	equal(s.t, "the change", string(result.Changes[0].Action)+" "+result.Changes[0].Name, "delete database")
}

func (s *sample) checkOldTypesAreReplaced() {
	var list struct{ Files []string }
	must(s.t, json.Unmarshal([]byte(s.recorded("types.json")), &list))
	s.write(map[string]string{typesList: s.recorded("types.json")})
	for _, name := range list.Files {
		s.write(map[string]string{"sdk/" + name: ""})
	}
	s.start("types", "--language", "python", "--out", "sdk").exits(0)
	equal(s.t, "an old file is left", exists(filepath.Join(s.dir, "sdk", "index.ts")), false)
}
