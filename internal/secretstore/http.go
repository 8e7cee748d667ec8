package secretstore

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"time"

	"github.com/kdeploy/kdeploy/internal/limited"
	"github.com/kdeploy/kdeploy/internal/retry"
)

const (
	attempts   = 3
	retryDelay = 400 * time.Millisecond
)

var errNoSecret = errors.New("there is no such secret")

// limitedTransport reads each answer whole, up to the size limit, before a client can read it without one.
type limitedTransport struct{ next http.RoundTripper }

func (t limitedTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := t.next.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	body, err := sizeLimit.Read(response.Body, response.ContentLength)
	if err != nil {
		return nil, err
	}
	whole := *response
	whole.Body = io.NopCloser(bytes.NewReader(body))
	return &whole, nil
}

// answer is a store's reply to one request.
type answer struct {
	// server is the store's name and host, for messages.
	server string
	status int
	header http.Header
	body   []byte
}

// isBusy is true for an answer that may be different in a moment. AWS throttles with the status 400.
func (a answer) isBusy() bool {
	return a.status >= http.StatusInternalServerError || a.status == http.StatusTooManyRequests ||
		a.status == http.StatusBadRequest && bytes.Contains(a.body, []byte("ThrottlingException"))
}

// ask sends a request, and repeats it while the server is busy or out of reach. Any status is an answer.
func ask(ctx context.Context, server string, send func() (*http.Response, error)) (answer, error) {
	var last answer
	err := retry.Do(ctx, retry.Every(retryDelay), func(attempt int) (bool, error) {
		response, err := send()
		if response == nil {
			return attempt < attempts && !errors.Is(err, limited.ErrTooLarge), err
		}
		defer response.Body.Close()
		last = answer{server: server, status: response.StatusCode, header: response.Header}
		last.body, err = sizeLimit.Read(response.Body, response.ContentLength)
		return attempt < attempts && last.isBusy(), err
	})
	if failed, ok := errors.AsType[*url.Error](err); ok {
		err = failed.Err // without the URL, which repeats the server and the name
	}
	switch {
	case errors.Is(err, limited.ErrTooLarge):
		return answer{}, fmt.Errorf("the answer of %s is %w", server, err)
	case errors.Is(err, context.DeadlineExceeded):
		return answer{}, fmt.Errorf("%s did not answer within %s; check its address and your network", server, readTimeout)
	case err != nil:
		return answer{}, fmt.Errorf("cannot reach %s: %w", server, err)
	}
	return last, nil
}

// decode does not pass on the decoder's error, which may quote the secret.
func (a answer) decode(into any) error {
	if json.Unmarshal(a.body, into) != nil {
		return a.unexpected()
	}
	return nil
}

func (a answer) unexpected() error {
	return fmt.Errorf("the answer of %s holds no secret; check that this is the store's address, and not that of a login page", a.server)
}

// describe adds the store's own explanation, if it gave one, to the status.
func (a answer) describe(message string) string {
	if message == "" {
		return fmt.Sprintf("%d %s", a.status, http.StatusText(a.status))
	}
	return message
}

// failure is the error for a status that the store's reader has no advice on.
func (a answer) failure(message string) error {
	if a.isBusy() {
		return fmt.Errorf("%s is not available (%s); try again later", a.server, a.describe(message))
	}
	return fmt.Errorf("%s refused the request: %s", a.server, a.describe(message))
}

func (a answer) loginRefused(message, advice string) error {
	return fmt.Errorf("%s refused the login (%s); %s", a.server, a.describe(message), advice)
}

func (a answer) denied(message, permission string) error {
	return fmt.Errorf("%s denied access (%s); the login needs %s", a.server, a.describe(message), permission)
}

// serverName never shows a login that the endpoint holds.
func serverName(store, endpoint string) string {
	if u, err := url.Parse(endpoint); err == nil && u.Host != "" {
		return store + " at " + u.Host
	}
	return store
}
