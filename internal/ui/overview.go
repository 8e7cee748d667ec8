package ui

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/version"

	"github.com/kdeploy/kdeploy/stacks/report"
)

// maxImages is how many of a source's images the overview lists. The details have them all.
const maxImages = 8

// overviewRow sums up what a plan does to one source.
type overviewRow struct {
	source         string
	chart          report.Chart
	summary        report.Summary
	hooks          int
	deferred       bool
	handsOver      bool
	images         []imageChange
	restarts, pods int
}

// overviewOf has a row for each source that changes, in the config's order.
func overviewOf(r *report.Report) []*overviewRow {
	var rows []*overviewRow
	byName := map[string]*overviewRow{}
	rowOf := func(source string) *overviewRow {
		if byName[source] == nil {
			byName[source] = &overviewRow{source: source}
			rows = append(rows, byName[source])
		}
		return byName[source]
	}
	for _, source := range r.Sources {
		row := rowOf(source.Name)
		row.chart, row.deferred = source.Chart, source.Status == report.Deferred
		row.handsOver = source.Handover.Status != ""
	}
	for _, change := range r.Changes {
		row := rowOf(change.Source)
		row.summary.Add(change.Action)
		for _, field := range change.Fields {
			for _, image := range imagesIn(field) {
				if !slices.Contains(row.images, image) {
					row.images = append(row.images, image)
				}
			}
		}
	}
	for _, hook := range r.Hooks {
		rowOf(hook.Source).hooks++
	}
	for _, impact := range r.Impact {
		if row := rowOf(impact.Source); impact.Type == report.Restart {
			row.restarts, row.pods = row.restarts+1, row.pods+impact.Pods
		}
	}
	return slices.DeleteFunc(rows, func(row *overviewRow) bool { return row.counts() == "" && row.chart.Previous == "" })
}

func (row *overviewRow) name() string { return cmp.Or(row.source, noSource) }

func (row *overviewRow) counts() string {
	hooks := tally{row.hooks, "hooks"}
	if row.hooks == 1 {
		hooks.words = "hook"
	}
	parts := []string{actionCounts(row.summary, hooks)}
	if row.deferred {
		parts = append(parts, "deferred")
	}
	if row.handsOver {
		parts = append(parts, "hand over")
	}
	return strings.Join(slices.DeleteFunc(parts, isEmpty), ", ")
}

func (row *overviewRow) destroys() bool { return row.summary.Delete+row.summary.Replace > 0 }

// versions returns the chart's version, or its old and its new one, and a word on a step that needs care.
func (row *overviewRow) versions() (text, caution string) {
	if row.chart.Previous == "" {
		return row.chart.Version, ""
	}
	before, beforeErr := version.ParseGeneric(row.chart.Previous)
	after, afterErr := version.ParseGeneric(row.chart.Version)
	switch {
	case beforeErr != nil || afterErr != nil:
	case after.LessThan(before):
		caution = "downgrade"
	case after.Major() != before.Major():
		caution = "major"
	}
	return row.chart.Previous + " => " + row.chart.Version, caution
}

func (row *overviewRow) restartText() string {
	switch {
	case row.restarts == 0:
		return ""
	case row.pods == 0:
		return fmt.Sprint(row.restarts)
	}
	return fmt.Sprintf("%d (%s)", row.restarts, Count(row.pods, "pod"))
}

// imageTexts returns up to limit images, and the number of the others.
func (row *overviewRow) imageTexts(limit int) (texts []string, more int) {
	for _, image := range row.images[:min(len(row.images), limit)] {
		texts = append(texts, image.String())
	}
	return texts, len(row.images) - len(texts)
}

// overviewLines is the table by source. It leaves out empty columns, and stacks the cells in a terminal that is too narrow.
func (o *Output) overviewLines(r *report.Report) []line {
	rows := overviewOf(r)
	if len(rows) == 0 {
		return nil
	}
	cells := [][]span{titles("SOURCE", "CHART", "CHANGES", "RESTARTS")}
	for _, row := range rows {
		chart, changes := span{}, span{plain, row.counts()}
		var caution string
		if chart.text, caution = row.versions(); caution != "" {
			chart = span{yellow, chart.text + " (" + caution + ")"}
		}
		if row.destroys() {
			changes.color = red
		}
		cells = append(cells, []span{{bold, row.name()}, chart, changes, {plain, row.restartText()}})
	}
	cells = withoutEmptyColumns(cells)
	table := tableLines(cells)
	fits := !slices.ContainsFunc(table, func(l line) bool { return !o.fits(l) })

	var lines []line
	if fits {
		lines = append(lines, table[0])
	}
	for i, row := range rows {
		if fits {
			lines = append(lines, table[i+1])
		} else {
			lines = append(lines, stackedRow(cells[0], cells[i+1])...)
		}
		limit := maxImages
		if o.verbose {
			limit = len(row.images)
		}
		images, more := row.imageTexts(limit)
		for _, image := range images {
			lines = append(lines, line{indent: 2, spans: []span{{faint, "image "}, {plain, image}}})
		}
		if more > 0 {
			lines = append(lines, omitted(2, Count(more, "more image")))
		}
	}
	return append(lines, line{})
}

// withoutEmptyColumns takes the first row for the titles.
func withoutEmptyColumns(rows [][]span) [][]span {
	kept := make([][]span, len(rows))
	for column := range rows[0] {
		if slices.ContainsFunc(rows[1:], func(row []span) bool { return row[column].text != "" }) {
			for i, row := range rows {
				kept[i] = append(kept[i], row[column])
			}
		}
	}
	return kept
}

func stackedRow(titles, cells []span) []line {
	lines := []line{{spans: cells[:1]}}
	for i := 1; i < len(cells); i++ {
		if cells[i].text != "" {
			lines = append(lines, line{indent: 2, spans: []span{{faint, strings.ToLower(titles[i].text) + " "}, cells[i]}})
		}
	}
	return lines
}
