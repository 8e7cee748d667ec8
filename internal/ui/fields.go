package ui

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/pmezard/go-difflib/difflib"
	"sigs.k8s.io/yaml"

	"github.com/kdeploy/kdeploy/stacks/report"
)

const (
	fieldIndent = 6

	// Verbose output ignores these limits.
	maxFields       = 30
	maxSchemaFields = 10
	maxValueRunes   = 120
	maxDiffLines    = 40
	maxYAMLBytes    = 16 << 10

	// The line matcher is quadratic at worst, so it gets no more than this.
	maxMatchedLines = 20_000
)

// NullChange describes a field whose old and new value are both nil in a report.
const NullChange = "an explicit null is added or removed"

// fieldLines shows the differences of one object, whose own line has the given priority. An image is never left out.
func fieldLines(change report.Change, ofObject priority, verbose bool) []line {
	fields := change.Fields
	var lines, closing []line
	if !verbose && change.Kind == "CustomResourceDefinition" {
		fields, closing = foldSchema(fields)
	}
	more := 0
	for i, field := range fields {
		rank := detail
		switch {
		case changesImage(field):
			rank = essential
		case i >= maxFields && !verbose:
			more++
			continue
		case ofObject <= important:
			rank = important
		}
		for _, l := range fieldDiff(field, "set by", verbose) {
			l.priority = rank
			lines = append(lines, l)
		}
	}
	if more > 0 {
		closing = append(closing, omitted(fieldIndent, Count(more, "more field")))
	}
	return append(lines, closing...)
}

func isSchemaField(field report.Field) bool { return strings.Contains(field.Path, "openAPIV3Schema") }

func changesImage(field report.Field) bool { return len(imagesIn(field)) > 0 }

// foldSchema sums up a CRD's schema, so that the fields around it stand out.
func foldSchema(fields []report.Field) (others []report.Field, summary []line) {
	var added, removed, changed int
	for _, field := range fields {
		switch {
		case !isSchemaField(field):
			others = append(others, field)
		case field.Old == nil:
			added++
		case field.New == nil:
			removed++
		default:
			changed++
		}
	}
	total := added + removed + changed
	if total <= maxSchemaFields {
		return fields, nil
	}
	counts := listTallies(tally{added, "added"}, tally{removed, "removed"}, tally{changed, "changed"})
	return others, []line{omitted(fieldIndent, fmt.Sprintf("%d fields of the schema: %s", total, counts))}
}

func omitted(indent int, what string) line {
	l := textLine(indent, faint, "... "+what+" (-v shows all)")
	l.priority = detail
	return l
}

// fieldDiff shows "path: old => new", or the path above a line diff. Attribution is the
// words before the name of the field's transform, such as "set by".
func fieldDiff(field report.Field, attribution string, verbose bool) []line {
	head := line{indent: fieldIndent, priority: detail, spans: []span{{plain, field.Path + ":"}}}
	var body []line
	var origin []span
	if field.Transform != "" {
		origin = []span{{faint, fmt.Sprintf("  (%s %s)", attribution, field.Transform)}}
	}
	before, after := asJSON(field.Old), asJSON(field.New)
	oldLines, newLines, byLine := asLines(field, max(len(before), len(after)), verbose)
	switch {
	case field.Old == nil && field.New == nil:
		head.spans = append(head.spans, span{plain, " " + NullChange})
	case byLine:
		body = lineDiff(oldLines, newLines, verbose)
	default:
		if !verbose {
			before, after = excerpts(before, after)
		}
		head.stacked = []line{
			{indent: fieldIndent, spans: slices.Concat(head.spans, origin)},
			{indent: fieldIndent + 2, spans: []span{{red, before}, {plain, " =>"}}},
			{indent: fieldIndent + 2, spans: []span{{green, after}}},
		}
		head.spans = append(head.spans, span{plain, " "}, span{red, before}, span{plain, " => "}, span{green, after})
	}
	head.spans = append(head.spans, origin...)
	return append([]line{head}, body...)
}

func asJSON(value any) string {
	if value == nil {
		return "(none)"
	}
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return fmt.Sprint(value)
	}
	return strings.TrimSuffix(text.String(), "\n")
}

// asLines splits values that read better line by line: text of several lines,
// and maps and lists, as YAML, that are too long for one. size is their length as JSON.
func asLines(field report.Field, size int, verbose bool) (before, after []string, ok bool) {
	oldText, wasText := field.Old.(string)
	newText, isText := field.New.(string)
	switch {
	case (wasText || field.Old == nil) && (isText || field.New == nil):
		if !strings.Contains(oldText, "\n") && !strings.Contains(newText, "\n") {
			return nil, nil, false
		}
	case wasText || isText || size <= maxValueRunes || size > maxYAMLBytes && !verbose:
		return nil, nil, false
	default:
		oldText, newText = asYAML(field.Old), asYAML(field.New)
	}
	before, after = splitLines(oldText), splitLines(newText)
	if oldText != "" && newText != "" && strings.HasSuffix(oldText, "\n") != strings.HasSuffix(newText, "\n") {
		const note = "(no newline at the end)"
		if strings.HasSuffix(oldText, "\n") {
			after = append(after, note)
		} else {
			before = append(before, note)
		}
	}
	// The texts are equal when both are masked, and their line diff would be empty.
	return before, after, oldText != newText && len(before)+len(after) <= maxMatchedLines
}

func asYAML(value any) string {
	if value == nil {
		return ""
	}
	text, err := yaml.Marshal(value)
	if err != nil {
		return fmt.Sprint(value)
	}
	return string(text)
}

func splitLines(text string) []string {
	if text == "" {
		return nil
	}
	return strings.Split(strings.TrimSuffix(text, "\n"), "\n")
}

func lineDiff(before, after []string, verbose bool) []line {
	const indent, context = fieldIndent + 2, 2
	var lines []line
	add := func(mark string, c color, texts []string, counterparts []string) {
		for i, text := range texts {
			if !verbose {
				other := ""
				if len(counterparts) == len(texts) {
					other = counterparts[i]
				}
				text, _ = excerpts(text, other)
			}
			lines = append(lines, line{indent: indent, priority: detail, mark: span{c, mark}, spans: []span{{c, text}}})
		}
	}
	for i, hunk := range difflib.NewMatcher(before, after).GetGroupedOpCodes(context) {
		if i > 0 || hunk[0].I1 > 0 {
			add("@", cyan, []string{fmt.Sprintf("line %d", hunk[0].J1+1)}, nil)
		}
		for _, op := range hunk {
			removed, added := before[op.I1:op.I2], after[op.J1:op.J2]
			if op.Tag == 'e' {
				add(" ", faint, added, nil)
				continue
			}
			add("-", red, removed, added)
			add("+", green, added, removed)
		}
	}
	if !verbose && len(lines) > maxDiffLines {
		return append(lines[:maxDiffLines], omitted(indent, Count(len(lines)-maxDiffLines, "more line")))
	}
	return lines
}

// excerpts shortens two long values to the place where they start to differ.
func excerpts(a, b string) (string, string) {
	const lead = 20
	shared := 0
	for shared < min(len(a), len(b)) && a[shared] == b[shared] {
		shared++
	}
	start := 0
	if shared > maxValueRunes-lead && a != b {
		start = shared - lead
		for start > 0 && !utf8.RuneStart(a[start]) {
			start--
		}
	}
	return excerpt(a, start), excerpt(b, start)
}

func excerpt(text string, start int) string {
	length := utf8.RuneCountInString(text)
	// The note on its length would be longer than what is cut from a value that is barely too long.
	if length <= maxValueRunes+len("... (100 characters)") {
		return text
	}
	shown := shorten(text[start:], maxValueRunes)
	if start > 0 {
		shown = "..." + shown
	}
	return fmt.Sprintf("%s (%d characters)", shown, length)
}

func shorten(text string, limit int) string {
	for i := range text {
		if limit == 0 {
			return text[:i] + "..."
		}
		limit--
	}
	return text
}
