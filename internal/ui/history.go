package ui

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/kdeploy/kdeploy/stacks/report"
)

const timeLayout = "2006-01-02 15:04:05 UTC"

// History lists the revisions.
func (o *Output) History(r *report.Report) error {
	if len(r.Errors) > 0 {
		return nil
	}
	if len(r.Revisions) == 0 {
		return o.Headed(r, "No revisions. The next up records one.")
	}
	rows := [][]span{titles("REVISION", "STARTED", "STATUS", "BY", "COMMIT", "CONFIG", "CHANGES")}
	for _, revision := range r.Revisions {
		rows = append(rows, []span{
			{bold, strconv.Itoa(revision.Number)}, {plain, revision.Started.UTC().Format(timeLayout)}, runStatus(revision.Run), {plain, revision.By},
			{plain, cmp.Or(fmt.Sprintf("%.8s", revision.Commit), "-")}, {plain, cmp.Or(strings.Join(revision.Configs, ","), "-")}, {plain, describeRevision(revision)},
		})
	}
	return o.print(append(headingLines(r), tableLines(rows)...))
}

// Revision prints the one revision of a report, with its changes and its errors.
func (o *Output) Revision(r *report.Report) error {
	if len(r.Revisions) == 0 {
		return nil
	}
	revision := r.Revisions[0]
	facts := []line{
		labelled("Revision", bold, fmt.Sprintf("%d, %s", revision.Number, runStatus(revision.Run).text)),
		labelled("Started", plain, revision.Started.UTC().Format(timeLayout)+" by "+revision.By),
	}
	if revision.Commit != "" {
		facts = append(facts, labelled("Commit", plain, revision.Commit))
	}
	if len(revision.Configs) > 0 {
		facts = append(facts, labelled("From", plain, strings.Join(revision.Configs, ", ")))
	}
	return o.print(slices.Concat(headingLines(r), facts, []line{{}}, o.changeLines(r, ended), o.problemLines(revision.Errors),
		[]line{textLine(0, bold, describeRevision(revision))}))
}

func runStatus(run report.Run) span {
	switch {
	case run.Running:
		return span{yellow, "running"}
	case run.Status == report.Done:
		return span{green, string(run.Status)}
	default:
		return span{red, string(run.Status)}
	}
}

func describeRevision(revision report.Revision) string {
	what := revision.Command
	if revision.RollbackTo > 0 {
		what += fmt.Sprint(" to ", revision.RollbackTo)
	}
	if counts := actionCounts(revision.Summary); counts != "" {
		return what + ": " + counts
	}
	return what
}

// actionCounts has no tense, so it suits a plan, a result, and a run that got halfway.
func actionCounts(s report.Summary, more ...tally) string {
	return listTallies(append([]tally{{s.Create, "create"}, {s.Update, "update"}, {s.Replace, "replace"}, {s.Delete, "delete"}, {s.Adopt, "adopt"}}, more...)...)
}
