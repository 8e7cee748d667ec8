// Package ui turns a run's events and report into text for terminals, CI logs, pull
// requests and scripts. It escapes users' text, so that none of them interprets it.
package ui

import (
	"io"
	"os"
	"strings"

	"github.com/charmbracelet/x/ansi"
	"golang.org/x/term"

	"github.com/kdeploy/kdeploy/stacks/report"
)

// Output is a stream that people read.
type Output struct {
	w       io.Writer
	verbose bool
	colored bool
	// size is nil unless the stream is a terminal that can redraw lines.
	size func() (columns, rows int)
}

// NewOutput uses colours and live progress where w is a terminal.
// With verbose, nothing is collapsed or shortened.
func NewOutput(w io.Writer, verbose bool) *Output {
	o := &Output{w: w, verbose: verbose}
	if file, ok := w.(*os.File); ok && IsTerminal(file) && os.Getenv("TERM") != "dumb" {
		o.colored = os.Getenv("NO_COLOR") == ""
		o.size = func() (int, int) {
			columns, rows, err := term.GetSize(int(file.Fd()))
			if err != nil || columns == 0 || rows == 0 {
				return 80, 24
			}
			return columns, rows
		}
	}
	return o
}

// IsTerminal reports whether file is a terminal.
func IsTerminal(file *os.File) bool { return term.IsTerminal(int(file.Fd())) }

// Message prints a message, which may have several lines.
func (o *Output) Message(message string) error { return o.print(paragraph(0, span{}, message)) }

// Problems prints errors.
func (o *Output) Problems(problems []report.Problem) error { return o.print(o.problemLines(problems)) }

// width is where lists break. In a wide terminal they break sooner than at its edge, which is easier to read.
func (o *Output) width() int {
	const comfortable = 120
	if o.size == nil {
		return comfortable
	}
	columns, _ := o.size()
	return min(columns, comfortable)
}

func (o *Output) print(lines []line) error {
	if len(lines) == 0 {
		return nil
	}
	_, err := io.WriteString(o.w, o.format(lines))
	return err
}

func (o *Output) format(lines []line) string {
	var text strings.Builder
	for _, l := range lines {
		if l.stacked != nil && !o.fits(l) {
			text.WriteString(o.format(l.stacked))
		} else {
			text.WriteString(l.format(o.colored) + "\n")
		}
	}
	return text.String()
}

// fits is false only for a line that a terminal would wrap.
func (o *Output) fits(l line) bool {
	if o.size == nil {
		return true
	}
	columns, _ := o.size()
	return ansi.StringWidth(l.format(false)) <= columns
}

func withSource(source, message string) string {
	if source == "" || strings.HasPrefix(message, source+": ") {
		return message
	}
	return source + ": " + message
}
