package ui

import (
	"cmp"
	"strconv"

	"github.com/kdeploy/kdeploy/stacks/report"
)

// Deployments lists the deployments of a cluster or a backend.
func (o *Output) Deployments(r *report.Report) error {
	if len(r.Errors) > 0 {
		return nil
	}
	if len(r.Deployments) == 0 {
		return o.Headed(r, "No deployments.")
	}
	rows := [][]span{titles("NAME", "ENVIRONMENT", "REVISION", "SOURCES", "OBJECTS", "STATUS", "LAST RUN", "STATE")}
	var problems []line
	for _, d := range r.Deployments {
		status, started := span{plain, "-"}, "-"
		if d.LastRun != nil {
			status, started = runStatus(*d.LastRun), d.LastRun.Started.UTC().Format(timeLayout)
		}
		if d.Destroyed {
			status = span{faint, "destroyed"}
		}
		rows = append(rows, []span{
			{bold, d.Name}, {plain, cmp.Or(d.Environment, "-")}, countCell(d.Revision), countCell(len(d.Sources)), countCell(d.Objects),
			status, {plain, started}, {plain, cmp.Or(d.Backend, "not in this cluster")},
		})
		if d.Message != "" {
			problems = append(problems, paragraph(0, span{yellow, d.Name + ": "}, d.Message)...)
		}
	}
	return o.print(append(append(headingLines(r), tableLines(rows)...), problems...))
}

func countCell(n int) span {
	if n == 0 {
		return span{plain, "-"}
	}
	return span{plain, strconv.Itoa(n)}
}
