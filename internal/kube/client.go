// Package kube is kdeploy's one way to the API server: it connects, retries,
// bounds concurrency, and reads and writes objects of any kind.
package kube

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/singleflight"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/version"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	_ "k8s.io/client-go/plugin/pkg/client/auth/oidc" // for kubeconfigs with an OIDC auth provider
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/kdeploy/kdeploy/internal/limited"
)

const (
	// Manager is the field manager of everything that kdeploy writes.
	Manager = "kdeploy"
	// LeftByPrefix starts the manager under which an adopted object keeps the extras of its former tool.
	LeftByPrefix = "kdeploy-left-by-"
	// OwnerLabel holds the name of the deployment that owns an object.
	OwnerLabel = "kdeploy.io/deployment"
	// HookLabel names the deployment that made a hook's object. Hooks lack the owner
	// label, because they are in no inventory.
	HookLabel = "kdeploy.io/hook-of"
	// DefaultParallel is the default bound on requests in flight.
	DefaultParallel = 32

	connectTimeout = 8 * time.Second
)

// Options choose a cluster. The zero value selects kubectl's current context.
type Options struct {
	Kubeconfig, Context string
	// KubeconfigText is used where Kubeconfig, which is a file, is empty.
	KubeconfigText string
	// Parallel bounds the requests in flight.
	Parallel int
}

// Client talks to one cluster. It is safe for concurrent use.
type Client struct {
	Typed kubernetes.Interface
	// LeaseClient is for the Lease. It has its own concurrency limit, so that a busy
	// run still renews its lock, and Fence does not apply to it.
	LeaseClient kubernetes.Interface
	// Context is empty for a pod's own credentials.
	Context  string
	Host     string
	Version  version.Info
	Parallel int

	raw       *rest.RESTClient
	dynamic   dynamic.Interface
	transport *transport
	warnings  *warnings
	catalog   atomic.Pointer[Catalog]
	refreshes singleflight.Group
}

// ErrNotConnected is what every error of Connect is.
var ErrNotConnected = errors.New("not connected")

type connectError struct{ error }

func (e connectError) Unwrap() error      { return e.error }
func (connectError) Is(target error) bool { return target == ErrNotConnected }

// Connect reaches the cluster and reads what it serves.
func Connect(ctx context.Context, opts Options) (*Client, error) {
	client, err := connect(ctx, opts)
	if err != nil {
		return nil, connectError{err}
	}
	return client, nil
}

func connect(ctx context.Context, opts Options) (*Client, error) {
	config, contextName, err := loadKubeconfig(opts)
	if err != nil {
		return nil, err
	}
	client, err := newClient(config, cmp.Or(opts.Parallel, DefaultParallel))
	if err != nil {
		return nil, fmt.Errorf("kubeconfig for %s: %w", config.Host, err)
	}
	client.Context = contextName
	if err := client.transport.plugin.login(ctx); err != nil {
		return nil, err
	}
	if err := client.readVersion(ctx); err != nil {
		return nil, err
	}
	if _, err := client.Refresh(ctx); err != nil {
		return nil, err
	}
	return client, nil
}

func loadKubeconfig(opts Options) (_ *rest.Config, contextName string, _ error) {
	if opts.Kubeconfig == "" && opts.KubeconfigText != "" {
		return parseKubeconfig(opts.KubeconfigText, opts.Context)
	}
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = opts.Kubeconfig
	rules.MigrationRules = nil
	if err := limited.Input.CheckFiles(rules.GetLoadingPrecedence()...); err != nil {
		return nil, "", fmt.Errorf("kubeconfig: %w; check KUBECONFIG and --kubeconfig", err)
	}
	loader := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, &clientcmd.ConfigOverrides{CurrentContext: opts.Context})
	config, err := loader.ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, "", errors.New("no cluster is configured; set KUBECONFIG, or pass --kubeconfig or --context")
	}
	if err != nil {
		return nil, "", fmt.Errorf("kubeconfig: %w; check --kubeconfig and --context", err)
	}
	raw, err := loader.RawConfig()
	return config, cmp.Or(opts.Context, raw.CurrentContext), err
}

func parseKubeconfig(text, context string) (_ *rest.Config, contextName string, _ error) {
	parsed, err := clientcmd.Load([]byte(text))
	if err != nil || len(parsed.Clusters) == 0 {
		// The parser's error would quote credentials.
		return nil, "", errors.New("cluster.kubeconfig is not the text of a kubeconfig; for a file, write ${{ file.PATH }} or pass --kubeconfig")
	}
	config, err := clientcmd.NewNonInteractiveClientConfig(*parsed, context, &clientcmd.ConfigOverrides{}, nil).ClientConfig()
	if err != nil {
		return nil, "", fmt.Errorf("cluster.kubeconfig: %w; check it, and the context", err)
	}
	return config, cmp.Or(context, parsed.CurrentContext), nil
}

func newClient(config *rest.Config, parallel int) (*Client, error) {
	c := &Client{Host: config.Host, Parallel: parallel, warnings: &warnings{}}
	config.QPS = -1 // the transport bounds concurrency, and the server says when to slow down
	config.UserAgent = Manager
	config.WarningHandlerWithContext = c.warnings
	rereadTokenFileOn401(config)
	plugin, err := newCredentialPlugin(config)
	if err != nil {
		return nil, err
	}
	direct, err := rest.TransportFor(config)
	if err != nil {
		return nil, err
	}
	c.transport = &transport{next: direct, plugin: plugin, slots: make(chan struct{}, parallel)}
	bounded := &http.Client{Transport: c.transport}
	forLease := &transport{next: direct, plugin: plugin, slots: make(chan struct{}, parallel)}
	forLease.connected.Store(true)

	if c.Typed, err = kubernetes.NewForConfigAndClient(config, bounded); err != nil {
		return nil, err
	}
	if c.LeaseClient, err = kubernetes.NewForConfigAndClient(config, &http.Client{Transport: forLease}); err != nil {
		return nil, err
	}
	if c.dynamic, err = dynamic.NewForConfigAndClient(config, bounded); err != nil {
		return nil, err
	}
	c.raw, err = rest.UnversionedRESTClientForConfigAndClient(dynamic.ConfigFor(config), bounded)
	return c, err
}

func (c *Client) readVersion(ctx context.Context) error {
	connecting, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	body, err := c.raw.Get().AbsPath("/version").Do(connecting).Raw()
	if err == nil {
		err = json.Unmarshal(body, &c.Version)
	}
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return ctx.Err()
	case apierrors.IsUnauthorized(err) || apierrors.IsForbidden(err):
		return fmt.Errorf("the cluster at %s refuses these credentials: %w; log in again, or check the kubeconfig", c.Host, err)
	default:
		return fmt.Errorf("cannot reach the cluster at %s: %w; check the kubeconfig, the context and the network", c.Host, err)
	}
}

// SetFence sets a check that runs before every later write. An error from it, such as a lost lock, stops the write.
func (c *Client) SetFence(check func() error) { c.transport.fence.Store(&check) }

// Warnings returns what the server warned about, such as deprecated APIs.
func (c *Client) Warnings() []string {
	c.warnings.mu.Lock()
	defer c.warnings.mu.Unlock()
	return slices.Compact(slices.Sorted(slices.Values(c.warnings.texts)))
}

type warnings struct {
	mu    sync.Mutex
	texts []string
}

// objectKey is the context key for the object that a request writes.
type objectKey struct{}

// HandleWarningHeaderWithContext keeps warnings about writes, and drops those about reads.
func (w *warnings) HandleWarningHeaderWithContext(ctx context.Context, _ int, _, text string) {
	if id, ok := ctx.Value(objectKey{}).(fmt.Stringer); ok {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.texts = append(w.texts, id.String()+": "+text)
	}
}
