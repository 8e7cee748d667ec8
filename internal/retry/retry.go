// Package retry runs kdeploy's retry loops on apimachinery's wait package. Each caller brings its own policy:
// what to retry, how often, and with which delays.
package retry

import (
	"context"
	"errors"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

// Do calls try until it returns again == false, and returns the error of that last call. Attempts count from 1,
// and the first is made even if ctx has ended. If ctx is cancelled between two attempts, Do returns ctx.Err().
// At ctx's deadline it returns the last error that was retried, which says more than "deadline exceeded".
//
// Do calls delay after each attempt that asks for another, so a delay can depend on that attempt's result.
func Do(ctx context.Context, delay wait.DelayFunc, try func(attempt int) (again bool, err error)) error {
	const immediate, sliding = true, true
	isDeadline := func(err error) bool { return errors.Is(err, context.DeadlineExceeded) && errors.Is(err, ctx.Err()) }
	var retried error
	attempt := 0
	err := delay.Until(ctx, immediate, sliding, func(context.Context) (done bool, err error) {
		attempt++
		again, err := try(attempt)
		if !again {
			return true, err
		}
		if !isDeadline(err) {
			retried = err
		}
		return false, nil
	})
	if retried != nil && isDeadline(err) {
		return retried
	}
	return err
}

// Every is a constant delay.
func Every(interval time.Duration) wait.DelayFunc {
	return func() time.Duration { return interval }
}
