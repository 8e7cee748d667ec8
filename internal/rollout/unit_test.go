package rollout

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/kdeploy/kdeploy/internal/fault"
	"github.com/kdeploy/kdeploy/stacks/report"
)

// scripted is a unit that runs after other sources, and does as it is told.
type scripted struct {
	unit
	after []string
	do    func() error
}

func (u *scripted) needs(*Plan) []milestone { return finished(u.after) }
func (u *scripted) provides() []milestone   { return finished([]string{u.name}) }

func (u *scripted) apply(context.Context, *execution, func(milestone)) (outcome, error) {
	if err := u.do(); err != nil {
		return outcome{status: report.Applied, message: "half way"}, err
	}
	return outcome{status: report.Ready}, nil
}

func TestEachUnitEndsWithOneOutcomeAndOneEvent(t *testing.T) {
	for _, c := range []struct {
		name string
		// first is what the unit does that "second" needs. "other" needs neither.
		first         func(stop func()) error
		want, problem string
	}{
		{"all succeed", func(func()) error { return nil }, "ready | ready", ""},
		{
			"a failure skips what needs it, and is masked and cut", func(func()) error { return errors.New("bad hunter2\nlog") },
			"failed bad [secret] | skipped it needs first, which did not finish", "first",
		},
		{
			"a panic is a failure", func(func()) error { panic("oops") },
			"failed internal error: oops; this is a bug in kdeploy, please report it | skipped it needs first, which did not finish", "first",
		},
		{
			"an interrupt keeps how far the unit got", func(stop func()) error { stop(); return context.Canceled },
			"applied half way | skipped the run was stopped", "first",
		},
	} {
		ctx, stop := context.WithCancel(t.Context())
		events := map[string]int{}
		d := offline(Request{OnEvent: func(event report.Event) { events[event.Unit]++ }})
		x := newExecution(d, planOf(d, ""), nil)
		succeed := func() error { return nil }
		err := x.applyUnits(ctx, []Unit{
			&scripted{unit{name: "second", source: "second"}, []string{"first"}, succeed},
			&scripted{unit{name: "first", source: "first"}, []string{"other"}, func() error { return c.first(stop) }},
			&scripted{unit{name: "other", source: "other"}, nil, succeed},
		})
		stop()
		describe := func(name string) string {
			result, _ := x.progress.outcome(name)
			return strings.TrimSpace(fmt.Sprint(result.status, " ", result.message))
		}
		expect(t, c.name, describe("first")+" | "+describe("second"), c.want)
		expect(t, c.name+": queued and ended", events, map[string]int{"first": 2, "second": 2, "other": 2})
		if err != nil || c.problem != "" {
			expect(t, c.name+": the error's source", fault.List(err)[0].Source, c.problem)
		}
	}
}

func TestResultsDoNotReachTheAcceptedPlan(t *testing.T) {
	d := offline(Request{})
	p := planOf(d, "app:create:a later:update:b old:delete:c")
	p.sources[1].waitFor([]string{"app"}, true)
	shown := d.report(p, &progress{})

	x := newExecution(d, p, nil)
	expect(t, "the steps to apply", len(x.plan.objects.Steps), 1)
	expect(t, "the copy's report", d.report(x.plan, &progress{}).Changes, shown.Changes)
	x.plan.objects.MarkIntent(7)
	x.plan.sources[0].steps[0].Status, x.plan.objects.Removals[0].Status = report.Done, report.Failed
	x.plan.outputs.Set("app", nil)

	var statuses []report.Status
	for _, change := range x.result().Report.Changes {
		statuses = append(statuses, change.Status)
	}
	expect(t, "the result", statuses, []report.Status{report.Done, report.Skipped, report.Failed})
	expect(t, "the accepted plan", d.report(p, &progress{}), shown)
	expect(t, "its entry and its outputs", fmt.Sprint(p.objects.Steps[0].Entry.Since, p.outputs.IsPending("app")), "0 true")
}
