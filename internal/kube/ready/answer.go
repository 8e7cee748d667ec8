package ready

import (
	"context"
	"reflect"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kdeploy/kdeploy/internal/object"
)

// A custom resource that reports no observedGeneration cannot say which change its status is about.
// So the first change to its status after the write counts as the controller's answer.

// answer is what a changed custom resource waits for.
type answer struct {
	// statusAtWrite is the status in the server's reply to the write.
	statusAtWrite any
	// overdue is set once the controller has had its time. The resource is then judged by the status that it has.
	overdue bool
}

// expectAnswers marks the changed custom resources whose controller has yet to answer.
func (w *Waiter) expectAnswers(ctx context.Context) {
	hasStatus := map[schema.GroupVersionKind]bool{}
	for _, t := range w.targets {
		_, reported := observedGeneration(t.live)
		if w.opts.Settle == 0 || !w.opts.Changed[t.id] || !isCustom(t.id.GroupKind()) || reported || w.rules.optOut(t.id) {
			continue
		}
		kind := t.live.GroupVersionKind()
		if _, known := hasStatus[kind]; !known {
			hasStatus[kind] = declaresStatus(ctx, w.client, kind)
		}
		if hasStatus[kind] {
			t.answer = &answer{statusAtWrite: t.live.Object["status"]}
		}
	}
}

// noteAnswer comes after each change to the live object.
func (t *target) noteAnswer() {
	if t.answer != nil && !reflect.DeepEqual(t.live.Object["status"], t.answer.statusAtWrite) {
		t.answer = nil
	}
}

func (t *target) awaitsAnswer() bool { return t.answer != nil && !t.answer.overdue }

// UntilAnswered gives the controllers of changed custom resources up to Options.Settle to answer.
// It follows UntilReady, since a controller may be among the objects. Another UntilReady then judges the answers.
func (w *Waiter) UntilAnswered(ctx context.Context) error {
	limited, cancel := context.WithTimeout(ctx, w.opts.Settle)
	defer cancel()
	if _, err := w.watchWhile(limited, (*target).awaitsAnswer); err != nil {
		return err
	}
	for _, t := range w.targets {
		if t.awaitsAnswer() {
			t.answer.overdue = true
			w.updateStatus(ctx, t)
		}
	}
	return ctx.Err()
}

// Unanswered lists the custom resources that count as ready only because no controller has said otherwise.
func (w *Waiter) Unanswered() (ids []object.ID) {
	for _, t := range w.targets {
		if t.answer != nil && t.status.Ready {
			ids = append(ids, t.id)
		}
	}
	return ids
}
