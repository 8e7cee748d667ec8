package fetch

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"syscall"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/kdeploy/kdeploy/internal/fault"
	"github.com/kdeploy/kdeploy/internal/retry"
)

const (
	maxAttempts = 3
	// fetchTimeout is for one input, retries included.
	fetchTimeout = 5 * time.Minute
	// responseTimeout is the timeout for connecting, and then again for the response's headers.
	responseTimeout = 20 * time.Second
)

var errTimeout = fmt.Errorf("not fetched within %s", fetchTimeout)

// withRetries runs a download, and repeats it after a transient failure.
func withRetries(parent context.Context, attempts int, try func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(parent, fetchTimeout)
	defer cancel()
	backoff := wait.Backoff{Duration: 300 * time.Millisecond, Factor: 3, Steps: attempts}
	err := retry.Do(ctx, backoff.DelayFunc(), func(attempt int) (again bool, err error) {
		err = fault.CatchPanic(func() error { return try(ctx) }) // the retry loop would print a panic
		return attempt < attempts && isTransient(err), err
	})
	switch {
	case err == nil:
		return nil
	case parent.Err() != nil:
		return parent.Err()
	case ctx.Err() != nil && errors.Is(err, ctx.Err()):
		return errTimeout
	case ctx.Err() != nil:
		return fmt.Errorf("%w: %w", errTimeout, err)
	default:
		return err
	}
}

func isTransient(err error) bool {
	if status, ok := errors.AsType[statusError](err); ok {
		return status == http.StatusTooManyRequests || status == http.StatusRequestTimeout || status >= 500
	}
	if dns, ok := errors.AsType[*net.DNSError](err); ok {
		return !dns.IsNotFound
	}
	network, ok := errors.AsType[net.Error](err)
	return ok && network.Timeout() || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) ||
		errors.Is(err, syscall.ECONNRESET) || errors.Is(err, syscall.ECONNREFUSED)
}

// isDown tells a server that cannot be reached from one that refuses, or lacks the input.
func isDown(err error) bool {
	network, ok := errors.AsType[*net.OpError](err)
	return ok && (network.Op == "dial" || network.Op == "proxyconnect") || isTransient(err) || errors.Is(err, errTimeout)
}

func needsLogin(err error) bool {
	return errors.Is(err, statusError(http.StatusUnauthorized)) || errors.Is(err, statusError(http.StatusForbidden))
}

// statusError is a reply other than 2xx.
type statusError int

func (s statusError) Error() string {
	message := fmt.Sprintf("HTTP %d %s", int(s), http.StatusText(int(s)))
	switch s {
	case http.StatusUnauthorized, http.StatusForbidden:
		return message + "; check the source's `auth`, or the stored login"
	case http.StatusNotFound:
		return message + "; check the address and the version"
	}
	return message
}

// withoutURL drops the URL that net/http puts in its errors, which may hold a token.
func withoutURL(err error) error {
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		return wrapped.Err
	}
	return err
}
