package kube

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
	"strconv"
	"sync/atomic"
	"syscall"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/kdeploy/kdeploy/internal/limited"
	"github.com/kdeploy/kdeploy/internal/retry"
)

const (
	// retryTimeout is long enough for an API server to restart.
	retryTimeout = 60 * time.Second
	// connectAttempts applies until the server has answered once, so that a wrong address fails quickly.
	connectAttempts = 4
	// maxReply is far more than a list of a large deployment's objects.
	maxReply limited.Size = 1 << 30
)

// transport limits the requests in flight, retries transient failures, and
// refuses writes once the deployment's lock is lost.
type transport struct {
	next   http.RoundTripper
	plugin *credentialPlugin
	slots  chan struct{}
	fence  atomic.Pointer[func() error]
	// connected is set once the server has answered. From then on a connection error is taken for a restart.
	connected atomic.Bool
}

// transientReply carries a reply through the retry loop, so that at a deadline the caller still gets what the server said.
type transientReply struct{ response *http.Response }

func (r transientReply) Error() string { return r.response.Status }

func (t *transport) RoundTrip(request *http.Request) (*http.Response, error) {
	ctx := request.Context()
	// The slot is held between attempts too, so that a 429 slows the whole run.
	select {
	case t.slots <- struct{}{}:
		defer func() { <-t.slots }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}

	deadline := time.Now().Add(retryTimeout)
	// On average the delays double from 100 ms to 2 s: the jitter makes each one to three times its Duration.
	backoff := wait.Backoff{Duration: 50 * time.Millisecond, Factor: 2, Jitter: 2, Cap: time.Second, Steps: math.MaxInt}
	var response *http.Response
	delay := func() time.Duration { return max(backoff.Step(), min(retryAfter(response), time.Until(deadline))) }
	replayable := request.Body == nil || request.GetBody != nil

	// Before the first answer the credentials are fresh, so a 401 is final.
	loggedIn, refusals := t.connected.Load(), 0

	err := retry.Do(ctx, delay, func(attempt int) (again bool, err error) {
		if err := t.plugin.login(ctx); err != nil {
			return false, err
		}
		if err := t.checkFence(request); err != nil {
			return false, err
		}
		if response, err = t.send(request, attempt); err == nil { //nolint:bodyclose // send has read it, or else the caller does
			t.connected.Store(true)
			again = isTransient(response)
		} else {
			again = (t.connected.Load() || attempt < connectAttempts) && !errors.Is(err, limited.ErrTooLarge)
		}
		again = again && replayable && ctx.Err() == nil
		switch {
		case err == nil && response.StatusCode == http.StatusUnauthorized && loggedIn:
			// client-go has tried to fetch new credentials by now. It does not say whether that failed.
			refusals++
			again = replayable && refusals < renewalAttempts
			err = fmt.Errorf("%w; log in again", apierrors.NewUnauthorized("the cluster no longer accepts these credentials"))
		case again && ctx.Value(noResendKey{}) != nil && mayHaveTakenEffect(response, err):
			again, err = false, lostReplyError(response, err)
		default:
			again = again && time.Now().Before(deadline)
		}
		if again && err == nil {
			err = transientReply{response}
		}
		return again, err
	})
	if last, ok := errors.AsType[transientReply](err); ok {
		response, err = last.response, nil
	}
	if err != nil {
		return nil, err
	}
	response.Header.Del("Retry-After") // otherwise client-go repeats all these attempts, up to ten times
	return response, nil
}

// send makes one attempt. It reads the whole reply, except the stream of a watch, so that one that breaks off counts as lost.
func (t *transport) send(request *http.Request, attempt int) (response *http.Response, err error) {
	request = request.Clone(request.Context()) // a credential plugin's token is set in place, and would be sent again
	if attempt > 1 && request.Body != nil {
		if request.Body, err = request.GetBody(); err != nil {
			return nil, err
		}
	}
	response, err = t.next.RoundTrip(request)
	if err == nil && (response.StatusCode != http.StatusOK || request.URL.Query().Get("watch") != "true") {
		_, err = bufferBody(response)
	}
	if err != nil {
		return nil, err
	}
	return response, nil
}

// bufferBody returns a response's body, and leaves it readable.
func bufferBody(response *http.Response) ([]byte, error) {
	body, err := maxReply.Read(response.Body, response.ContentLength)
	_ = response.Body.Close()
	response.Body = io.NopCloser(bytes.NewReader(body))
	return body, err
}

// mayHaveTakenEffect reports whether the server may have carried out an attempt that failed in a transient way.
func mayHaveTakenEffect(response *http.Response, err error) bool {
	if err != nil {
		return !errors.Is(err, syscall.ECONNREFUSED)
	}
	return response.StatusCode != http.StatusTooManyRequests
}

func lostReplyError(response *http.Response, err error) error {
	if err == nil {
		err = errors.New(response.Status)
	}
	return fmt.Errorf("%w: %w", errReplyLost, err)
}

// checkFence returns an error for a write after the lock was lost.
func (t *transport) checkFence(request *http.Request) error {
	if check := t.fence.Load(); check != nil && request.Method != http.MethodGet {
		return (*check)()
	}
	return nil
}

// retryAfter returns the delay that the server asked for, or zero.
func retryAfter(response *http.Response) time.Duration {
	if response == nil {
		return 0
	}
	seconds, _ := strconv.Atoi(response.Header.Get("Retry-After"))
	return time.Duration(seconds) * time.Second
}

// isTransient reports whether the same request could succeed a moment later.
func isTransient(response *http.Response) bool {
	switch response.StatusCode {
	case http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout:
		return true
	case http.StatusInternalServerError, http.StatusTooManyRequests:
		// The server also uses these codes for an object that does not fit its schema
		// and for a webhook that is down. Callers decide how long to retry those.
		body, err := bufferBody(response)
		return err != nil || !bytes.Contains(body, []byte("webhook")) && !schemaError.Match(body)
	default:
		return false
	}
}
