package ui

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/kdeploy/kdeploy/stacks/report"
)

const (
	// minRepeats is the number of objects from which something that they share is said once.
	minRepeats = 3
	// A list of names is cut at maxNames. Objects that only share labels are counted by kind from maxLabelledNames on.
	maxNames, maxLabelledNames = 30, 7
)

// repeat is what several objects have in common: an action with its note, and the same changes to fields.
type repeat struct {
	// Change is that of the first object, with only the shared fields.
	report.Change
	members []report.Change
}

// groupBy keeps the order in which the keys first appear.
func groupBy[T any, K comparable](items []T, keyOf func(T) K) (groups [][]T) {
	positions := map[K]int{}
	for _, item := range items {
		key := keyOf(item)
		if _, known := positions[key]; !known {
			positions[key], groups = len(groups), append(groups, nil)
		}
		groups[positions[key]] = append(groups[positions[key]], item)
	}
	return groups
}

// findRepeats takes what repeats out of the changes. An object that has nothing of its own left is not among the rest.
// A deletion, a replacement and a failure always have a line of their own.
func (v changeView) findRepeats(changes []report.Change) (repeats []repeat, rest []report.Change) {
	// A use is one field of one change. A change without fields has one use, with the field -1.
	type use struct{ change, field int }
	var uses []use
	for i, change := range changes {
		if v.verbose || change.Status == report.Failed || !slices.Contains([]report.Action{report.Update, report.Adopt, report.Keep}, change.Action) {
			continue
		}
		if len(change.Fields) == 0 {
			uses = append(uses, use{i, -1})
		}
		for j, field := range change.Fields {
			if !isSchemaField(field) {
				uses = append(uses, use{i, j})
			}
		}
	}
	same := groupBy(uses, func(u use) [6]string {
		change := changes[u.change]
		if u.field < 0 {
			return [6]string{string(change.Action), v.note(change)}
		}
		field := change.Fields[u.field]
		return [6]string{string(change.Action), v.note(change), field.Path, asJSON(field.Old), asJSON(field.New), field.Transform}
	})
	same = slices.DeleteFunc(same, func(group []use) bool { return len(group) < minRepeats })

	taken := map[use]bool{}
	membersOf := func(group []use) string {
		var members strings.Builder
		for _, u := range group {
			fmt.Fprint(&members, u.change, " ")
		}
		return members.String()
	}
	for _, groups := range groupBy(same, membersOf) {
		r := repeat{Change: changes[groups[0][0].change]}
		r.Fields = nil
		for _, u := range groups[0] {
			r.members = append(r.members, changes[u.change])
		}
		for _, group := range groups {
			if first := group[0]; first.field >= 0 {
				r.Fields = append(r.Fields, changes[first.change].Fields[first.field])
			}
			for _, u := range group {
				taken[u] = true
			}
		}
		repeats = append(repeats, r)
	}
	for i, change := range changes {
		var own []report.Field
		for j, field := range change.Fields {
			if !taken[use{i, j}] {
				own = append(own, field)
			}
		}
		if len(own) > 0 || len(change.Fields) == 0 && !taken[use{i, -1}] {
			change.Fields = own
			rest = append(rest, change)
		}
	}
	return repeats, rest
}

// isInOneSource is false for a repeat that belongs under no source's heading.
func (r repeat) isInOneSource() bool {
	return !slices.ContainsFunc(r.members, func(member report.Change) bool { return member.Source != r.Source })
}

func (v changeView) repeatLines(r repeat) []line {
	rank := detail
	var names []string
	for _, member := range r.members {
		member.Fields = r.Fields
		rank, names = min(rank, priorityOf(member)), append(names, member.String())
	}
	if onlyLabels(r.Fields) && r.Action == report.Update && len(names) >= maxLabelledNames {
		names = countByKind(r.members)
	}
	head := objectLine(r.Action, Count(len(r.members), "object"), v.note(r.Change))
	head.priority = rank
	return slices.Concat([]line{head}, v.nameLines(names, rank), fieldLines(r.Change, rank, false))
}

func onlyLabels(fields []report.Field) bool {
	return len(fields) > 0 && !slices.ContainsFunc(fields, func(field report.Field) bool { return !strings.HasPrefix(field.Path, "metadata.labels") })
}

func countByKind(changes []report.Change) (counts []string) {
	groups := groupBy(changes, func(change report.Change) string { return change.Kind })
	slices.SortStableFunc(groups, func(a, b []report.Change) int { return cmp.Compare(len(b), len(a)) })
	for _, group := range groups {
		counts = append(counts, fmt.Sprint(len(group), " ", group[0].Kind))
	}
	return counts
}

// nameLines fills lines with the names of the objects that the line above counts.
func (v changeView) nameLines(names []string, rank priority) (lines []line) {
	const indent = 4
	if len(names) > maxNames && !v.verbose {
		names = append(names[:maxNames:maxNames], fmt.Sprintf("and %d more (-v shows all)", len(names)-maxNames))
	}
	for _, text := range fill(names, v.width-indent) {
		lines = append(lines, line{indent: indent, priority: rank, spans: []span{{faint, text}}})
	}
	return lines
}

// fill joins items with commas, in lines of up to width bytes, and breaks no item.
func fill(items []string, width int) (lines []string) {
	for i, item := range items {
		if i < len(items)-1 {
			item += ","
		}
		if last := len(lines) - 1; last >= 0 && len(lines[last])+1+len(item) <= width {
			lines[last] += " " + item
		} else {
			lines = append(lines, item)
		}
	}
	return lines
}
