package apply

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/util/csaupgrade"

	"github.com/kdeploy/kdeploy/internal/kube"
	"github.com/kdeploy/kdeploy/internal/plan"
	"github.com/kdeploy/kdeploy/stacks/report"
)

// claimHookFields prepares the update of an object that was a hook so far. A hook is created and not applied,
// so an apply would leave behind the fields that only the hook had, such as its annotations.
func (w *Writer) claimHookFields(ctx context.Context, step *plan.Step) error {
	if step.Action != report.Update || step.Live == nil || step.Live.GetLabels()[kube.HookLabel] == "" {
		return nil
	}
	w.note(step)
	id, version := step.Entry.ID, step.Entry.Version
	err := kube.Retry(ctx, nil, func() (again bool, err error) {
		live, err := w.client.Get(ctx, id, version, kube.Metadata)
		if live == nil || live.GetUID() != step.Live.GetUID() {
			return false, err // the write deals with an object that is not the planned one
		}
		if err := csaupgrade.UpgradeManagedFields(live, sets.New(kube.Manager), kube.Manager); err != nil {
			return false, err
		}
		err = w.client.SetManagedFields(ctx, live, live.GetManagedFields())
		return apierrors.IsConflict(err) || kube.IsWebhookDown(err), err
	})
	if err != nil {
		return fmt.Errorf("take over the fields that it had as a hook: %w", err)
	}
	step.Deferred = true
	return nil
}
