package kube

import (
	"context"
	"errors"
	"math"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

// Retry repeats try, with growing pauses, for as long as it asks to be run
// again, and passes the reason to waiting. At ctx's deadline it returns the
// last reason, which says more than the deadline does.
func Retry(ctx context.Context, waiting func(reason error), try func() (again bool, err error)) error {
	var reason error
	pauses := wait.Backoff{Duration: 25 * time.Millisecond, Factor: 1.5, Cap: time.Second, Steps: math.MaxInt}
	err := pauses.DelayFunc().Until(ctx, true, true, func(context.Context) (bool, error) {
		again, err := try()
		if !again {
			return true, err
		}
		if reason = err; waiting != nil {
			waiting(reason)
		}
		return false, nil
	})
	if err != nil && reason != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return reason
	}
	return err
}
