package kube

import (
	"context"
	"math"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/kdeploy/kdeploy/internal/retry"
)

// Retry calls try, with exponential backoff, until it returns again == false.
// Each error that is retried goes to waiting, which may be nil. At ctx's deadline
// Retry returns the last of them, which tells the user more than "deadline exceeded".
func Retry(ctx context.Context, waiting func(reason error), try func() (again bool, err error)) error {
	backoff := wait.Backoff{Duration: 25 * time.Millisecond, Factor: 1.5, Cap: time.Second, Steps: math.MaxInt}
	return retry.Do(ctx, backoff.DelayFunc(), func(int) (again bool, err error) {
		if again, err = try(); again && waiting != nil {
			waiting(err)
		}
		return again, err
	})
}
