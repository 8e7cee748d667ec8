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

// rank says which lines go first where a report must be cut to size.
type rank int

const (
	essential rank = iota
	ordinary
	detail
)

type line struct {
	indent int
	// mark is the sign that opens a line of a diff.
	mark  span
	spans []span
	rank  rank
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
			text.WriteString("\x1b[" + string(s.color) + "m" + visible(s.text) + "\x1b[0m")
		} else {
			text.WriteString(visible(s.text))
		}
	}
	return defuse(strings.TrimRight(text.String(), " "))
}

// visible spells out the characters that would steer a terminal.
func visible(text string) string {
	var out strings.Builder
	for _, r := range text {
		switch {
		case r == '\t':
			out.WriteString("    ")
		case steers(r):
			out.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		default:
			out.WriteRune(r)
		}
	}
	return out.String()
}

func steers(r rune) bool {
	return unicode.IsControl(r) || r > unicode.MaxLatin1 && unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}

// logCommand is how GitHub Actions, Azure Pipelines and TeamCity find a
// command anywhere in a line of a log.
var logCommand = regexp.MustCompile(`#(#[A-Za-z]*)\[`)

// defuse breaks a CI log command with a backslash. GitHub Actions also takes a
// line for one if it starts with two colons, however far it is indented.
func defuse(text string) string {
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
