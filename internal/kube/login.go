package kube

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/singleflight"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
	clienttransport "k8s.io/client-go/transport"

	"github.com/kdeploy/kdeploy/internal/fault"
	"github.com/kdeploy/kdeploy/internal/retry"
)

const (
	// renewalAttempts applies once a login has worked, since a token service can fail for a moment.
	renewalAttempts = 4
	renewalDelay    = 500 * time.Millisecond
)

// credentialPlugin runs a kubeconfig's exec plugin ahead of a request. Inside the request, its time would count
// against the request's timeout, and its failure would look like a network error and be retried.
type credentialPlugin struct {
	command string
	// auth sends nothing. It shares client-go's cached credentials with the real transport.
	auth    http.RoundTripper
	runs    singleflight.Group
	failure atomic.Pointer[error]
	// hasWorked is false until the first login. A failure of that is final, since it may have asked the user.
	hasWorked atomic.Bool
}

// newCredentialPlugin returns nil for a kubeconfig without one.
func newCredentialPlugin(config *rest.Config) (*credentialPlugin, error) {
	if config.ExecProvider == nil {
		return nil, nil
	}
	auth, err := rest.HTTPWrappersForConfig(config, discardTransport{})
	return &credentialPlugin{command: config.ExecProvider.Command, auth: auth}, err
}

// login runs the plugin unless its credentials are still valid. A plugin that has failed for good is not run again.
func (p *credentialPlugin) login(ctx context.Context) error {
	if p == nil {
		return nil
	}
	select {
	case result := <-p.runs.DoChan("", func() (any, error) { return nil, p.run(context.WithoutCancel(ctx)) }):
		return result.Err
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (p *credentialPlugin) run(ctx context.Context) error {
	if failure := p.failure.Load(); failure != nil {
		return *failure
	}
	backoff := wait.Backoff{Duration: renewalDelay, Factor: 2, Steps: renewalAttempts}
	err := retry.Do(ctx, backoff.DelayFunc(), func(attempt int) (again bool, err error) {
		err = fault.CatchPanic(p.fetchCredentials)
		return err != nil && p.hasWorked.Load() && attempt < renewalAttempts, err
	})
	if err != nil {
		err = fmt.Errorf("the kubeconfig's credential plugin %s failed: %s; log in again, or run it yourself to see why",
			p.command, strings.TrimPrefix(err.Error(), "getting credentials: "))
		p.failure.Store(&err)
		return err
	}
	p.hasWorked.Store(true)
	return nil
}

func (p *credentialPlugin) fetchCredentials() error {
	request, err := http.NewRequest(http.MethodGet, "/", nil)
	if err != nil {
		return err
	}
	response, err := p.auth.RoundTrip(request)
	if err != nil {
		return err
	}
	return response.Body.Close()
}

type discardTransport struct{}

func (discardTransport) RoundTrip(*http.Request) (*http.Response, error) {
	return &http.Response{StatusCode: http.StatusOK, Body: http.NoBody}, nil
}

// rereadTokenFileOn401 replaces client-go's default, which keeps a refused token for up to a minute.
func rereadTokenFileOn401(config *rest.Config) {
	if _, err := os.Stat(config.BearerTokenFile); err == nil && config.ExecProvider == nil {
		config.Wrap(clienttransport.ResettableTokenSourceWrapTransport(clienttransport.NewCachedFileTokenSource(config.BearerTokenFile)))
		config.BearerToken, config.BearerTokenFile = "", ""
	}
}
