package ui

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/kdeploy/kdeploy/stacks/report"
)

const (
	// A comment on GitHub holds 65,536 characters. Counting bytes is on the
	// safe side of that, and the rest is room for a script's own words.
	maxCommentBytes = 64_000
	maxMessageBytes = 12_000
	maxCommentRunes = 1000 // of one line
)

// Markdown prints a plan as a pull-request comment. Text from users goes only into code
// spans and blocks, where Markdown, HTML and @mentions have no effect.
func (o *Output) Markdown(r *report.Report) error {
	_, err := io.WriteString(o.w, o.comment(r, maxCommentBytes))
	return err
}

func (o *Output) comment(r *report.Report, limit int) string {
	messageLimit := min(maxMessageBytes, limit/5)
	text := "### kdeploy preview"
	if r.Deployment != "" {
		name := shorten(textLine(0, plain, r.Deployment).format(false), maxValueRunes)
		ticks := backticks(name, 1)
		text += " of " + ticks + " " + name + " " + ticks
	}
	text += "\n" + codeBlock("text", headingLines(r), messageLimit)
	if summary := describePlan(r); summary != "" {
		text += "\n**" + summary + "**\n"
	}
	if len(r.Errors) > 0 {
		text += "\n**The preview failed.**\n" + codeBlock("text", problemLines(r.Errors), messageLimit)
	}
	var warnings []line
	for _, warning := range r.Warnings {
		warnings = append(warnings, warningLines(warning)...)
	}
	text += codeBlock("text", warnings, messageLimit)

	changes := slices.Concat(changeLines(r, previewing, o.verbose), extraLines(r.Extras, o.verbose), hiddenLines(r.Hidden, o.verbose), testLines(r.Tests))
	for i := range changes {
		changes[i] = forDiffBlock(changes[i])
	}
	return text + codeBlock("diff", changes, limit-len(text))
}

// forDiffBlock moves a line's mark to the first column, where it colours the line.
func forDiffBlock(l line) line {
	if l.mark.text == "" {
		return l
	}
	mark := l.mark.text
	if mark == "~" {
		mark = "!"
	}
	spans := append([]span{{plain, mark + strings.Repeat(" ", l.indent+1)}}, l.spans...)
	return line{spans: spans, priority: l.priority}
}

// codeBlock fences as many lines as fit in limit bytes, choosing them by priority.
func codeBlock(language string, lines []line, limit int) string {
	if len(lines) == 0 {
		return ""
	}
	texts := make([]string, len(lines))
	for i, l := range lines {
		texts[i] = shorten(l.format(false), maxCommentRunes) + "\n"
	}
	fence := backticks(strings.Join(texts, ""), 3)
	const frame = 150 // the language, and the note on what is left out
	room := limit - 2*len(fence) - frame

	cut := 0
	for _, r := range []priority{essential, ordinary, detail} {
		for i, l := range lines {
			if l.priority != r {
				continue
			}
			if room -= len(texts[i]); room < 0 {
				texts[i] = ""
				cut++
			}
		}
	}
	block := fmt.Sprintf("\n%s%s\n%s\n%s\n", fence, language, strings.TrimRight(strings.Join(texts, ""), "\n"), fence)
	if cut > 0 {
		block += fmt.Sprintf("\n_%s left out to fit a comment. Run `kdeploy preview` to see all._\n", Count(cut, "line"))
	}
	return block
}

// backticks returns a delimiter that is longer than any run of backticks in text.
func backticks(text string, atLeast int) string {
	run := 0
	for _, r := range text {
		if r != '`' {
			run = 0
			continue
		}
		run++
		atLeast = max(atLeast, run+1)
	}
	return strings.Repeat("`", atLeast)
}
