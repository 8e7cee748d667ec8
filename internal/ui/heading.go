package ui

import (
	"fmt"
	"strings"

	"github.com/kdeploy/kdeploy/stacks/report"
)

// Headed prints a message under the report's heading.
func (o *Output) Headed(r *report.Report, message string) error {
	return o.print(append(headingLines(r), paragraph(0, span{}, message)...))
}

// Gap sets one report apart from the next.
func (o *Output) Gap() error { return o.print([]line{{}}) }

// headingLines say what a run is about, and where it goes. They are empty if it failed before that was known.
func headingLines(r *report.Report, more ...line) []line {
	if len(r.Configs)+len(more) == 0 && r.Cluster.Server == "" {
		return nil
	}
	deployment := r.Deployment
	if r.Environment != "" {
		deployment += ", environment " + r.Environment
	}
	var lines []line
	if deployment != "" {
		lines = append(lines, labelled("Deployment", bold, deployment))
	}
	for _, field := range [][2]string{{"Context", r.Cluster.Context}, {"Server", r.Cluster.Server}, {"Config", strings.Join(r.Configs, ", ")}} {
		if field[1] != "" {
			lines = append(lines, labelled(field[0], plain, field[1]))
		}
	}
	if r.Base.Commit != "" {
		lines = append(lines, labelled("Base", plain, fmt.Sprintf("%s (%.12s), without a cluster", r.Base.Ref, r.Base.Commit)))
	}
	if r.RollbackTo > 0 {
		lines = append(lines, labelled("Rollback", yellow, fmt.Sprint("to revision ", r.RollbackTo)))
	}
	return append(append(lines, more...), line{})
}

func labelled(label string, c color, value string) line {
	return line{spans: []span{{plain, fmt.Sprintf("%-12s", label+":")}, {c, value}}}
}

// Table prints a column for each title.
func (o *Output) Table(names []string, rows [][]string) error {
	all := [][]span{titles(names...)}
	for _, row := range rows {
		var cells []span
		for _, text := range row[:len(names)] {
			cells = append(cells, span{plain, text})
		}
		all = append(all, cells)
	}
	return o.print(tableLines(all))
}

// tableLines aligns the cells, and takes the first row for the titles.
func tableLines(rows [][]span) []line {
	widths := make([]int, len(rows[0]))
	for _, row := range rows {
		for i, cell := range row {
			widths[i] = max(widths[i], len([]rune(cell.text)))
		}
	}
	var lines []line
	for _, row := range rows {
		var l line
		for i, cell := range row {
			if i < len(row)-1 {
				cell.text = fmt.Sprintf("%-*s  ", widths[i], cell.text)
			}
			l.spans = append(l.spans, cell)
		}
		lines = append(lines, l)
	}
	return lines
}

func titles(names ...string) (row []span) {
	for _, name := range names {
		row = append(row, span{faint, name})
	}
	return row
}
