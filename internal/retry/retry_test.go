package retry

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"
	"testing/synctest"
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

func TestADeadlineReturnsTheLastErrorThatWasNotTheDeadline(t *testing.T) {
	older, newer := errors.New("older"), errors.New("newer")
	for name, c := range map[string]struct {
		// again and err are the results of the attempt during which the deadline passes.
		again     bool
		err, want error
	}{
		"between two attempts":               {true, newer, newer},
		"in a request":                       {false, fmt.Errorf("get: %w", context.DeadlineExceeded), older},
		"in a request that is worth another": {true, context.DeadlineExceeded, older},
		"after the server's refusal":         {false, newer, newer},
		"after a success":                    {false, nil, nil},
	} {
		synctest.Test(t, func(t *testing.T) {
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			defer cancel()
			err := Do(ctx, Every(time.Second), func(attempt int) (bool, error) {
				if attempt == 1 {
					return true, older
				}
				<-ctx.Done()
				return c.again, c.err
			})
			if !errors.Is(err, c.want) {
				t.Errorf("%s: got %v, want %v", name, err, c.want)
			}
		})
	}
}
