// Package localcluster runs a real Kubernetes control plane without Docker, for tests, the demo and the
// benchmark: etcd, the API server, the controller manager, the scheduler, and KWOK in place of kubelets.
//
// No container runs. A pod becomes ready at once, and succeeds unless its restartPolicy is Always;
// FateLabel chooses another outcome. RunWithRealNode has a real kubelet in place of KWOK.
package localcluster

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
)

const (
	// FateLabel on a pod is "image-pull" (waits with ImagePullBackOff), "fail" (exits 1; a pod that always
	// restarts goes into CrashLoopBackOff) or "hang" (runs, is never ready and never completes).
	FateLabel = "kdeploy.test/fate"

	// PodLog is what every container has logged.
	PodLog = "simulated log: starting\nsimulated log: working\nsimulated log: last line\n"

	// awaitTimeout is generous because the machine may be compiling meanwhile.
	awaitTimeout = 5 * time.Minute
)

// Cluster is a running cluster. It listens on loopback only and keeps its files in one temporary folder.
// Its processes and that folder are removed when Stop is called or when this process dies.
type Cluster struct {
	dir        string
	realNode   bool
	ports      ports
	adminToken string
	caPEM      []byte
	client     kubernetes.Interface
	processes  *processGroup

	mu       sync.Mutex
	cleanups []func()
}

// Start returns a cluster that is ready for workloads. The context bounds the start only.
func Start(ctx context.Context) (*Cluster, error) { return startIn(ctx, os.TempDir(), false) }

func startIn(ctx context.Context, parentDir string, realNode bool) (*Cluster, error) {
	dir, err := os.MkdirTemp(parentDir, "kdeploy-cluster-")
	if err != nil {
		return nil, err
	}
	processes, err := newProcessGroup(dir, environment(dir, realNode))
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(dir))
	}
	c := &Cluster{dir: dir, realNode: realNode, adminToken: rand.Text(), processes: processes}
	if err := c.start(ctx); err != nil {
		return nil, errors.Join(fmt.Errorf("start a local cluster: %w", err), c.Stop())
	}
	return c, nil
}

func (c *Cluster) start(ctx context.Context) (err error) {
	if c.ports, err = freePorts(); err != nil {
		return err
	}
	if err := c.writeCredentials(); err != nil {
		return err
	}
	if c.client, err = kubernetes.NewForConfig(c.RESTConfig()); err != nil {
		return err
	}
	if err := c.startEtcd(ctx); err != nil {
		return err
	}
	if err := c.startAPIServer(ctx); err != nil {
		return err
	}
	if err := c.startControllers(); err != nil {
		return err
	}
	if c.realNode {
		return c.startRealNode(ctx)
	}
	return c.startNodes(ctx)
}

// environment is all that the cluster's programs get. None of the user's settings is in it.
func environment(home string, realNode bool) []string {
	if realNode {
		return []string{"HOME=" + home, "PATH=" + os.Getenv("PATH")} // for runc and iptables
	}
	// No one can listen on port 0, so this proxy makes any call beyond loopback fail at once, such as one to
	// the Service of a chart's webhook.
	return []string{"HOME=" + home, "HTTPS_PROXY=http://" + loopback(0)}
}

// Kubeconfig returns the path of an administrator's kubeconfig.
func (c *Cluster) Kubeconfig() string { return c.path("admin.kubeconfig") }

// RESTConfig returns a new administrator's config with no client-side rate limit. Its only credential is
// BearerToken, so replacing that changes the user.
func (c *Cluster) RESTConfig() *rest.Config {
	return &rest.Config{
		Host:            "https://" + loopback(c.ports.apiServer),
		BearerToken:     c.adminToken,
		TLSClientConfig: rest.TLSClientConfig{CAData: c.caPEM},
		QPS:             -1,
	}
}

// RestartAPIServer kills the API server, which breaks every connection, and returns once a new one is ready
// at the same address.
func (c *Cluster) RestartAPIServer(ctx context.Context) error {
	c.processes.kill(apiServer)
	return c.startAPIServer(ctx)
}

// Stop ends the cluster with its webhooks and proxies and removes its files. It may be called again.
func (c *Cluster) Stop() error {
	c.processes.stop()
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, cleanup := range c.cleanups {
		cleanup()
	}
	c.cleanups = nil
	return os.RemoveAll(c.dir)
}

func (c *Cluster) onStop(cleanup func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.cleanups = append(c.cleanups, cleanup)
}

func (c *Cluster) path(name string) string { return filepath.Join(c.dir, name) }

// await repeats check until it passes, and gives up early if one of the cluster's programs has died.
func (c *Cluster) await(ctx context.Context, what string, check func(context.Context) error) error {
	var last error
	err := wait.PollUntilContextTimeout(ctx, 100*time.Millisecond, awaitTimeout, true, func(ctx context.Context) (bool, error) {
		last = check(ctx)
		return last == nil, c.processes.failure()
	})
	if err != nil {
		return fmt.Errorf("wait for %s: %w", what, errors.Join(err, last))
	}
	return nil
}
