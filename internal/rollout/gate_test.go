package rollout

import (
	"errors"
	"fmt"
	"testing"

	"github.com/kdeploy/kdeploy/internal/plan/saved"
	"github.com/kdeploy/kdeploy/stacks/report"
)

func TestWhatTheGateAsksAndAnnounces(t *testing.T) {
	late := func(p *Plan) { p.stage = latePlan }
	for _, c := range []struct {
		name, changes string
		edit          func(*Plan)
		refuses       bool
		want          string
	}{
		{name: "creations and updates need no question", changes: "app:create:a app:update:b app:keep:c", want: "announced <nil>"},
		{name: "a first plan is announced although it is empty", want: "announced <nil>"},
		{name: "a deletion is asked about", changes: "app:delete:a", want: "asked announced <nil>"},
		{name: "so is a replacement", changes: "app:replace:a", refuses: true, want: "asked not confirmed; nothing was changed"},
		{
			name: "so is a namespace that the report leaves out", changes: "app:delete:a",
			edit: func(p *Plan) { p.objects.Removals[0].Implicit = true }, want: "asked announced <nil>",
		},
		{name: "a destroy always is", edit: func(p *Plan) { p.command = commandDestroy }, want: "asked announced <nil>"},
		{name: "an empty late plan is not announced", changes: "app:same:a", edit: late, want: "<nil>"},
		{name: "no to a late plan", changes: "app:replace:a", edit: late, refuses: true, want: "asked not confirmed; what was applied before stays"},
		{
			name: "a draft is not asked about twice", changes: "app:replace:a",
			edit: func(p *Plan) { p.stage, p.confirmed = latePlan, true }, refuses: true, want: "announced <nil>",
		},
	} {
		got := ""
		d := offline(Request{
			Confirm: func(*report.Report) bool { got += "asked "; return !c.refuses },
			OnPlan:  func(*report.Report) { got += "announced " },
		})
		g, err := d.openGate()
		expect(t, "opening", err, nil)
		p := planOf(d, c.changes)
		if c.edit != nil {
			c.edit(p)
		}
		_, err = g.Accept(p)
		expect(t, c.name, got+fmt.Sprint(err), c.want)
		expect(t, c.name+": ErrNotConfirmed", errors.Is(err, ErrNotConfirmed), err != nil)
	}
}

func TestASavedPlanBindsEveryLaterPlan(t *testing.T) {
	file := &saved.Plan{
		Target: saved.Target{Deployment: "shop"}, Deferred: []string{"app"},
		Changes: []saved.Change{{Subject: saved.Subject{Source: "old", ID: entryOf("old", "shown").ID, Action: string(report.Delete)}}},
	}
	for _, c := range []struct {
		name, changes string
		stage         stage
		differs       bool
	}{
		{name: "the deletion that it shows", changes: "old:delete:shown"},
		{name: "another deletion", changes: "old:delete:shown old:delete:other", differs: true},
		{name: "less than it shows", differs: true},
		{name: "a late deletion of a deferred source", changes: "app:delete:a", stage: latePlan, differs: true},
		{name: "a late plan with nothing to delete", changes: "app:keep:a", stage: latePlan},
	} {
		announced := false
		d := offline(Request{OnPlan: func(*report.Report) { announced = true }})
		p := planOf(d, c.changes)
		p.stage, p.lacksCluster = c.stage, true
		_, err := (&gate{d: d, saved: file}).Accept(p)
		expect(t, c.name, errors.Is(err, ErrPlanDiffers), c.differs)
		expect(t, c.name+": announced although it differs", announced && c.differs, false)
	}

	mayDelete := (&gate{saved: file}).after(purpose{}, latePlan).mayDelete
	expect(t, "late deletions", []bool{mayDelete(entryOf("old", "shown")), mayDelete(entryOf("old", "other"))}, []bool{true, false})
}
