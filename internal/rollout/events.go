package rollout

import (
	"context"
	"slices"
	"strings"
	"sync"

	"github.com/kdeploy/kdeploy/internal/fault"
	"github.com/kdeploy/kdeploy/internal/redact"
	"github.com/kdeploy/kdeploy/stacks/report"
)

const stoppedMessage = "the run was stopped"

// events masks an operation's events, and delivers them one at a time. It keeps each warning once, for the report.
type events struct {
	mask    *redact.Mask
	deliver func(report.Event)

	mu       sync.Mutex
	warnings []string
}

func (e *events) emit(event report.Event) {
	e.mu.Lock()
	defer e.mu.Unlock()
	event.Message = e.mask.Message(event.Message)
	if event.Stage == report.StageWarning {
		if slices.Contains(e.warnings, event.Message) {
			return
		}
		e.warnings = append(e.warnings, event.Message)
	}
	if e.deliver != nil {
		e.deliver(event)
	}
}

// enter says that a unit, or for "" the whole run, has reached a stage.
func (e *events) enter(unit string, stage report.Stage) {
	e.emit(report.Event{Unit: unit, Stage: stage})
}

func (e *events) warn(warnings ...string) {
	for _, warning := range warnings {
		e.emit(report.Event{Stage: report.StageWarning, Message: warning})
	}
}

// warningsFrom returns the warnings after the first n, and never nil.
func (e *events) warningsFrom(n int) []string {
	e.mu.Lock()
	defer e.mu.Unlock()
	return append([]string{}, e.warnings[n:]...)
}

func (e *events) progress(unit string, stage report.Stage) func(done, total int, waitingFor string) {
	return func(done, total int, waitingFor string) {
		e.emit(report.Event{Unit: unit, Stage: stage, Done: done, Total: total, Message: waitingFor})
	}
}

// detail takes the lines of a Pulumi engine.
func (e *events) detail(unit string) func(line string) {
	return func(line string) { e.emit(report.Event{Unit: unit, Stage: report.StageDetail, Message: line}) }
}

// problem takes the explanation of a workload that is not ready yet.
func (e *events) problem(unit string) func(text string) {
	return func(text string) { e.emit(report.Event{Unit: unit, Stage: report.StageProblem, Message: text}) }
}

// end sends the last event of a source that is being removed or tested.
func (e *events) end(ctx context.Context, source string, err error) {
	switch {
	case err == nil:
		e.enter(source, report.StageDone)
	case ctx.Err() != nil:
		e.emit(report.Event{Unit: source, Stage: report.StageSkipped, Message: stoppedMessage})
	default:
		e.emit(report.Event{Unit: source, Stage: report.StageFailed, Message: e.firstLine(err)})
	}
}

// firstLine masks before it cuts, since a secret may span lines.
func (e *events) firstLine(err error) string {
	first, _, _ := strings.Cut(fault.List(fault.Masked(err, e.mask.Message))[0].Message, "\n")
	return first
}
