package ui

import (
	"fmt"
	"io"
	"strings"
	"sync"
	"time"

	"github.com/kdeploy/kdeploy/stacks/report"
)

const (
	tickInterval = 100 * time.Millisecond
	// A unit that changes nothing is mentioned only if it takes longer than this.
	quietPeriod = 2 * time.Second
)

// Progress shows a run's events: live on a terminal, and as plain lines
// elsewhere. It is safe for concurrent use. It ignores errors in writing,
// because a lost log must not stop a deployment.
type Progress struct {
	out  *Output
	now  func() time.Time
	stop func()

	mu      sync.Mutex
	started time.Time
	// run holds the stage of the run as a whole. It is empty while units are active.
	run    unit
	units  []*unit
	byName map[string]*unit
	warned map[string]bool
	// While paused, lines are buffered.
	paused    bool
	buffered  []line
	lastPrint time.Time
	// frame is what the live display has on the screen.
	frame []string
}

// unit is the latest event of a source or a shard, and what was shown of it.
type unit struct {
	report.Event
	started, stageStarted time.Time
	// notable is set once the unit has changed something or has taken longer than quietPeriod.
	notable  bool
	logged   report.Event
	loggedAt time.Time
}

// Progress starts to show progress. The caller must Close it.
func (o *Output) Progress() *Progress {
	p := newProgress(o, time.Now)
	done := make(chan struct{})
	var ticking sync.WaitGroup
	ticking.Go(func() {
		ticker := time.NewTicker(tickInterval)
		defer ticker.Stop()
		for {
			select {
			case <-ticker.C:
				p.tick()
			case <-done:
				return
			}
		}
	})
	p.stop = sync.OnceFunc(func() {
		close(done)
		ticking.Wait()
	})
	return p
}

func newProgress(out *Output, now func() time.Time) *Progress {
	return &Progress{
		out: out, now: now, stop: func() {}, started: now(), lastPrint: now(),
		byName: map[string]*unit{}, warned: map[string]bool{},
	}
}

// Close takes the live display off the screen.
func (p *Progress) Close() {
	p.stop()
	p.mu.Lock()
	defer p.mu.Unlock()
	p.erase()
}

// Pause clears the live display and prints nothing until fn has returned.
func (p *Progress) Pause(fn func()) {
	p.mu.Lock()
	p.erase()
	p.paused = true
	p.mu.Unlock()
	defer func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.paused = false
		p.print(p.buffered...)
		p.buffered = nil
	}()
	fn()
}

// Restart forgets the units and the time so far, so that an undo is not timed from the start of the failed run.
func (p *Progress) Restart() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.started, p.run, p.units = p.now(), unit{}, nil
	clear(p.byName)
}

// Message prints a message above the live display.
func (p *Progress) Message(message string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.print(paragraph(0, span{}, message)...)
}

// Warn prints those of the warnings that it has not printed yet.
func (p *Progress) Warn(warnings ...string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, warning := range warnings {
		p.warn(warning)
	}
}

func (p *Progress) warn(warning string) {
	if !p.warned[warning] {
		p.warned[warning] = true
		p.print(warningLines(warning)...)
	}
}

// Event takes one event of the run.
func (p *Progress) Event(event report.Event) {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch event.Stage {
	case report.StageWarning:
		p.warn(withSource(event.Unit, event.Message))
		p.warned[event.Message] = true // the report may hold it without the unit
	case report.StageDetail:
		if p.out.verbose {
			p.print(paragraph(0, span{faint, withSource(event.Unit, "| ")}, event.Message)...)
		}
	case report.StageProblem:
		first, rest, _ := strings.Cut(event.Message, "\n")
		p.print(line{spans: []span{{bold, withSource(event.Unit, "")}, {yellow, first}}})
		if rest != "" {
			p.print(paragraph(0, span{}, rest)...)
		}
	default:
		p.advance(event)
	}
}

func (p *Progress) advance(event report.Event) {
	now, u := p.now(), p.unit(event.Unit)
	if u.started.IsZero() && event.Stage != report.StageQueued {
		u.started = now
	}
	entered := u.Stage != event.Stage
	if entered {
		u.stageStarted = now
	}
	u.Event = event
	if u != &p.run && u.active() {
		p.run.Event = report.Event{}
	}
	switch event.Stage {
	case report.StageApplying, report.StageHooks, report.StageTesting, report.StagePruning:
		u.notable = true
		if entered && p.out.size == nil {
			p.log(u)
		}
	case report.StageDone:
		if entered && (u.notable || p.out.verbose) {
			p.log(u)
		}
	case report.StageFailed, report.StageSkipped:
		if entered {
			p.log(u)
		}
	default:
		if entered && p.out.verbose && p.out.size == nil && u.active() {
			p.log(u)
		}
	}
}

func (p *Progress) unit(name string) *unit {
	if name == "" {
		return &p.run
	}
	if p.byName[name] == nil {
		p.byName[name] = &unit{}
		p.units = append(p.units, p.byName[name])
	}
	return p.byName[name]
}

func (p *Progress) tick() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.paused {
		return
	}
	for _, u := range p.units {
		if u.active() && p.now().Sub(u.started) >= quietPeriod {
			u.notable = true
		}
	}
	if p.out.size == nil {
		p.logLongStages()
	} else {
		p.draw()
	}
}

// print writes permanent lines. The next tick draws the live display below them.
func (p *Progress) print(lines ...line) {
	if p.paused {
		p.buffered = append(p.buffered, lines...)
		return
	}
	if len(lines) > 0 {
		p.erase()
		p.write(p.out.format(lines))
		p.lastPrint = p.now()
	}
}

func (p *Progress) write(text string) { _, _ = io.WriteString(p.out.w, text) }

func (u *unit) finished() bool {
	return u.Stage == report.StageDone || u.Stage == report.StageFailed || u.Stage == report.StageSkipped
}

func (u *unit) active() bool { return u.Stage != "" && u.Stage != report.StageQueued && !u.finished() }

// describe is the unit's stage, count and time, and then what it waits for.
func (u *unit) describe(now time.Time) []span {
	c, since := cyan, u.started
	switch u.Stage {
	case report.StageDone:
		c = green
	case report.StageFailed:
		c = red
	case report.StageQueued, report.StageSkipped:
		c = faint
	}
	if u.Unit == "" {
		since = u.stageStarted
	}
	spans := []span{{c, string(u.Stage)}}
	if u.Total > 0 {
		spans = append(spans, span{plain, fmt.Sprintf(" %d/%d", u.Done, u.Total)})
	}
	if took := now.Sub(since); !since.IsZero() && took >= time.Second {
		spans = append(spans, span{faint, " (" + elapsed(took) + ")"})
	}
	if message := strings.Join(strings.Fields(u.Message), " "); message != "" {
		spans = append(spans, span{plain, ": " + shorten(message, 300)})
	}
	return spans
}
