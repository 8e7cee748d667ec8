package apply

import (
	"context"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kdeploy/kdeploy/internal/kube"
	"github.com/kdeploy/kdeploy/internal/object"
	"github.com/kdeploy/kdeploy/internal/plan"
	"github.com/kdeploy/kdeploy/stacks/report"
)

// controllerDelay is how long the cluster's controllers and caches get to catch up: to put a new quota into
// force, to make a namespace's default account, or to show a new class to admission.
const controllerDelay = 10 * time.Second

// awaitAccount holds a token Secret back until its ServiceAccount exists, or the cluster would delete it at once.
// The waves do not ensure that for an account that waits for a webhook, or that is in another source.
func (w *Writer) awaitAccount(ctx context.Context, step *plan.Step, onWait func(error)) error {
	account, isToken := object.TokenAccount(step.Object.Unstructured)
	if !isToken {
		return nil
	}
	deadline := time.Now().Add(controllerDelay)
	return kube.Retry(ctx, onWait, func() (again bool, err error) {
		if t := w.task(account); t != nil {
			ended := t.ended()
			if ended && t.err == nil {
				return false, nil
			}
			return !ended, fmt.Errorf("it is a token of %s, which has not been applied", account)
		}
		live, err := w.client.Get(ctx, account, "v1", kube.Metadata)
		switch {
		case live != nil, apierrors.IsForbidden(err): // the check at the end of the run finds a deleted Secret
			return false, nil
		case err != nil:
			return false, err
		}
		return time.Now().Before(deadline), fmt.Errorf("it is a token of %s, which does not exist, so the cluster would delete it; "+
			"add that account to the config, or correct the annotation kubernetes.io/service-account.name", account)
	})
}

// awaitConfigs holds a workload back until the config that it restarts for is written. The waves do not ensure that for an object that waits for a webhook.
func (w *Writer) awaitConfigs(ctx context.Context, step *plan.Step, onWait func(error)) error {
	return kube.Retry(ctx, onWait, func() (again bool, err error) {
		for _, id := range step.Follows {
			if t := w.task(id); t != nil && !t.succeeded() {
				return !t.failed(), fmt.Errorf("it reads %s, which has not been applied", id)
			}
		}
		return false, nil
	})
}

// writeWhenAdmitted repeats a write that built-in admission refuses, if the run changes something that
// admission consults: such a change takes effect a moment after its write. So does the room that
// a replaced object leaves in a quota.
func (w *Writer) writeWhenAdmitted(ctx context.Context, step *plan.Step, onWait, onRefusal func(error)) error {
	var deadline time.Time
	replaces := step.Action == report.Replace
	return kube.Retry(ctx, onRefusal, func() (again bool, err error) {
		err = w.write(ctx, step, onWait)
		mayPass := w.changesAdmission.Load() && kube.IsBuiltInAdmissionDenied(err) || replaces && kube.IsQuotaExceeded(err)
		if !mayPass {
			return false, err
		}
		if deadline.IsZero() {
			deadline = time.Now().Add(controllerDelay)
		}
		step.Deferred = true
		return time.Now().Before(deadline), err
	})
}
