package ui

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/kdeploy/kdeploy/stacks/report"
)

// The views leave out a report's warnings and errors, which belong on standard error.

// Plan prints what a run would do.
func (o *Output) Plan(r *report.Report) error {
	return o.print(slices.Concat(headingLines(r), o.overviewLines(r), o.planLines(r, previewing)))
}

// Starting prints the plan of a run that is about to carry it out.
func (o *Output) Starting(r *report.Report) error {
	return o.print(slices.Concat(headingLines(r), o.overviewLines(r), o.planLines(r, starting), []line{{}}))
}

func (o *Output) planLines(r *report.Report, at phase) []line {
	return slices.Concat(o.changeView(at).impactLines(r.Impact), o.changeLines(r, at),
		extraLines(r.Extras, o.verbose), hiddenLines(r.Hidden, o.verbose), testLines(r.Tests), planSummary(r))
}

// Result prints what a run did, the charts' notes and the closing summary.
func (o *Output) Result(r *report.Report, took time.Duration) error {
	return o.print(slices.Concat(headingLines(r), o.changeLines(r, ended), extraLines(r.Extras, o.verbose), hiddenLines(r.Hidden, o.verbose), outcomeLines(r, took)))
}

// Outcome is Result for a reader who has seen the plan. It leaves out what went as planned.
func (o *Output) Outcome(plan, r *report.Report, took time.Duration) error {
	planned := map[report.Object]report.Change{}
	for _, change := range plan.Changes {
		planned[change.Object] = change
	}
	news := *r
	news.Changes = slices.DeleteFunc(slices.Clone(r.Changes), func(change report.Change) bool {
		was := planned[change.Object]
		return change.Status == report.Done && change.Action == was.Action && reflect.DeepEqual(change.Fields, was.Fields)
	})
	news.Hooks = slices.DeleteFunc(slices.Clone(r.Hooks), func(hook report.Hook) bool { return hook.Status == report.Done })
	return o.print(slices.Concat(o.changeLines(&news, ended), outcomeLines(r, took)))
}

// Status prints the last run, the sources' readiness, and what differs from the config.
func (o *Output) Status(r *report.Report) error {
	if len(r.Errors) > 0 && len(r.Sources) == 0 {
		return o.print(headingLines(r))
	}
	lastRun := "never"
	if run := r.LastRun; run != nil {
		outcome := "failed"
		switch {
		case run.Running:
			outcome = "still running"
		case run.Status == report.Done:
			outcome = "succeeded"
		}
		lastRun = fmt.Sprintf("%s by %s, %s", run.Started.UTC().Format(timeLayout), run.By, outcome)
	}
	heading := headingLines(r, labelled("Last run", plain, lastRun))
	return o.print(slices.Concat(heading, sourceTable(r), o.planLines(r, previewing)))
}

func sourceTable(r *report.Report) []line {
	if len(r.Sources) == 0 {
		return nil
	}
	changes, drifted := map[string]int{}, map[string]int{}
	for _, change := range r.Changes {
		if change.Action != report.Keep {
			changes[change.Source]++
		}
		if change.Drift {
			drifted[change.Source]++
		}
	}
	width, statusWidth := len("SOURCE"), len(report.NotReady)
	for _, source := range r.Sources {
		width, statusWidth = max(width, len(source.Name)), max(statusWidth, len(source.Status))
	}
	title := fmt.Sprintf("%-*s  %-*s  OBJECTS  CHANGES  DRIFTED", width, "SOURCE", statusWidth, "STATUS")
	if slices.ContainsFunc(r.Sources, func(source report.Source) bool { return source.Chart.Name != "" }) {
		title += "  CHART"
	}
	lines := []line{textLine(0, faint, title)}
	for _, source := range r.Sources {
		c := yellow
		switch source.Status {
		case report.Ready, report.Applied, report.Done, report.HandedOver:
			c = green
		case report.NotReady, report.Failed:
			c = red
		}
		lines = append(lines, line{spans: []span{
			{plain, fmt.Sprintf("%-*s  ", width, source.Name)},
			{c, fmt.Sprintf("%-*s", statusWidth, source.Status)},
			{plain, fmt.Sprintf("  %7d  %7d  %7d", source.Objects, changes[source.Name], drifted[source.Name])},
			{plain, chartCell(source.Chart)},
		}})
		if source.Message != "" {
			lines = append(lines, paragraph(2, span{}, source.Message)...)
		}
	}
	return append(lines, line{})
}

func chartCell(chart report.Chart) string {
	switch {
	case chart.Name == "":
		return ""
	case chart.Previous == "":
		return fmt.Sprintf("  %s %s", chart.Name, chart.Version)
	}
	return fmt.Sprintf("  %s %s => %s", chart.Name, chart.Previous, chart.Version)
}

func planSummary(r *report.Report) []line {
	if text := describePlan(r); text != "" {
		return []line{textLine(0, bold, text)}
	}
	return nil
}

// describePlan returns the summary line. It is empty for a plan that failed before it
// found a change, where "No changes" could be false.
func describePlan(r *report.Report) string {
	s := r.Summary
	if !r.HasChanges() {
		if len(r.Errors) > 0 {
			return ""
		}
		return noChanges(s) + notRendered(r)
	}
	counts := listTallies(
		tally{s.Create, "to create"}, tally{s.Update, "to update"}, tally{s.Replace, "to replace"},
		tally{s.Delete, "to delete"}, tally{s.Adopt, "to adopt"}, hookTally(r, "to run"),
		deferredTally(r), handoverTally(r, "to hand over"), tally{s.Keep, "to keep"}, tally{s.Same, "unchanged"})
	if len(r.Errors) > 0 {
		return "Plan, with errors: " + counts + "."
	}
	return "Plan: " + counts + "." + notRendered(r)
}

// notRendered keeps a diff's summary from claiming more than was compared.
func notRendered(r *report.Report) string {
	skipped := slices.DeleteFunc(slices.Clone(r.Sources), func(source report.Source) bool { return source.Status != report.Skipped })
	if r.Base.Ref == "" || len(skipped) == 0 {
		return ""
	}
	return " " + Count(len(skipped), "source") + " not rendered."
}

func noChanges(s report.Summary) string {
	if counts := listTallies(tally{s.Same, "unchanged"}, tally{s.Keep, "kept"}); counts != "" {
		return "No changes: " + counts + "."
	}
	return "No changes."
}

func deferredTally(r *report.Report) tally {
	deferred := len(slices.DeleteFunc(slices.Clone(r.Sources), func(source report.Source) bool { return source.Status != report.Deferred }))
	if deferred == 1 {
		return tally{1, "source deferred"}
	}
	return tally{deferred, "sources deferred"}
}

func hookTally(r *report.Report, words string) tally {
	if len(r.Hooks) == 1 {
		return tally{1, "hook " + words}
	}
	return tally{len(r.Hooks), "hooks " + words}
}

func outcomeLines(r *report.Report, took time.Duration) []line {
	lines := testLines(r.Tests)
	for _, source := range r.Sources {
		if notes := strings.TrimSpace(source.Notes); notes != "" {
			lines = append(lines, textLine(0, bold, "Notes from "+source.Name))
			lines = append(lines, paragraph(2, span{}, notes)...)
			lines = append(lines, line{})
		}
	}
	if len(r.Outputs) > 0 && r.HasChanges() {
		lines = slices.Concat(lines, []line{textLine(0, bold, "Outputs")}, outputLines(2, r.Outputs), []line{{}})
	}
	if r.Revision > 0 {
		lines = append(lines, textLine(0, plain, fmt.Sprintf("This is revision %d.", r.Revision)))
	}
	s := r.Summary
	switch {
	case len(r.Errors) > 0:
		return append(lines, failureSummary(r, took)...)
	case !r.HasChanges():
		return append(lines, textLine(0, bold, noChanges(s)))
	}
	counts := listTallies(
		tally{s.Create, "created"}, tally{s.Update, "updated"}, tally{s.Replace, "replaced"},
		tally{s.Delete, "deleted"}, tally{s.Adopt, "adopted"}, hookTally(r, "run"), handoverTally(r, "handed over"),
		tally{s.Keep, "kept"}, tally{s.Same, "unchanged"})
	return append(lines, textLine(0, bold, fmt.Sprintf("Done in %s: %s.", elapsed(took), counts)))
}

// failureSummary counts the changes by outcome, because the report's Summary only counts
// what was planned.
func failureSummary(r *report.Report, took time.Duration) []line {
	total, counts := 0, map[report.Status]int{}
	for _, change := range r.Changes {
		if change.Action != report.Keep {
			total++
			counts[change.Status]++
		}
	}
	if total == 0 {
		return nil
	}
	text := fmt.Sprintf("Failed after %s: %d of %s made", elapsed(took), counts[report.Done], Count(total, "change"))
	if failed := counts[report.Failed]; failed > 0 {
		text += fmt.Sprintf(", %d failed", failed)
	}
	return []line{textLine(0, red, text+". "+firstProblem(r.Errors))}
}

// firstProblem says in short what failed. The errors themselves go to standard error.
func firstProblem(problems []report.Problem) string {
	const maxRunes = 120
	what, _, _ := strings.Cut(problems[0].Message, "\n")
	text := "Cause: " + shorten(withSource(problems[0].Source, what), maxRunes)
	if len(problems) > 1 {
		text += " (and " + Count(len(problems)-1, "more error") + ")"
	}
	return text
}

func elapsed(d time.Duration) string {
	if d < time.Second {
		return fmt.Sprintf("%.1fs", d.Seconds())
	}
	return d.Truncate(time.Second).String()
}
