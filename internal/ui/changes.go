package ui

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/kdeploy/kdeploy/stacks/report"
)

const (
	// In a report with more than maxListedCreates creates, a source with more than
	// maxListedPerKind of one kind shows their count instead of a line for each.
	maxListedCreates = 100
	maxListedPerKind = 3
	maxReasons       = 5
)

// phase is the point of a run at which its report is shown.
type phase int

const (
	previewing phase = iota
	// starting leaves out what the server has not verified, since it is about to.
	starting
	// Once a run has ended, a change that is still planned was not made.
	ended
)

// changeView lays out a report's changes and hooks, source by source.
type changeView struct {
	phase             phase
	verbose, collapse bool
}

func changeLines(r *report.Report, at phase, verbose bool) []line {
	var sources []string
	changes, hooks := map[string][]report.Change{}, map[string][]report.Hook{}
	deferred := map[string][]line{}
	for _, source := range r.Sources {
		sources = append(sources, source.Name)
		if source.Status == report.Deferred && at != ended {
			deferred[source.Name] = []line{markedLine(span{yellow, "?"}, "deferred:", source.Message, "")}
		}
	}
	creates := 0
	for _, change := range r.Changes {
		sources = append(sources, change.Source)
		changes[change.Source] = append(changes[change.Source], change)
		if change.Action == report.Create {
			creates++
		}
	}
	for _, hook := range r.Hooks {
		sources = append(sources, hook.Source)
		hooks[hook.Source] = append(hooks[hook.Source], hook)
	}

	view := changeView{verbose: verbose, phase: at, collapse: !verbose && creates > maxListedCreates}
	var lines []line
	for _, source := range sources {
		if len(changes[source])+len(hooks[source])+len(deferred[source]) == 0 {
			continue
		}
		lines = append(lines, textLine(0, bold, cmp.Or(source, "(no source)")))
		lines = append(lines, deferred[source]...)
		lines = append(lines, view.source(changes[source], hooks[source])...)
		lines = append(lines, line{priority: ordinary})
		delete(changes, source)
		delete(hooks, source)
		delete(deferred, source)
	}
	return lines
}

func (v changeView) source(changes []report.Change, hooks []report.Hook) []line {
	// Destructive actions come first, so that they are not overlooked.
	order := []report.Action{report.Delete, report.Replace, report.Adopt, report.Update, report.Create, report.Keep}
	slices.SortStableFunc(changes, func(a, b report.Change) int {
		return slices.Index(order, a.Action) - slices.Index(order, b.Action)
	})

	type batch struct{ kind, note string }
	sizes, shown := map[batch]int{}, map[batch]bool{}
	for _, change := range changes {
		if v.collapsible(change) {
			sizes[batch{change.Kind, v.note(change)}]++
		}
	}
	var lines []line
	for _, change := range changes {
		b := batch{change.Kind, v.note(change)}
		switch {
		case !v.collapsible(change) || sizes[b] <= maxListedPerKind:
			lines = append(lines, objectLine(change.Action, change.String(), b.note))
			lines = append(lines, fieldLines(change, v.verbose)...)
		case !shown[b]:
			shown[b] = true
			lines = append(lines, objectLine(change.Action, Count(sizes[b], change.Kind+" object"), b.note))
		}
	}
	return slices.Concat(lines, v.hookLines(hooks), v.unverifiedLines(changes))
}

func (v changeView) collapsible(change report.Change) bool {
	return v.collapse && change.Action == report.Create && !change.Drift && change.Status != report.Failed
}

func objectLine(action report.Action, name, note string) line {
	mark := span{faint, "="}
	switch action {
	case report.Create:
		mark = span{green, "+"}
	case report.Update:
		mark = span{yellow, "~"}
	case report.Replace:
		mark = span{magenta, "!"}
	case report.Delete:
		mark = span{red, "-"}
	case report.Adopt:
		mark = span{cyan, "<"}
	}
	l := markedLine(mark, string(action), name, note)
	if action == report.Delete || action == report.Replace {
		l.priority = essential
	}
	return l
}

func markedLine(mark span, verb, name, note string) line {
	l := line{indent: 2, priority: ordinary, mark: mark, spans: []span{{mark.color, verb}, {plain, " " + name}}}
	if note != "" {
		l.spans = append(l.spans, span{faint, "  (" + note + ")"})
	}
	return l
}

func (v changeView) note(change report.Change) string {
	notes := []string{v.outcome(change.Status)}
	if change.Drift {
		notes = append(notes, "drift")
	}
	if !v.reasonIsShared(change) {
		notes = append(notes, change.Reason)
	}
	if v.unverified(change) {
		notes = append(notes, "not verified")
	}
	return strings.Join(slices.DeleteFunc(notes, isEmpty), "; ")
}

func (v changeView) outcome(status report.Status) string {
	switch {
	case status == report.Failed, status == report.Skipped:
		return string(status)
	case status == report.Planned && v.phase == ended:
		return "not done"
	}
	return ""
}

func (v changeView) unverified(change report.Change) bool {
	return v.phase == previewing && !change.Verified && change.Action != report.Delete && change.Action != report.Keep
}

// reasonIsShared reports whether the change's reason only says why the server could not
// verify it. Many objects share such a reason, so a plan prints it once for each source,
// and a result omits it.
func (v changeView) reasonIsShared(change report.Change) bool {
	return !change.Verified && change.Status != report.Failed &&
		slices.Contains([]report.Action{report.Create, report.Update, report.Adopt}, change.Action)
}

func (v changeView) unverifiedLines(changes []report.Change) []line {
	var reasons []string
	counts := map[string]int{}
	for _, change := range changes {
		if v.unverified(change) && v.reasonIsShared(change) && change.Reason != "" {
			if counts[change.Reason]++; counts[change.Reason] == 1 {
				reasons = append(reasons, change.Reason)
			}
		}
	}
	var lines []line
	for i, reason := range reasons {
		if i == maxReasons && !v.verbose {
			return append(lines, omitted(2, Count(len(reasons)-i, "more reason")))
		}
		l := textLine(2, faint, fmt.Sprintf("%s not verified: %s", Count(counts[reason], "change"), reason))
		l.priority = ordinary
		lines = append(lines, l)
	}
	return lines
}

// hiddenLines counts the differences that transforms hide, or lists them.
func hiddenLines(hidden []report.Hidden, verbose bool) []line {
	var transforms []string
	for _, object := range hidden {
		for _, field := range object.Fields {
			transforms = append(transforms, field.Transform)
		}
	}
	if len(transforms) == 0 {
		return nil
	}
	count := Count(len(transforms), "field")
	slices.Sort(transforms)
	names := strings.Join(slices.DeleteFunc(slices.Compact(transforms), isEmpty), ", ")
	heading := fmt.Sprintf("%s hidden by %s", count, cmp.Or(names, "transforms"))
	if !verbose {
		return []line{textLine(0, faint, heading+" (-v shows all)")}
	}
	lines := []line{textLine(0, bold, heading+" (live => declared)")}
	for _, object := range hidden {
		lines = append(lines, line{indent: 2, priority: detail, spans: []span{{plain, withSource(object.Source, object.String())}}})
		for _, field := range object.Fields {
			lines = append(lines, fieldDiff(field, "hidden by", verbose)...)
		}
	}
	return append(lines, line{priority: detail})
}

func isEmpty(text string) bool { return text == "" }
