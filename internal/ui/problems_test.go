package ui

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/kdeploy/kdeploy/stacks/report"
)

func TestAProblemOfManyObjectsIsSaidOnce(t *testing.T) {
	many := func(source string, count int, format string) (problems []report.Problem) {
		for i := range count {
			problems = append(problems, report.Problem{Source: source, Message: strings.ReplaceAll(format, "N", fmt.Sprint(source, i))})
		}
		return problems
	}
	const foreign, invalid = "Role/s/N: it exists; pass --adopt", `Secret/s/N: Secret "N" is invalid`
	r := reportOf()
	r.Errors = slices.Concat(many("a", 115, foreign), many("b", 2, invalid), many("c", 2, invalid), many("d", 2, "Job/s/N failed"))
	problems := func(o *Output, r *report.Report) error { return o.Problems(r.Errors) }
	wantText(t, printed(t, problems, r, false), `
error: a: Role/s/a0: it exists; pass --adopt
       likewise 114 more objects: Role/s/a1, Role/s/a2, Role/s/a3, Role/s/a4, Role/s/a5, Role/s/a6, Role/s/a7,
       Role/s/a8, Role/s/a9, Role/s/a10, and 104 more (-v shows all)
error: b: Secret/s/b0: Secret "b0" is invalid
       likewise 3 more objects: Secret/s/b1, Secret/s/c0, Secret/s/c1
error: d: Job/s/d0 failed
error: d: Job/s/d1 failed
`)
	if n := strings.Count(printed(t, problems, r, true), "error: "); n != len(r.Errors) {
		t.Errorf("verbose shows %d of %d errors", n, len(r.Errors))
	}
}

func TestAWarningAboutManyObjectsIsSaidOnce(t *testing.T) {
	r := newTestProgress(0, 0)
	for _, name := range []string{"a", "b", "c", "d"} {
		r.Event(report.Event{Stage: report.StageWarning, Message: "Service/s/" + name + " has no address yet"})
	}
	r.advanceClock(tickInterval)
	wantText(t, r.text.String(), "warning: Service/s/a has no address yet\n         likewise 3 more objects: Service/s/b, Service/s/c, Service/s/d\n")
}
