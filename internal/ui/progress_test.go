package ui

import (
	"context"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/charmbracelet/x/ansi"

	"github.com/kdeploy/kdeploy/stacks/report"
)

// testProgress is a Progress on a clock that the test moves.
type testProgress struct {
	*Progress
	clock time.Time
	text  strings.Builder
}

// newTestProgress is on a terminal unless columns is 0.
func newTestProgress(columns, rows int) *testProgress {
	r := &testProgress{clock: time.Unix(1000, 0)}
	out := &Output{w: &r.text}
	if columns > 0 {
		out.size = func() (int, int) { return columns, rows }
	}
	r.Progress = newProgress(out, func() time.Time { return r.clock })
	return r
}

func (r *testProgress) advanceClock(d time.Duration) {
	for range d / tickInterval {
		r.clock = r.clock.Add(tickInterval)
		r.tick()
	}
}

func (r *testProgress) stages(unit string, stages ...report.Stage) {
	for _, stage := range stages {
		r.Event(report.Event{Unit: unit, Stage: stage})
	}
}

// screen plays the output on a terminal that knows only what the display may use.
func (r *testProgress) screen(t *testing.T) string {
	t.Helper()
	lines, row, column := []string{""}, 0, 0
	for _, token := range regexp.MustCompile(`(?s)\x1b\[\d*[AJK]|.`).FindAllString(r.text.String(), -1) {
		switch {
		case token == "\r":
			column = 0
		case token == "\n":
			if row, column = row+1, 0; row == len(lines) {
				lines = append(lines, "")
			}
		case token == "\x1b":
			t.Fatalf("an unexpected sequence in %q", r.text.String())
		case token == "\x1b[K":
			lines[row] = lines[row][:column]
		case token == "\x1b[J":
			lines = append(lines[:row], lines[row][:column])
		case token[0] == '\x1b':
			up, _ := strconv.Atoi(token[2 : len(token)-1]) // no number means 1
			row -= max(up, 1)
		default:
			lines[row] = lines[row][:column] + token + lines[row][min(column+len(token), len(lines[row])):]
			column += len(token)
		}
	}
	return strings.Join(lines, "\n")
}

func TestUnchangedUnitsStayQuiet(t *testing.T) {
	for _, r := range []*testProgress{newTestProgress(0, 0), newTestProgress(80, 24)} {
		r.stages("", report.StageRendering, report.StagePlanning)
		r.stages("app", report.StageQueued, report.StageWaiting, report.StageDetail)
		r.advanceClock(time.Second)
		r.stages("app", report.StageDone)
		r.Close()
		wantText(t, r.screen(t), "")
	}
}

func TestAnUndoIsTimedFromItsOwnStart(t *testing.T) {
	r := newTestProgress(0, 0)
	r.stages("app", report.StageApplying, report.StageDone)
	r.clock = r.clock.Add(time.Minute)
	r.Restart()
	r.stages("app", report.StageApplying)
	r.advanceClock(time.Second)
	r.stages("app", report.StageDone)
	wantText(t, r.screen(t), "app: applying\napp: done\napp: applying\napp: done (1s)\n")
}

func TestTheLogIsRateLimited(t *testing.T) {
	r := newTestProgress(0, 0)
	for done := range 250 {
		r.Event(report.Event{Unit: "crds-0", Stage: report.StageApplying, Done: done, Total: 250})
		r.advanceClock(tickInterval)
	}
	r.Event(report.Event{Unit: "crds-0", Stage: report.StageWaiting, Message: "Job/x:\nrunning"})
	r.advanceClock(3 * time.Second)
	r.stages("crds-0", report.StageDone)
	wantText(t, r.text.String(), `
crds-0: applying 0/250
crds-0: applying 99/250 (10s)
crds-0: applying 199/250 (20s)
crds-0: waiting (27s): Job/x: running
crds-0: done (28s)
`)
}

func TestTheLogIsNeverSilentForThirtySeconds(t *testing.T) {
	for want, event := range map[string]report.Event{
		"app: waiting":  {Unit: "app", Stage: report.StageWaiting},
		"locking":       {Stage: report.StageLocking},
		"still working": {Unit: "app", Stage: report.StageQueued},
	} {
		r := newTestProgress(0, 0)
		r.Event(event)
		for range 10 {
			r.text.Reset()
			r.advanceClock(29 * time.Second)
			wantParts(t, r.text.String(), want)
		}
	}
}

func TestEachWarningIsPrintedOnce(t *testing.T) {
	r := newTestProgress(0, 0)
	r.Event(report.Event{Stage: report.StageWarning, Message: "early"})
	r.Event(report.Event{Unit: "app", Stage: report.StageWarning, Message: "odd"})
	r.Warn("early", "odd", "app: odd", "late", "late")
	wantText(t, r.text.String(), "warning: early\nwarning: app: odd\nwarning: late\n")
}

func TestTheLiveDisplayLeavesOnlyWhatHappened(t *testing.T) {
	r := newTestProgress(80, 24)
	r.stages("issuers", report.StageQueued)
	r.stages("crds-0", report.StageApplying)
	r.Event(report.Event{Unit: "argocd", Stage: report.StageWaiting, Done: 3, Total: 7, Message: "Deployment/web"})
	r.advanceClock(time.Second)
	r.Warn("careful")
	r.stages("crds-0", report.StageDone)
	r.advanceClock(3 * time.Second)
	const kept = "warning: careful\ncrds-0: done (1s)\n"
	wantText(t, r.screen(t), kept+"  argocd   waiting 3/7 (4s): Deployment/web\n  issuers  queued\n| 1 of 3 finished (4s)")
	r.Close()
	wantText(t, r.screen(t), kept)
}

func TestTheLiveDisplayFitsTheWindow(t *testing.T) {
	for _, size := range [][2]int{{80, 24}, {40, 5}, {10, 2}, {4, 1}} {
		r := newTestProgress(size[0], size[1])
		for i := range 50 {
			r.stages(fmt.Sprint("source-", i), report.StageQueued)
		}
		r.Event(report.Event{Unit: "source-49", Stage: report.StageWaiting, Message: strings.Repeat("界", 200)})
		r.advanceClock(time.Second)
		lines := strings.Split(r.screen(t), "\n")
		if len(lines) > size[1] {
			t.Errorf("%d lines in a window of %v", len(lines), size)
		}
		for _, l := range lines {
			if ansi.StringWidth(l) >= size[0] {
				t.Errorf("%q wraps in a window of %v", l, size)
			}
		}
		if size[0] == 80 {
			wantParts(t, r.screen(t), "source-49  waiting", "28 more not shown")
		}
	}
}

func TestNothingIsPrintedOverAQuestion(t *testing.T) {
	r := newTestProgress(80, 24)
	r.stages("", report.StagePlanning)
	r.advanceClock(time.Second)
	r.Pause(func() {
		r.Warn("meanwhile")
		r.advanceClock(time.Minute)
		wantText(t, r.screen(t), "")
	})
	wantText(t, r.screen(t), "warning: meanwhile\n")
}

func TestOnlyAClearYesConfirms(t *testing.T) {
	plan := reportOf(change(report.Delete, "app", "Service", "web"))
	for answer, want := range map[string]bool{"y\n": true, " YES\r\n": true, "\n": false, "n\n": false, "yy\n": false, "y": false, "": false} {
		var text strings.Builder
		if got := NewOutput(&text, false).Confirm(t.Context(), strings.NewReader(answer), plan, "Go ahead?"); got != want {
			t.Errorf("%q confirms: %v", answer, got)
		}
		wantParts(t, text.String(), "- delete Service/ns/web", "Go ahead? [y/N] ")
	}
}

func TestAnInterruptEndsTheQuestion(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	silent, keyboard := io.Pipe()
	defer func() { _ = keyboard.Close() }()
	if NewOutput(io.Discard, false).Confirm(ctx, silent, reportOf(), "Go ahead?") {
		t.Error("confirmed without an answer")
	}
}
