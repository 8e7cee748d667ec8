package apply

import (
	"context"
	"errors"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kdeploy/kdeploy/internal/kube"
	"github.com/kdeploy/kdeploy/internal/plan"
	"github.com/kdeploy/kdeploy/internal/state/inventory"
)

// resize gives a StatefulSet and its claims their new size, and leaves the step planned for the rest of the manifest.
// Done is true if there is no such rest.
func (w *Writer) resize(ctx context.Context, step *plan.Step, onWait func(error)) (done bool, err error) {
	planned := step.Decision
	err = kube.Retry(ctx, nil, func() (again bool, err error) {
		// The StatefulSet may have been scaled since the plan, and so have further claims.
		if done, err = w.replan(ctx, step); done || err != nil || step.Resize == nil {
			return false, err
		}
		w.note(step)
		if err = w.growClaims(ctx, step); err == nil && step.Resize.Successor != nil {
			w.noteRecreation(step)
			err = w.recreator.recreate(ctx, &inventory.Recreation{Original: step.Live, ClaimOwners: step.Resize.ClaimOwners}, step.Resize.Successor, onWait)
		}
		return apierrors.IsConflict(err), err
	})
	if done || err != nil || step.Resize == nil || step.Resize.Successor == nil {
		return done, err
	}
	switch done, err = w.replan(ctx, step); {
	case err != nil:
		return false, err
	case done:
		step.Decision = planned
	case step.Resize != nil:
		return false, errors.New("it was created again, and does not have the new claim size; check what admission makes of that size")
	default:
		step.Fields, step.Reason, step.Resize = planned.Fields, planned.Reason, planned.Resize // for the report
	}
	return done, nil
}

// growClaims comes before the recreation. So a template with the new size shows that its claims have grown.
func (w *Writer) growClaims(ctx context.Context, step *plan.Step) error {
	for _, growth := range step.Resize.Claims {
		err := w.inSlot(ctx, func() error {
			_, err := w.client.Update(ctx, growth.Live, growth.Grown())
			return err
		})
		if err != nil {
			return fmt.Errorf("grow %s: %w", growth.ID(), err)
		}
		step.Grown = append(step.Grown, growth)
	}
	return nil
}

// finishRecreation puts back a StatefulSet that an earlier run has left deleted. Done is true if that was all of the step.
func (w *Writer) finishRecreation(ctx context.Context, step *plan.Step, onWait func(error)) (done bool, err error) {
	if _, err := w.recreator.Finish(ctx, step.Recreation, onWait); err != nil {
		return false, err
	}
	planned := step.Decision
	step.Recreation = nil
	if done, err = w.replan(ctx, step); done {
		step.Decision = planned
	}
	return done, err
}
