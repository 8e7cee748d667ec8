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
		asPlanned := !replan
		replan = true
		if deadline.IsZero() {
			deadline = time.Now().Add(propagationDelay)
		}
		switch {
		case errors.Is(err, errNoConversion), errors.Is(err, errUnfinished):
			return false, err
		case kube.IsWebhookDown(err), kube.IsUnknownKind(err), kube.IsNamespaceNotReady(err), errors.Is(err, errTerminating):
			onWait(err)
			deadline = time.Time{}
			return true, err
		case apierrors.IsConflict(err), unverified && (kube.IsInvalid(err) || apierrors.IsNotFound(err)):
			return time.Now().Before(deadline), err
		default:
			// The server calls a write invalid if its UID is not that of the live object.
			return asPlanned && (kube.IsInvalid(err) || apierrors.IsNotFound(err)), err
		}
	})
}

func (w *Writer) attempt(ctx context.Context, step *plan.Step, replan bool, onWait func(error)) error {
	if step.Recreation != nil {
		if done, err := w.finishRecreation(ctx, step, onWait); done || err != nil {
			return err
		}
	} else if replan {
		if done, err := w.replan(ctx, step); done || err != nil {
			return err
		}
	}
	if step.Resize != nil {
		if done, err := w.resize(ctx, step, onWait); done || err != nil {
			return err
		}
	}
	w.note(step)
	if step.Migration != nil {
		if err := w.migrate(ctx, step, onWait); err != nil {
			return err
		}
		if done, err := w.replan(ctx, step); done || err != nil {
			return err
		}
	}
	if done, err := w.makeWay(ctx, step); done || err != nil {
		return err
	}
	if step.Action == report.Replace {
		w.note(step)
		id, uid := step.Entry.ID, step.Live.GetUID()
		if err := w.client.Delete(ctx, id, uid); err != nil {
			return err
		}
		if err := w.client.AwaitGone(ctx, id, uid, onWait); err != nil {
			return err
		}
	}
	err := w.inSlot(ctx, func() error { return w.send(ctx, step) })
	if planned := step.Decision; err == nil && len(step.Removes) > 0 && step.Stripped == nil && step.Action != report.Replace {
		if err = w.attempt(ctx, step, true, onWait); err == nil {
			step.Decision = planned
		}
	}
	return err
}

// replan plans the step again. Done is true if nothing is left to write.
func (w *Writer) replan(ctx context.Context, step *plan.Step) (done bool, err error) {
	planned := step.Decision
	if err := w.inSlot(ctx, func() error { return w.planner.Replan(ctx, step) }); err != nil {
		return false, err
	}
	switch {
	case step.Live != nil && step.Live.GetDeletionTimestamp() != nil:
		return false, errTerminating
	case step.WebhookErr != nil:
		return false, step.WebhookErr
	case step.Writes():
		return false, nil
	case step.Verified && !step.Unowned && (planned.Verified || planned.Action == report.Create):
		step.Decision = planned // an earlier attempt wrote it, and the reply was lost
	}
	return true, nil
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

func (w *Writer) send(ctx context.Context, step *plan.Step) (err error) {
	var live *unstructured.Unstructured
	options := kube.ApplyOptions{Force: step.Force, Reply: kube.Detail(step.Entry.IsCRD())}
	if step.Action == report.Create || step.Action == report.Replace {
		step.Entry.Adopting = false
		live, err = w.create(ctx, onlyIfAbsent(step.Send), options)
	} else {
		// With the UID, the apply can neither create an object nor change another of the same name.
		live, err = w.client.Apply(ctx, withMetadata(step.Send, "uid", string(step.Live.GetUID())), options)
		if err == nil && live.GetDeletionTimestamp() != nil {
			err = errTerminating
		}
	}
	if err != nil {
		return err
	}
	if step.Entry.Adopting {
		if err := w.dropFormerManagers(ctx, live, step.FormerManagers); err != nil {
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
	return withMetadata(u, "resourceVersion", "1")
}

// withMetadata leaves u as it is, and copies no more of it than it must.
func withMetadata(u *unstructured.Unstructured, key, value string) *unstructured.Unstructured {
	fields := maps.Clone(u.Object)
	metadata, _ := fields["metadata"].(map[string]any)
	metadata = maps.Clone(metadata)
	fields["metadata"], metadata[key] = metadata, value
	return &unstructured.Unstructured{Object: fields}
}
