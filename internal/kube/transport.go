package kube

import (
	"bytes"
	"io"
	"math/rand/v2"
	"net/http"
	"strconv"
	"sync/atomic"
	"time"
)

const (
	// retryBudget outlasts an API server restart.
	retryBudget = 60 * time.Second
	firstPause  = 100 * time.Millisecond
	longPause   = 2 * time.Second
)

// transport bounds concurrency, retries what may pass, and stops writes once
// the lock is lost.
type transport struct {
	next  http.RoundTripper
	slots chan struct{}
	fence atomic.Pointer[func() error]
	// reached tells a restart, which is waited out, from a wrong address.
	reached atomic.Bool
}

func (t *transport) RoundTrip(request *http.Request) (*http.Response, error) {
	ctx := request.Context()
	// The slot is held through pauses, so that a 429 slows the whole run.
	select {
	case t.slots <- struct{}{}:
		defer func() { <-t.slots }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}

	giveUp := time.Now().Add(retryBudget)
	for pause := firstPause; ; pause = min(2*pause, longPause) {
		if check := t.fence.Load(); check != nil && request.Method != http.MethodGet {
			if err := (*check)(); err != nil {
				return nil, err
			}
		}
		response, err := t.next.RoundTrip(request)
		hopeless := err != nil && !t.reached.Load() && pause > 4*firstPause
		if err == nil {
			t.reached.Store(true)
			hopeless = !isTransient(response)
		}
		replayable := request.Body == nil || request.GetBody != nil
		if hopeless || !replayable || ctx.Err() != nil || time.Now().After(giveUp) {
			if err == nil {
				response.Header.Del("Retry-After") // or client-go starts all this over, ten times
			}
			return response, err
		}

		wait := pause/2 + rand.N(pause)
		if err == nil {
			seconds, _ := strconv.Atoi(response.Header.Get("Retry-After"))
			wait = max(wait, min(time.Duration(seconds)*time.Second, time.Until(giveUp)))
			_ = response.Body.Close()
		}
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
		if request.Body != nil {
			request = request.Clone(ctx)
			if request.Body, err = request.GetBody(); err != nil {
				return nil, err
			}
		}
	}
}

// isTransient reports whether the same request could succeed a moment later.
func isTransient(response *http.Response) bool {
	switch response.StatusCode {
	case http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout:
		return true
	case http.StatusInternalServerError, http.StatusTooManyRequests:
		// The server also answers so to a bad object and for a dead webhook,
		// and callers have their own patience for those.
		body, err := io.ReadAll(response.Body)
		_ = response.Body.Close()
		response.Body = io.NopCloser(bytes.NewReader(body))
		return err != nil || !bytes.Contains(body, []byte("webhook")) && !bytes.Contains(body, []byte(badShape))
	default:
		return false
	}
}
