package retry

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"
)

func TestADelayFollowsEachAttemptButTheLast(t *testing.T) {
	var calls []string
	delay := func() time.Duration { calls = append(calls, "delay"); return 0 }
	err := Do(t.Context(), delay, func(attempt int) (bool, error) {
		calls = append(calls, fmt.Sprint(attempt))
		return attempt < 3, fmt.Errorf("attempt %d", attempt)
	})
	if want := []string{"1", "delay", "2", "delay", "3"}; !slices.Equal(calls, want) || fmt.Sprint(err) != "attempt 3" {
		t.Errorf("got %v after %q", err, calls)
	}
}

func TestAnEndedContextAllowsOneAttempt(t *testing.T) {
	ctx, cancel := context.WithCancelCause(t.Context())
	cancel(errors.New("the lock is lost"))
	attempts := 0
	err := Do(ctx, Every(0), func(int) (bool, error) { attempts++; return true, errors.New("not yet") })
	if attempts != 1 || !errors.Is(err, context.Canceled) {
		t.Errorf("got %v after %d attempts", err, attempts)
	}
}
