package ui

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kdeploy/kdeploy/internal/object"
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
	// width is where lists of names break.
	width int
}

func (o *Output) changeView(at phase) changeView {
	return changeView{phase: at, verbose: o.verbose, width: o.width()}
}

// noSource stands for the source of an object that was found by its label.
const noSource = "(no source)"

// section holds the details of one source, or what repeats across sources.
type section struct {
	title string
	lines []line
}

func (o *Output) changeLines(r *report.Report, at phase) (lines []line) {
	for _, s := range o.changeView(at).sections(r) {
		lines = slices.Concat(lines, []line{textLine(0, bold, s.title)}, s.lines, []line{{}})
	}
	return lines
}

func (v changeView) sections(r *report.Report) (sections []section) {
	// parts is what one source has.
	type parts struct {
		deferred []line
		handover []line
		all, own []report.Change
		repeats  []line
		hooks    []report.Hook
	}
	if r.Base.Ref != "" {
		v.phase = starting // the heading says that no server has verified anything
	}
	var sources []string
	bySource := map[string]*parts{}
	of := func(source string) *parts {
		if bySource[source] == nil {
			sources, bySource[source] = append(sources, source), &parts{}
		}
		return bySource[source]
	}
	for _, source := range r.Sources {
		if p := of(source.Name); source.Status == report.Deferred && v.phase != ended {
			p.deferred = []line{markedLine(span{yellow, "?"}, "deferred:", source.Message, "")}
		}
		of(source.Name).handover = v.handoverLines(source)
	}
	creates := 0
	for _, change := range r.Changes {
		p := of(change.Source)
		if p.all = append(p.all, change); change.Action == report.Create {
			creates++
		}
	}
	v.collapse = !v.verbose && creates > maxListedCreates
	for _, hook := range r.Hooks {
		p := of(hook.Source)
		p.hooks = append(p.hooks, hook)
	}
	repeats, rest := v.findRepeats(r.Changes)
	for _, change := range rest {
		p := of(change.Source)
		p.own = append(p.own, change)
	}
	shared := section{title: "In several sources"}
	for _, repeat := range repeats {
		if p := of(repeat.Source); repeat.isInOneSource() {
			p.repeats = append(p.repeats, v.repeatLines(repeat)...)
		} else {
			shared.lines = append(shared.lines, v.repeatLines(repeat)...)
		}
	}

	for _, source := range sources {
		p := bySource[source]
		lines := slices.Concat(p.deferred, v.objectLines(p.own), p.repeats, v.hookLines(p.hooks), p.handover, v.unverifiedLines(p.all))
		sections = append(sections, section{cmp.Or(source, noSource), lines})
	}
	return slices.DeleteFunc(append(sections, shared), func(s section) bool { return len(s.lines) == 0 })
}

func (v changeView) objectLines(changes []report.Change) (lines []line) {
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
	for _, change := range changes {
		b := batch{change.Kind, v.note(change)}
		head := objectLine(change.Action, change.String(), b.note)
		head.priority = priorityOf(change)
		switch {
		case !v.collapsible(change) || sizes[b] <= maxListedPerKind:
			lines = append(lines, head)
			lines = append(lines, v.bodyLines(change)...)
			lines = append(lines, fieldLines(change, head.priority, v.verbose)...)
		case !shown[b]:
			shown[b] = true
			lines = append(lines, objectLine(change.Action, Count(sizes[b], change.Kind+" object"), b.note))
		}
	}
	return lines
}

func (v changeView) collapsible(change report.Change) bool {
	return v.collapse && change.Action == report.Create && !change.Drift && change.Status != report.Failed && !isBinding(change)
}

// priorityOf is that of an object's own line. Labels alone make no workload or role important.
func priorityOf(change report.Change) priority {
	switch {
	case change.Action == report.Delete, change.Action == report.Replace, slices.ContainsFunc(change.Fields, changesImage):
		return essential
	case onlyLabels(change.Fields):
		return ordinary
	case isRBAC(change.Object), object.ID{Group: groupOf(change.Object), Kind: change.Kind}.PodSpecKeys() != nil:
		return important
	}
	return ordinary
}

func groupOf(o report.Object) string { return schema.FromAPIVersionAndKind(o.APIVersion, o.Kind).Group }

func isRBAC(o report.Object) bool { return groupOf(o) == "rbac.authorization.k8s.io" }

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
	return markedLine(mark, string(action), name, note)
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
	for _, name := range change.Secrets {
		notes = append(notes, "secret."+name+" has changed")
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
	for _, one := range hidden {
		for _, field := range one.Fields {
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
	for _, one := range hidden {
		lines = append(lines, line{indent: 2, priority: detail, spans: []span{{plain, withSource(one.Source, one.String())}}})
		for _, field := range one.Fields {
			lines = append(lines, fieldDiff(field, "hidden by", verbose)...)
		}
	}
	return append(lines, line{priority: detail})
}

func isEmpty(text string) bool { return text == "" }
