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

// catchUp is how long the server may take to act on a CRD or an admission rule that this run changed.
const catchUp = 3 * time.Second

var errTerminating = errors.New("it is still being deleted; see to its finalizers")

// write carries out one step. Whenever the cluster is not as planned it plans
// the step again, so that every safeguard holds for what is finally sent.
func (w *Writer) write(ctx context.Context, step *plan.Step, stalled func(error)) error {
	unverified, replan := !step.Verified, step.Deferred
	var patience time.Time
	return kube.Retry(ctx, nil, func() (again bool, err error) {
		err = w.attempt(ctx, step, replan, stalled)
		replan = true
		if patience.IsZero() {
			patience = time.Now().Add(catchUp)
		}
		switch {
		case kube.IsWebhookDown(err), kube.IsUnknownKind(err), kube.IsNamespaceNotReady(err), errors.Is(err, errTerminating):
			stalled(err)
			return true, err
		case apierrors.IsConflict(err), unverified && (kube.IsInvalid(err) || apierrors.IsNotFound(err)):
			return time.Now().Before(patience), err
		default:
			return false, err
		}
	})
}

func (w *Writer) attempt(ctx context.Context, step *plan.Step, replan bool, stalled func(error)) error {
	if replan {
		planned := step.Decision
		if err := w.inSlot(ctx, func() error { return w.Replan(ctx, step) }); err != nil {
			return err
		}
		if step.Live != nil && step.Live.GetDeletionTimestamp() != nil {
			return errTerminating
		}
		if step.Obstacle != nil {
			return step.Obstacle
		}
		if !step.Writes() {
			if step.Verified && !step.Borrowed && planned.Action == report.Create {
				step.Decision = planned // an earlier attempt got through, and its reply did not
			}
			return nil
		}
	}
	if step.Action == report.Replace {
		id, uid := step.Entry.ID, step.Live.GetUID()
		if err := w.Client.Delete(ctx, id, uid); err != nil {
			return err
		}
		if err := w.Client.AwaitGone(ctx, id, uid, stalled); err != nil {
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
	live, err := w.Client.Apply(ctx, body, kube.ApplyOptions{Force: step.Force, Reply: kube.Detail(step.Entry.IsCRD())})
	if err != nil {
		return err
	}
	if step.Entry.Adopting {
		if err := w.dropFormerManagers(ctx, live); err != nil {
			return err
		}
		step.Entry.Adopting = false
	}
	w.Settle(step, live)
	return nil
}

// onlyIfAbsent keeps an apply from taking over an object that somebody made
// since the plan. The server ignores a resourceVersion when it creates, and no object has this one.
func onlyIfAbsent(u *unstructured.Unstructured) *unstructured.Unstructured {
	metadata, _ := u.Object["metadata"].(map[string]any)
	guarded := &unstructured.Unstructured{Object: maps.Clone(u.Object)}
	guarded.Object["metadata"] = maps.Clone(metadata)
	guarded.SetResourceVersion("1")
	return guarded
}
