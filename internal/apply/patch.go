package apply

import (
	"context"
	"errors"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kdeploy/kdeploy/internal/fields"
	"github.com/kdeploy/kdeploy/internal/kube"
	"github.com/kdeploy/kdeploy/internal/object"
	"github.com/kdeploy/kdeploy/internal/plan"
)

// maxPatches ends a contest with somebody who keeps setting the same fields again.
const maxPatches = 5

// makeWay makes the patches that must come before the apply. Done is true if nothing is left to write after them.
func (w *Writer) makeWay(ctx context.Context, step *plan.Step) (done bool, err error) {
	planned := step.Fields
	for patches := 0; step.Stripped != nil || step.Handover != nil; patches++ {
		if patches == maxPatches {
			return false, errors.New("fields that must go keep coming back; stop whatever sets them, and run again")
		}
		err := w.inSlot(ctx, func() error {
			if step.Stripped != nil {
				return w.strip(ctx, step)
			}
			return w.client.SetManagedFields(ctx, step.Live, step.Handover)
		})
		if err != nil {
			return false, err
		}
		if done, err := w.replan(ctx, step); done || err != nil {
			return done, err
		}
		step.Fields = planned
	}
	return false, nil
}

// strip disowns the defaults that take the place of what it removes. No apply could remove them otherwise.
func (w *Writer) strip(ctx context.Context, step *plan.Step) error {
	isOurPatch := func(entry fields.Entry) bool {
		return entry.Manager == kube.Manager && entry.Subresource == "" && !plan.IsOurApply(entry)
	}
	live, err := w.client.Update(ctx, step.Live, step.Stripped)
	if err != nil || !slices.ContainsFunc(live.GetManagedFields(), isOurPatch) {
		return err
	}
	return w.rewriteManagers(ctx, live, func(entries []fields.Entry) []fields.Entry { return slices.DeleteFunc(entries, isOurPatch) })
}

// rewriteManagers changes an object's managedFields, also if a controller writes to it meanwhile, and removes those annotations.
func (w *Writer) rewriteManagers(ctx context.Context, live *unstructured.Unstructured, rewrite func([]fields.Entry) []fields.Entry, annotations ...string) error {
	return kube.Retry(ctx, nil, func() (again bool, err error) {
		err = w.client.SetManagedFields(ctx, live, rewrite(live.GetManagedFields()), annotations...)
		if !apierrors.IsConflict(err) {
			return false, err
		}
		current, readErr := w.client.Get(ctx, object.IDOf(live), live.GroupVersionKind().Version, kube.Metadata)
		switch {
		case readErr != nil:
			return false, readErr
		case current == nil || current.GetUID() != live.GetUID():
			return false, err // the conflict has the step planned again
		}
		live = current
		return true, err
	})
}
