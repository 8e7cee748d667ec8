package ui

import (
	"fmt"
	"html"
	"io"
	"slices"
	"strings"

	"github.com/kdeploy/kdeploy/stacks/report"
)

const (
	// A comment on GitHub holds 65,536 characters. Counting bytes is on the
	// safe side of that, and the rest is room for a script's own words.
	maxCommentBytes = 64_000
	maxMessageBytes = 10_000
	maxCommentRunes = 1000 // of one line
)

// Markdown prints a plan as a pull-request comment. Text from users goes only into code
// spans and blocks, where Markdown, HTML and @mentions have no effect.
func (o *Output) Markdown(r *report.Report) error {
	_, err := io.WriteString(o.w, o.comment(r, maxCommentBytes))
	return err
}

func (o *Output) comment(r *report.Report, limit int) string {
	// The comment is the same whether or not it is printed to a terminal.
	o = &Output{verbose: o.verbose}
	view, partLimit := o.changeView(previewing), min(maxMessageBytes, limit/7)
	command := "preview"
	if r.Base.Ref != "" {
		command = "diff"
	}
	text := "### kdeploy " + command
	if r.Deployment != "" {
		text += " of " + codeSpan(r.Deployment)
	}
	text += "\n" + codeBlock("text", headingLines(r), partLimit)
	if summary := describePlan(r); summary != "" {
		text += "\n**" + summary + "**\n"
	}
	text += overviewTable(overviewOf(r), partLimit)
	if len(r.Errors) > 0 {
		text += "\n**The " + command + " failed.**\n" + codeBlock("text", o.problemLines(r.Errors), partLimit)
	}
	text += codeBlock("text", view.impactLines(r.Impact), partLimit)
	text += codeBlock("text", o.warningLines(r.Warnings), partLimit)

	counts := map[string]string{}
	for _, row := range overviewOf(r) {
		counts[row.name()] = ": " + row.counts()
	}
	var blocks []block
	for _, s := range view.sections(r) {
		title := html.EscapeString(shorten(textLine(0, plain, s.title).format(false), maxValueRunes))
		blocks = append(blocks, diffBlock("<details><summary><code>"+title+"</code>"+counts[s.title]+"</summary>\n", s.lines, "\n</details>\n"))
	}
	blocks = append(blocks, diffBlock("", slices.Concat(extraLines(r.Extras, o.verbose), hiddenLines(r.Hidden, o.verbose), testLines(r.Tests)), ""))
	return text + fitBlocks(blocks, limit-len(text))
}

// codeSpan also suits a table's cell, which a pipe would end even inside a span.
func codeSpan(text string) string {
	const maxRunes = 300
	if text = strings.ReplaceAll(shorten(textLine(0, plain, text).format(false), maxRunes), "|", `\x7c`); text == "" {
		return ""
	}
	ticks := backticks(text, 1)
	if len(ticks) > 1 {
		text = " " + text + " "
	}
	return ticks + text + ticks
}

// overviewTable keeps the rows that delete something, or change a chart or an image, if not all fit in limit bytes.
func overviewTable(rows []*overviewRow, limit int) string {
	if len(rows) == 0 {
		return ""
	}
	table := block{opening: "\n| source | chart | changes | images | restarts |\n| --- | --- | --- | --- | --- |\n"}
	for _, row := range rows {
		versions, caution := row.versions()
		chart, counts, rank := codeSpan(versions), row.counts(), ordinary
		if caution != "" {
			chart += " **" + caution + "**"
		}
		if row.destroys() {
			counts = "**" + counts + "**"
		}
		images, more := row.imageTexts(maxImages)
		for i, image := range images {
			images[i] = codeSpan(image)
		}
		if more > 0 {
			images = append(images, fmt.Sprintf("and %d more", more))
		}
		if row.destroys() || len(images) > 0 || row.chart.Previous != "" {
			rank = essential
		}
		cells := []string{codeSpan(row.name()), chart, counts, strings.Join(images, "<br>"), row.restartText()}
		table.lines = append(table.lines, blockLine{"| " + strings.Join(cells, " | ") + " |\n", rank})
	}
	return fitBlocks([]block{table}, limit)
}

// block is a part of a comment whose lines can be left out. Without any line it is left out whole.
type block struct {
	opening, closing string
	lines            []blockLine
}

type blockLine struct {
	text     string
	priority priority
}

func fencedBlock(language string, lines []line) (b block) {
	for len(lines) > 0 && len(lines[len(lines)-1].spans) == 0 {
		lines = lines[:len(lines)-1]
	}
	fence := "```"
	for _, l := range lines {
		text := shorten(l.format(false), maxCommentRunes) + "\n"
		b.lines, fence = append(b.lines, blockLine{text, l.priority}), backticks(text, len(fence))
	}
	b.opening, b.closing = "\n"+fence+language+"\n", fence+"\n"
	return b
}

// codeBlock fences as many lines as fit in limit bytes.
func codeBlock(language string, lines []line, limit int) string {
	return fitBlocks([]block{fencedBlock(language, lines)}, limit)
}

// diffBlock moves each line's mark to the first column, where it colours the line.
func diffBlock(opening string, lines []line, closing string) block {
	moved := slices.Clone(lines)
	for i, l := range moved {
		if mark := strings.ReplaceAll(l.mark.text, "~", "!"); mark != "" {
			moved[i] = line{spans: append([]span{{plain, mark + strings.Repeat(" ", l.indent+1)}}, l.spans...), priority: l.priority}
		}
	}
	b := fencedBlock("diff", moved)
	if opening != "" {
		b.opening, b.closing = "\n"+opening+b.opening, b.closing+closing
	}
	return b
}

// fitBlocks prints as many lines as fit in limit bytes. It chooses them by priority, across all blocks.
func fitBlocks(blocks []block, limit int) string {
	const note = "\n_%s left out to fit a comment. Run it without `--markdown` to see all._\n"
	room, cut := limit-len(note)-len("1000000 lines"), 0
	kept := make([]map[int]bool, len(blocks))
	for rank := essential; rank <= detail; rank++ {
		for i, b := range blocks {
			for j, l := range b.lines {
				if l.priority != rank {
					continue
				}
				if room -= len(l.text); kept[i] == nil {
					room -= len(b.opening) + len(b.closing)
				}
				if room < 0 {
					cut++
				} else if kept[i] == nil {
					kept[i] = map[int]bool{j: true}
				} else {
					kept[i][j] = true
				}
			}
		}
	}
	var text strings.Builder
	for i, b := range blocks {
		if kept[i] == nil {
			continue
		}
		text.WriteString(b.opening)
		for j, l := range b.lines {
			if kept[i][j] {
				text.WriteString(l.text)
			}
		}
		text.WriteString(b.closing)
	}
	if cut > 0 {
		fmt.Fprintf(&text, note, Count(cut, "line"))
	}
	return text.String()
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
