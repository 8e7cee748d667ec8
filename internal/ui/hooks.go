package ui

import (
	"slices"
	"strings"

	"github.com/kdeploy/kdeploy/stacks/report"
)

// maxListedHooks is how many hooks of one event get a line each.
const maxListedHooks = 2

// hookLines gives the hooks of an event one line if they are many. It names those that run code.
func (v changeView) hookLines(hooks []report.Hook) []line {
	var notes []string
	groups := map[string][]report.Hook{}
	for _, hook := range hooks {
		note := strings.Join(slices.DeleteFunc([]string{hook.Event, v.outcome(hook.Status)}, isEmpty), "; ")
		if groups[note] = append(groups[note], hook); len(groups[note]) == 1 {
			notes = append(notes, note)
		}
	}
	var lines []line
	for _, note := range notes {
		group := groups[note]
		if len(group) > maxListedHooks && !v.verbose && group[0].Status != report.Failed {
			lines = append(lines, markedLine(span{cyan, ">"}, "hooks", summarizeHooks(group), note))
			continue
		}
		for _, hook := range group {
			lines = append(lines, markedLine(span{cyan, ">"}, "hook", hook.String(), note))
		}
	}
	return lines
}

func summarizeHooks(hooks []report.Hook) string {
	var names []string
	for _, hook := range hooks {
		if (hook.Kind == "Job" || hook.Kind == "Pod") && len(names) < maxListedHooks {
			names = append(names, hook.String())
		}
	}
	if len(names) == 0 {
		names = []string{hooks[0].String()}
	}
	return strings.Join(names, ", ") + " and " + Count(len(hooks)-len(names), "more object")
}
