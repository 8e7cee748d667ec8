package ui

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/kdeploy/kdeploy/stacks/report"
)

func change(action report.Action, source, kind, name string, fields ...report.Field) report.Change {
	return report.Change{
		Action: action, Status: report.Planned, Verified: true, Fields: fields,
		Object: report.Object{Source: source, Kind: kind, Namespace: "ns", Name: name},
	}
}

func reportOf(changes ...report.Change) *report.Report {
	r := report.New("platform")
	r.Changes = changes
	for _, c := range changes {
		r.Summary.Add(c.Action)
	}
	return r
}

// printed is what view writes for r, off a terminal.
func printed(t *testing.T, view func(*Output, *report.Report) error, r *report.Report, verbose bool) string {
	t.Helper()
	var text strings.Builder
	if err := view(NewOutput(&text, verbose), r); err != nil {
		t.Fatal(err)
	}
	return text.String()
}

func result(o *Output, r *report.Report) error { return o.Result(r, 12*time.Second) }

func wantText(t *testing.T, got, want string) {
	t.Helper()
	if want = strings.TrimPrefix(want, "\n"); got != want {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
}

func wantParts(t *testing.T, got string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(got, part) {
			t.Errorf("%q is missing from:\n%s", part, shorten(got, 4000))
		}
	}
}

func TestPlanGroupsBySourceAndPutsDestructionFirst(t *testing.T) {
	drifted := change(report.Update, "app", "Deployment", "web",
		report.Field{Path: "spec.replicas", Old: 1, New: 2},
		report.Field{Path: "metadata.labels.team", New: "a", Transform: "labels"})
	drifted.Drift = true
	replaced := change(report.Replace, "app", "Job", "migrate")
	replaced.Reason = "spec.template is immutable"
	kept := change(report.Keep, "old", "PersistentVolumeClaim", "data")
	kept.Reason, kept.Verified = "holds data", false
	first, second := change(report.Create, "issuers", "Issuer", "a"), change(report.Create, "issuers", "Issuer", "b")
	first.Verified, first.Reason = false, "its CRD is not installed yet"
	second.Verified, second.Reason = false, first.Reason

	r := reportOf(first, drifted, second, replaced, kept, change(report.Delete, "old", "Service", "db"))
	r.Summary.Same = 66
	r.Sources = []report.Source{{Name: "quiet"}, {Name: "app"}, {Name: "issuers"}}
	r.Hooks = []report.Hook{{Object: report.Object{Source: "app", Kind: "Job", Name: "check"}, Event: "post-upgrade", Status: report.Planned}}
	wantText(t, printed(t, (*Output).Plan, r, false), `
SOURCE   CHANGES
app      1 update, 1 replace, 1 hook
issuers  2 create
old      1 delete

app
  ! replace Job/ns/migrate  (spec.template is immutable)
  ~ update Deployment/ns/web  (drift)
      spec.replicas: 1 => 2
      metadata.labels.team: (none) => "a"  (set by labels)
  > hook Job/check  (post-upgrade)

issuers
  + create Issuer/ns/a  (not verified)
  + create Issuer/ns/b  (not verified)
  2 changes not verified: its CRD is not installed yet

old
  - delete Service/ns/db
  = keep PersistentVolumeClaim/ns/data  (holds data)

Plan: 2 to create, 1 to update, 1 to replace, 1 to delete, 1 hook to run, 1 to keep, 66 unchanged.
`)
}

func TestNoChangesIsClaimedOnlyWithoutErrors(t *testing.T) {
	for _, view := range []func(*Output, *report.Report) error{(*Output).Plan, result, (*Output).Status, (*Output).Markdown} {
		r := reportOf()
		r.Summary.Same = 3
		wantParts(t, printed(t, view, r, false), "No changes: 3 unchanged.")
		r.Errors = []report.Problem{{Message: "unreachable"}}
		if got := printed(t, view, r, false); strings.Contains(got, "No changes") {
			t.Errorf("a failed run says:\n%s", got)
		}
	}
}

func TestHundredsOfCreatesCollapseButDeletesAndDriftNever(t *testing.T) {
	var changes []report.Change
	for i := range 200 {
		changes = append(changes, change(report.Create, "crds", "Widget", fmt.Sprint("new-", i)),
			change(report.Delete, "crds", "Widget", fmt.Sprint("old-", i)))
	}
	changes[0].Drift = true
	r := reportOf(append(changes, change(report.Create, "crds", "Service", "only"))...)

	got := printed(t, (*Output).Plan, r, false)
	wantParts(t, got, "+ create 199 Widget objects\n", "+ create Widget/ns/new-0  (drift)", "+ create Service/ns/only")
	if n := strings.Count(got, "- delete "); n != 200 {
		t.Errorf("%d of 200 deletes are listed", n)
	}
	if n := strings.Count(printed(t, (*Output).Plan, r, true), "+ create "); n != 201 {
		t.Errorf("verbose lists %d of 201 creates", n)
	}
}

func TestHiddenFieldsAreCountedAndListedWhenVerbose(t *testing.T) {
	r := reportOf()
	r.Hidden = []report.Hidden{{
		Object: report.Object{Source: "redis", Kind: "StatefulSet", Name: "redis"},
		Fields: []report.Field{
			{Path: "spec.replicas", Old: 5, New: 1, Transform: "hpa"},
			{Path: "limits.ephemeral-storage", Old: "50Mi", New: "2Gi", Transform: "autopilot"},
		},
	}}
	wantText(t, printed(t, (*Output).Plan, r, false), "2 fields hidden by autopilot, hpa (-v shows all)\nNo changes.\n")
	wantParts(t, printed(t, (*Output).Plan, r, true),
		"redis: StatefulSet/redis", `limits.ephemeral-storage: "50Mi" => "2Gi"  (hidden by autopilot)`)
}

func TestResultShowsNotesAndWhatWasDone(t *testing.T) {
	r := reportOf(change(report.Create, "app", "Service", "web"))
	r.Changes[0].Status, r.Changes[0].Verified, r.Changes[0].Reason = report.Done, false, "no namespace yet"
	r.Sources = []report.Source{{Name: "app", Notes: "\r\nVisit\r\n  the site\r\n"}}
	wantText(t, printed(t, result, r, false), `
app
  + create Service/ns/web

Notes from app
  Visit
    the site

Done in 12s: 1 created.
`)
}

func TestAFailedRunCountsOnlyTheChangesThatWereMade(t *testing.T) {
	r := reportOf(change(report.Create, "app", "Service", "a"), change(report.Create, "app", "Service", "b"),
		change(report.Create, "app", "Service", "c"), change(report.Create, "app", "Service", "d"))
	r.Changes[0].Status, r.Changes[1].Status, r.Changes[2].Status = report.Done, report.Failed, report.Skipped
	r.Errors = []report.Problem{{Source: "app", Message: "refused"}}
	wantParts(t, printed(t, result, r, false), "ns/a\n", "ns/b  (failed)", "ns/c  (skipped)", "ns/d  (not done)",
		"Failed after 12s: 1 of 4 changes made, 1 failed. Cause: app: refused\n")
}

func TestTheOutcomeListsOnlyWhatDidNotGoAsPlannedAndNamesTheCause(t *testing.T) {
	changes := func() *report.Report {
		return reportOf(change(report.Create, "app", "Service", "a"), change(report.Create, "app", "Service", "b"))
	}
	plan, r := changes(), changes()
	plan.Changes[0].Verified = false
	wantText(t, printed(t, (*Output).Starting, plan, false), "SOURCE  CHANGES\napp     2 create\n\napp\n  + create Service/ns/a\n  + create Service/ns/b\n\nPlan: 2 to create.\n\n")

	r.Changes[0].Status, r.Changes[1].Status, r.Changes[1].Action = report.Done, report.Done, report.Update
	r.Errors = []report.Problem{{Source: "app", Message: "Deployment/ns/web not ready after 3m\nits log"}, {Message: "another"}}
	outcome := func(o *Output, r *report.Report) error { return o.Outcome(plan, r, 182*time.Second) }
	wantText(t, printed(t, outcome, r, false), `
app
  ~ update Service/ns/b

Failed after 3m2s: 2 of 2 changes made. Cause: app: Deployment/ns/web not ready after 3m (and 1 more error)
`)
}

func TestManyHooksOfOneEventShareALine(t *testing.T) {
	r := reportOf()
	for _, event := range []string{"pre-upgrade", "post-upgrade"} {
		for _, kind := range []string{"ServiceAccount", "ClusterRole", "ClusterRoleBinding", "Role", "RoleBinding", "Job"} {
			r.Hooks = append(r.Hooks, report.Hook{Object: report.Object{Source: "app", Kind: kind, Name: "certs"}, Event: event, Status: report.Planned})
		}
	}
	wantText(t, printed(t, (*Output).Plan, r, false), `
SOURCE  CHANGES
app     12 hooks

app
  > hooks Job/certs and 5 more objects  (pre-upgrade)
  > hooks Job/certs and 5 more objects  (post-upgrade)

Plan: 12 hooks to run.
`)
	if n := strings.Count(printed(t, (*Output).Plan, r, true), "> hook "); n != 12 {
		t.Errorf("verbose lists %d of 12 hooks", n)
	}
	r.Hooks[0].Status = report.Failed
	wantParts(t, printed(t, (*Output).Plan, r, false), "> hook ServiceAccount/certs  (pre-upgrade; failed)")
}

func TestStatusShowsLastRunReadinessAndDrift(t *testing.T) {
	r := reportOf(change(report.Create, "argocd-ha", "Service", "web"))
	r.Changes[0].Drift = true
	r.LastRun = &report.Run{Started: time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC), By: "ci@runner", Status: report.Done}
	r.Sources = []report.Source{
		{Name: "db", Status: report.Ready, Objects: 7},
		{Name: "argocd-ha", Status: report.NotReady, Objects: 70, Message: "Deployment/ns/web: 0/2 replicas"},
	}
	wantText(t, printed(t, (*Output).Status, r, false), `
Deployment: platform
Last run:   2026-01-02 03:04:05 UTC by ci@runner, succeeded

SOURCE     STATUS     OBJECTS  CHANGES  DRIFTED
db         ready            7        0        0
argocd-ha  not-ready       70        1        1
  Deployment/ns/web: 0/2 replicas

argocd-ha
  + create Service/ns/web  (drift)

Plan: 1 to create.
`)
}

func TestProblemsNameTheirSourceOnce(t *testing.T) {
	r := reportOf()
	r.Errors = []report.Problem{{Source: "app", Message: "app: refused"}, {Source: "db", Message: "add:\n  - ignore"}}
	problems := func(o *Output, r *report.Report) error { return o.Problems(r.Errors) }
	wantText(t, printed(t, problems, r, false), "error: app: refused\nerror: db: add:\n         - ignore\n")
}

func TestColoursMarkOldAndNew(t *testing.T) {
	var text strings.Builder
	r := reportOf(change(report.Update, "app", "Deployment", "web", report.Field{Path: "a", Old: 1, New: 2}))
	if err := (&Output{w: &text, colored: true}).Plan(r); err != nil {
		t.Fatal(err)
	}
	wantParts(t, text.String(), "a: \x1b[31m1\x1b[0m => \x1b[32m2\x1b[0m")
}
