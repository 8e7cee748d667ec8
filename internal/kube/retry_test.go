package kube

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"
)

func TestRetryReturnsTheLastReasonAtADeadlineButNotWhenCancelled(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		reason := errors.New("the webhook is down")
		try := func() (bool, error) { return true, reason }

		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		if err := Retry(ctx, nil, try); !errors.Is(err, reason) {
			t.Errorf("at the deadline: %v", err)
		}

		ctx, cancel = context.WithCancel(t.Context())
		defer cancel()
		if err := Retry(ctx, func(error) { cancel() }, try); !errors.Is(err, context.Canceled) {
			t.Errorf("when cancelled: %v", err)
		}
	})
}
