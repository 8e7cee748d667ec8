package apply

import (
	"context"
	"errors"
	"maps"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kdeploy/kdeploy/internal/kube"
	"github.com/kdeploy/kdeploy/internal/plan"
	"github.com/kdeploy/kdeploy/stacks/report"
)

// propagationDelay is how long the server may take to act on a CRD or an admission rule that this run changed.
const propagationDelay = 3 * time.Second

var errTerminating = errors.New("it is still being deleted; see to its finalizers")

// write carries out one step. Whenever the cluster is not as planned it plans
// the step again, so that every safeguard holds for what is finally sent.
func (w *Writer) write(ctx context.Context, step *plan.Step, onWait func(error)) error {
	unverified, replan := !step.Verified, step.Deferred
	var deadline time.Time
	return kube.Retry(ctx, nil, func() (again bool, err error) {
		err = w.attempt(ctx, step, replan, onWait)
		replan = true
		if deadline.IsZero() {
			deadline = time.Now().Add(propagationDelay)
		}
		switch {
		case kube.IsWebhookDown(err), kube.IsUnknownKind(err), kube.IsNamespaceNotReady(err), errors.Is(err, errTerminating):
			onWait(err)
			return true, err
		case apierrors.IsConflict(err), unverified && (kube.IsInvalid(err) || apierrors.IsNotFound(err)):
			return time.Now().Before(deadline), err
		default:
			return false, err
		}
	})
}

func (w *Writer) attempt(ctx context.Context, step *plan.Step, replan bool, onWait func(error)) error {
	if replan {
		planned := step.Decision
		if err := w.inSlot(ctx, func() error { return w.planner.Replan(ctx, step) }); err != nil {
			return err
		}
		if step.Live != nil && step.Live.GetDeletionTimestamp() != nil {
			return errTerminating
		}
		if step.WebhookErr != nil {
			return step.WebhookErr
		}
		if !step.Writes() {
			if step.Verified && !step.Unowned && planned.Action == report.Create {
				step.Decision = planned // an earlier attempt created it, and the reply was lost
			}
			return nil
		}
	}
	if step.Action == report.Replace {
		id, uid := step.Entry.ID, step.Live.GetUID()
		if err := w.client.Delete(ctx, id, uid); err != nil {
			return err
		}
		if err := w.client.AwaitGone(ctx, id, uid, onWait); err != nil {
			return err
		}
		step.Entry.Adopting = false
	}
	return w.inSlot(ctx, func() error { return w.send(ctx, step) })
}

func (w *Writer) inSlot(ctx context.Context, work func() error) error {
	select {
	case w.slots <- struct{}{}:
		defer func() { <-w.slots }()
		return work()
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (w *Writer) send(ctx context.Context, step *plan.Step) error {
	body := step.Send
	if step.Action == report.Create || step.Action == report.Replace {
		body = onlyIfAbsent(body)
	}
	live, err := w.client.Apply(ctx, body, kube.ApplyOptions{Force: step.Force, Reply: kube.Detail(step.Entry.IsCRD())})
	if err != nil {
		return err
	}
	if step.Entry.Adopting {
		if err := w.dropFormerManagers(ctx, live); err != nil {
			return err
		}
		step.Entry.Adopting = false
	}
	w.planner.MarkApplied(step, live)
	return nil
}

// onlyIfAbsent keeps an apply from taking over an object that somebody created since the plan.
// The server ignores a resourceVersion on create; on update this one always conflicts.
func onlyIfAbsent(u *unstructured.Unstructured) *unstructured.Unstructured {
	metadata, _ := u.Object["metadata"].(map[string]any)
	guarded := &unstructured.Unstructured{Object: maps.Clone(u.Object)}
	guarded.Object["metadata"] = maps.Clone(metadata)
	guarded.SetResourceVersion("1")
	return guarded
}
