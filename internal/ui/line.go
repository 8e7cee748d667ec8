package ui

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode"
)

// color is the parameter of an ANSI graphics sequence.
type color string

const (
	plain   color = ""
	bold    color = "1"
	faint   color = "2"
	red     color = "31"
	green   color = "32"
	yellow  color = "33"
	magenta color = "35"
	cyan    color = "36"
)

// span is raw text. Only line.format turns it into output, so no view can
// forget to escape it.
type span struct {
	color color
	text  string
}

// priority decides which lines are kept when a report must be cut to size. Detail is dropped first.
type priority int

const (
	// essential is for deletions, replacements and images.
	essential priority = iota
	// important is for workloads and RBAC.
	important
	ordinary
	detail
)

type line struct {
	indent int
	// mark is the sign that opens a line of a diff.
	mark     span
	spans    []span
	priority priority
	// stacked replaces the line in a terminal that it does not fit.
	stacked []line
}

func textLine(indent int, c color, text string) line {
	return line{indent: indent, spans: []span{{c, text}}}
}

// paragraph puts label before the first line of text, and aligns the others.
func paragraph(indent int, label span, text string) []line {
	var lines []line
	for part := range strings.SplitSeq(strings.TrimRight(text, "\r\n"), "\n") {
		body := span{plain, strings.TrimSuffix(part, "\r")}
		if lines == nil {
			lines = append(lines, line{indent: indent, spans: []span{label, body}})
		} else {
			lines = append(lines, line{indent: indent + len(label.text), spans: []span{body}})
		}
	}
	return lines
}

func (l line) format(colored bool) string {
	spans := l.spans
	if l.mark.text != "" {
		spans = append([]span{l.mark, {plain, " "}}, spans...)
	}
	var text strings.Builder
	text.WriteString(strings.Repeat(" ", l.indent))
	for _, s := range spans {
		if colored && s.color != plain && s.text != "" {
			text.WriteString("\x1b[" + string(s.color) + "m" + escapeControls(s.text) + "\x1b[0m")
		} else {
			text.WriteString(escapeControls(s.text))
		}
	}
	return escapeLogCommands(strings.TrimRight(text.String(), " "))
}

// Escape is for text that another program prints. It escapes each line as this package's own output is.
func Escape(text string) string {
	var lines []string
	for _, l := range paragraph(0, span{}, text) {
		lines = append(lines, l.format(false))
	}
	return strings.Join(lines, "\n")
}

// escapeControls writes the characters that a terminal would act on as Go escapes.
func escapeControls(text string) string {
	var out strings.Builder
	for _, r := range text {
		switch {
		case r == '\t':
			out.WriteString("    ")
		case isTerminalControl(r):
			out.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		default:
			out.WriteRune(r)
		}
	}
	return out.String()
}

func isTerminalControl(r rune) bool {
	return unicode.IsControl(r) || r > unicode.MaxLatin1 && unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}

// logCommand matches what GitHub Actions, Azure Pipelines and TeamCity treat as a command
// anywhere in a log line.
var logCommand = regexp.MustCompile(`#(#[A-Za-z]*)\[`)

// escapeLogCommands disables CI log commands with a backslash. GitHub Actions also treats
// a line as a command if it starts with two colons, however far it is indented.
func escapeLogCommands(text string) string {
	if strings.HasPrefix(strings.TrimSpace(text), "::") {
		text = strings.Replace(text, "::", `\::`, 1)
	}
	return logCommand.ReplaceAllString(text, `#${1}\[`)
}

// Count is a number with its noun, such as "1 object" or "3 objects".
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// tally is a number with the words that follow it.
type tally struct {
	n     int
	words string
}

// listTallies leaves out the zeros: "3 created, 1 updated".
func listTallies(tallies ...tally) string {
	var parts []string
	for _, t := range tallies {
		if t.n > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", t.n, t.words))
		}
	}
	return strings.Join(parts, ", ")
}
