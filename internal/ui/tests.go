package ui

import (
	"slices"

	"github.com/kdeploy/kdeploy/stacks/report"
)

// Tests prints the outcome of the charts' tests.
func (o *Output) Tests(r *report.Report) error {
	counts := map[report.Status]int{}
	for _, test := range r.Tests {
		counts[test.Status]++
	}
	var summary []line
	if counts[report.Done]+counts[report.Failed] > 0 {
		text := listTallies(tally{counts[report.Done], "passed"}, tally{counts[report.Failed], "failed"}, tally{counts[report.Skipped], "skipped"})
		summary = []line{textLine(0, bold, "Tests: "+text+".")}
	}
	return o.print(slices.Concat(headingLines(r), testLines(r.Tests), summary))
}

func testLines(tests []report.Test) (lines []line) {
	if len(tests) == 0 {
		return nil
	}
	for _, test := range tests {
		outcome := span{faint, string(test.Status)}
		switch test.Status {
		case report.Done:
			outcome = span{green, "passed"}
		case report.Failed:
			outcome = span{red, "failed"}
		}
		lines = append(lines, line{spans: []span{{bold, withSource(test.Source, "")}, {plain, "test " + test.String() + " "}, outcome}})
		if test.Log != "" {
			lines = append(lines, paragraph(4, span{}, test.Log)...)
		}
	}
	return append(lines, line{})
}
