package rollout

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/kdeploy/kdeploy/internal/kube/ready"
)

var (
	// ErrNotConfirmed is the error of a run whose Confirm said no.
	ErrNotConfirmed = errors.New("not confirmed; nothing was changed")
	// ErrPlanDiffers is among the errors of a run that would not do what its saved plan says.
	ErrPlanDiffers = errors.New("the saved plan does not hold")
	// ErrOtherOwner is the error of a destroy whose Request.Owner is not the stored one.
	ErrOtherOwner = errors.New("the deployment has another owner")
	// ErrNoState is the error of reading the outputs of a deployment that does not exist.
	ErrNoState = errors.New("no state")
)

// notConfirmedLateError is ErrNotConfirmed for a plan that was made in mid-run.
type notConfirmedLateError struct{}

func (notConfirmedLateError) Error() string { return "not confirmed; what was applied before stays" }

func (notConfirmedLateError) Is(target error) bool { return target == ErrNotConfirmed }

// interruptedError is the error of a run whose context was cancelled.
type interruptedError struct {
	cause   error
	changed bool
}

func (e interruptedError) Error() string {
	if e.changed {
		return "interrupted; run the command again to finish"
	}
	return "interrupted; nothing was changed"
}

func (e interruptedError) Is(target error) bool {
	return target == context.Canceled || errors.Is(e.cause, target) //nolint:errorlint // as errors.Is compares
}

// timeoutError turns the end of ctx into a message for the user, if the cause is its deadline.
func timeoutError(ctx context.Context, timeout time.Duration) error {
	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return fmt.Errorf("not applied %s; raise the timeout", ready.AfterTimeout(timeout))
	}
	return ctx.Err()
}
