package rollout

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/kdeploy/kdeploy/internal/fault"
	"github.com/kdeploy/kdeploy/stacks/report"
)

func (r *Run) emit(event report.Event) {
	r.eventMu.Lock()
	defer r.eventMu.Unlock()
	event.Message = r.mask.Text(event.Message)
	if event.Stage == report.StageWarning {
		if slices.Contains(r.warnings, event.Message) {
			return
		}
		r.warnings = append(r.warnings, event.Message)
	}
	if r.opts.OnEvent != nil {
		r.opts.OnEvent(event)
	}
}

func (r *Run) warn(warnings ...string) {
	for _, warning := range warnings {
		r.emit(report.Event{Stage: report.StageWarning, Message: warning})
	}
}

func (r *Run) progress(unit string, stage report.Stage) func(done, total int, waitingFor string) {
	return func(done, total int, waitingFor string) {
		r.emit(report.Event{Unit: unit, Stage: stage, Done: done, Total: total, Message: waitingFor})
	}
}

const stoppedMessage = "the run was stopped"

// emitOutcome sends the last event of a source or a shard.
func (r *Run) emitOutcome(ctx context.Context, unit string, err error) {
	switch {
	case err == nil:
		r.emit(report.Event{Unit: unit, Stage: report.StageDone})
	case ctx.Err() != nil:
		r.emit(report.Event{Unit: unit, Stage: report.StageSkipped, Message: stoppedMessage})
	default:
		r.emit(report.Event{Unit: unit, Stage: report.StageFailed, Message: firstLine(err)})
	}
}

func firstLine(err error) string {
	first, _, _ := strings.Cut(fault.List(err)[0].Message, "\n")
	return first
}

func skippedMessage(missed *milestone) string {
	switch {
	case missed == nil:
		return stoppedMessage
	case missed.source != "":
		return fmt.Sprintf("it needs %s, which did not finish", missed.source)
	default:
		return fmt.Sprintf("%s is not in place", missed.crd)
	}
}
