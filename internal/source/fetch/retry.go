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
)

const (
	attempts   = 3
	firstPause = 300 * time.Millisecond
	// timeLimit is for one input, retries included.
	timeLimit = 5 * time.Minute
	// answerLimit is for a connection, and then for the start of a reply.
	answerLimit = 20 * time.Second
)

func retry(parent context.Context, try func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(parent, timeLimit)
	defer cancel()
	for attempt, pause := 1, firstPause; ; attempt, pause = attempt+1, 3*pause {
		err := try(ctx)
		switch {
		case err == nil:
			return nil
		case parent.Err() != nil:
			return parent.Err()
		case ctx.Err() != nil:
			return fmt.Errorf("not fetched within %s", timeLimit)
		case attempt == attempts || !isTransient(err):
			return err
		}
		select {
		case <-ctx.Done():
		case <-time.After(pause):
		}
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
