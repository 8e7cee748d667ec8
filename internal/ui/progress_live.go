package ui

import (
	"fmt"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/kdeploy/kdeploy/stacks/report"
)

// The live display only writes. It leaves the terminal's modes and the cursor
// as they are, so Ctrl-C works and a killed run leaves nothing to restore.

// draw replaces the frame on the screen. Finished units have scrolled out of it.
func (p *Progress) draw() {
	columns, rows := p.out.size()
	var frame []string
	for _, l := range p.liveLines(max(rows-1, 1), columns/3) {
		// A wrapped line would break the count of rows. The margin is for an echoed ^C.
		frame = append(frame, ansi.Truncate(l.format(p.out.colored), max(columns-3, 1), "..."))
	}
	if len(frame) == 0 {
		p.erase()
	} else if !slices.Equal(frame, p.frame) {
		p.write(p.rewind() + strings.Join(frame, ansi.EraseLineRight+"\n") + ansi.EraseScreenBelow)
		p.frame = frame
	}
}

func (p *Progress) erase() {
	if len(p.frame) > 0 {
		p.write(p.rewind() + ansi.EraseScreenBelow)
		p.frame = nil
	}
}

// rewind moves the cursor from the end of the frame to its start. Lines have
// wrapped if the window has become narrower.
func (p *Progress) rewind() string {
	columns, _ := p.out.size()
	rows := 0
	for _, text := range p.frame {
		rows += max((ansi.StringWidth(text)+columns-1)/columns, 1)
	}
	if rows <= 1 {
		return "\r"
	}
	return "\r" + ansi.CursorUp(rows-1)
}

// liveLines returns a line for each unfinished unit, active ones first, and then a footer for the run.
func (p *Progress) liveLines(rows, maxNameWidth int) []line {
	now := p.now()
	active, queued, finished := p.countUnits()
	shown := slices.Concat(active, queued)
	if len(shown) == 0 && !p.run.active() {
		return nil
	}
	unseen := max(len(shown)-(rows-1), 0)
	shown = shown[:len(shown)-unseen]

	width := 0
	for _, u := range shown {
		width = min(max(width, len(u.Unit)), maxNameWidth)
	}
	var lines []line
	for _, u := range shown {
		name := span{bold, fmt.Sprintf("%-*s  ", width, u.Unit)}
		lines = append(lines, line{indent: 2, spans: append([]span{name}, u.describe(now)...)})
	}

	const spinner = `|/-\`
	turn := int(now.Sub(p.started)/tickInterval) % len(spinner)
	footer := line{mark: span{cyan, spinner[turn : turn+1]}}
	if p.run.active() {
		footer.spans = p.run.describe(now)
	} else {
		footer.spans = []span{
			{plain, fmt.Sprintf("%d of %d finished", finished, len(p.units))},
			{faint, " (" + elapsed(now.Sub(p.started)) + ")"},
		}
	}
	if unseen > 0 {
		footer.spans = append(footer.spans, span{faint, fmt.Sprintf(", %d more not shown", unseen)})
	}
	return append(lines, footer)
}

func (p *Progress) countUnits() (active, queued []*unit, finished int) {
	for _, u := range p.units {
		switch {
		case u.active():
			active = append(active, u)
		case u.Stage == report.StageQueued:
			queued = append(queued, u)
		default:
			finished++
		}
	}
	return active, queued, finished
}
