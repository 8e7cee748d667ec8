package rollout

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/kdeploy/kdeploy/internal/apply"
	"github.com/kdeploy/kdeploy/internal/consent"
	"github.com/kdeploy/kdeploy/internal/fault"
	"github.com/kdeploy/kdeploy/internal/kube/ready"
	"github.com/kdeploy/kdeploy/internal/object"
	"github.com/kdeploy/kdeploy/stacks/report"
)

func (t *sourceTurn) waitUntilReady(ctx context.Context) error {
	x := t.x
	stuck := &apply.StuckPods{Client: x.client(), OnDelete: func(set, pod object.ID) {
		x.events.warn(fmt.Sprintf("%s: %s was deleted, since it had an earlier template, was not ready, and held up %s", t.name, pod, set))
	}}
	opts := ready.Options{
		Conditions: t.Conditions, Timeout: t.Timeout, Mask: x.d.Mask, OnPending: stuck.Replace,
		Changed: t.changedObjects(), Settle: t.Settle, SkipWindows: t.SkipsWait, SkipHealth: !t.Wait,
		Progress: x.events.progress(t.name, report.StageWaiting), Settling: x.events.progress(t.name, report.StageSettling), Explain: x.events.problem(t.name),
	}
	err := t.clock.run(ctx, func(ctx context.Context) error {
		t.waiter = ready.NewWaiter(ctx, x.client(), t.liveObjects(), opts)
		return t.waiter.UntilReady(ctx)
	})
	if err == nil {
		err = t.waiter.UntilAnswered(ctx)
	}
	if err == nil {
		err = t.clock.run(ctx, t.waiter.UntilReady)
	}
	t.showNotes()
	seen := t.waiter.Ready()
	for _, step := range t.steps {
		if step.Entry.Unfinished && seen[step.Entry.ID] {
			step.Entry.Unfinished = false
		}
	}
	if err != nil {
		return t.withExtras(err)
	}
	return t.saveJobs(ctx)
}

// changedObjects are those that the run has created or given a new generation. After a run that failed or
// was killed, the others may never have been seen to work either, unless they are custom resources with a status.
func (t *sourceTurn) changedObjects() map[object.ID]bool {
	changed := map[object.ID]bool{}
	for _, step := range t.steps {
		if id := step.Entry.ID; step.Live != nil {
			before, written := t.x.writer.Before(id)
			isNew := written && (before == nil || before.GetUID() != step.Live.GetUID() || before.GetGeneration() != step.Live.GetGeneration())
			changed[id] = isNew || t.x.followsFailure && (id.PodSpecKeys() != nil || !ready.HasStatus(step.Live))
		}
	}
	return changed
}

// settle ends the windows that began when the source's workloads became ready.
func (t *sourceTurn) settle(ctx context.Context) error {
	if t.waiter == nil {
		return nil
	}
	defer t.showNotes()
	return t.withExtras(t.waiter.UntilSettled(ctx, t.clock.left()))
}

func (t *sourceTurn) showNotes() {
	for _, note := range t.waiter.Notes() {
		if t.x.writer.Writes(note.ID) {
			t.x.events.warn(fmt.Sprintf("%s: %s %s", t.name, note.ID, note.Text))
		}
	}
	var names []string
	for _, id := range t.waiter.Unanswered() {
		names = append(names, id.String())
	}
	if len(names) > 0 {
		t.x.events.warn(fmt.Sprintf("%s: no controller has answered within %s for %s; none may be running, or the change may have left the status as it was",
			t.name, ready.FormatDuration(t.Settle), firstFew(names)))
	}
}

// withExtras adds its extras to the error of an object that is not ready, since they may be the cause.
func (t *sourceTurn) withExtras(err error) error {
	return fault.Map(err, func(_ string, one error) error {
		notReady, found := errors.AsType[*ready.NotReadyError](one)
		if !found || t.step(notReady.ID) == nil || len(t.step(notReady.ID).Extras) == 0 {
			return one
		}
		var fields []string
		for _, extra := range t.step(notReady.ID).Extras {
			fields = append(fields, fmt.Sprintf("%s (by %s)", extra.Path, extra.By))
		}
		return fmt.Errorf("%w\n  it has extras that the config lacks, which %s removes: %s", one, consent.RemoveExtras, strings.Join(fields, ", "))
	})
}
