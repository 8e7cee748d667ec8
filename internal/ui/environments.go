package ui

import (
	"cmp"
	"io"
	"slices"

	"github.com/kdeploy/kdeploy/stacks/report"
)

// Environments prints a row for each report.
func (o *Output) Environments(reports []*report.Report) error {
	return o.print(environmentTable(reports))
}

// MarkdownOfEnvironments prints one comment, in which the plans share the room.
func (o *Output) MarkdownOfEnvironments(reports []*report.Report) error {
	table := "### All environments\n" + codeBlock("text", environmentTable(reports), maxMessageBytes)
	text := ""
	for i, r := range reports {
		text += o.comment(r, (maxCommentBytes-len(table)-len(text))/(len(reports)-i)-1) + "\n"
	}
	_, err := io.WriteString(o.w, text+table)
	return err
}

func environmentTable(reports []*report.Report) []line {
	rows := [][]span{titles("ENVIRONMENT", "CONTEXT", "SERVER", "STATUS", "CHANGES")}
	for _, r := range reports {
		status, changes := environmentStatus(r), actionCounts(r.Summary, hookTally(r, "run"), deferredTally(r), handoverTally(r, "handed over"))
		switch {
		case len(r.Errors) > 0 || status.text == string(report.Skipped):
		case r.Cluster.Server == "" && r.Base.Commit == "" && r.Summary == (report.Summary{}) && len(r.Sources) > 0:
			status, changes = span{green, "valid"}, "" // validate compares with nothing
		case changes == "":
			changes = "none"
		}
		rows = append(rows, []span{
			{bold, r.Environment}, {plain, cmp.Or(r.Cluster.Context, "-")}, {plain, cmp.Or(r.Cluster.Server, "-")}, status, {plain, cmp.Or(changes, "-")},
		})
	}
	return tableLines(rows)
}

// environmentStatus is that of its worst source.
func environmentStatus(r *report.Report) span {
	has := func(status report.Status) bool {
		return slices.ContainsFunc(r.Sources, func(source report.Source) bool { return source.Status == status })
	}
	switch {
	case r.Rollback != nil && len(r.Rollback.Errors) == 0:
		return span{red, "failed, rolled back"}
	case len(r.Errors) > 0:
		return span{red, string(report.Failed)}
	case has(report.NotReady):
		return span{red, string(report.NotReady)}
	}
	for _, status := range []report.Status{report.Skipped, report.Planned, report.Deferred, report.Applied} {
		if has(status) {
			return span{yellow, string(status)}
		}
	}
	return span{green, string(report.Ready)}
}
