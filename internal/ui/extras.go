package ui

import (
	"fmt"

	"github.com/kdeploy/kdeploy/stacks/report"
)

const maxExtras = 30

func extraLines(extras []report.Extra, verbose bool) []line {
	if len(extras) == 0 {
		return nil
	}
	lines := []line{textLine(0, bold, fmt.Sprintf("%s in the cluster that the config lacks (--remove-extras removes them)", Count(len(extras), "extra")))}
	for i, extra := range extras {
		if i == maxExtras && !verbose {
			lines = append(lines, omitted(2, Count(len(extras)-i, "more extra")))
			break
		}
		text := withSource(extra.Source, extra.String())
		if value := asJSON(extra.Value); extra.Path != "" && verbose {
			text += " " + extra.Path + ": " + value
		} else if extra.Path != "" {
			text += " " + extra.Path + ": " + shorten(value, maxValueRunes)
		}
		lines = append(lines, line{indent: 2, priority: ordinary, spans: []span{{plain, text}, {faint, "  (by " + extra.By + ")"}}})
	}
	return append(lines, line{priority: ordinary})
}
