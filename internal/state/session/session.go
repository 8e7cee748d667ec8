// Package session opens a deployment: its cluster, its state and its lock.
package session

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kdeploy/kdeploy/config"
	"github.com/kdeploy/kdeploy/internal/fault"
	"github.com/kdeploy/kdeploy/internal/kube"
	"github.com/kdeploy/kdeploy/internal/object"
	"github.com/kdeploy/kdeploy/internal/state"
	"github.com/kdeploy/kdeploy/internal/state/inventory"
	"github.com/kdeploy/kdeploy/internal/state/lease"
)

const (
	inventoryName = "inventory.json"
	// GracePeriod limits the work that must still be done after an interrupt.
	GracePeriod = 10 * time.Second
)

// Session is an open deployment. Nothing can be written to its state before Lock.
type Session struct {
	Client    *kube.Client
	Store     *state.Store
	Inventory *inventory.Inventory
	// Namespace holds the lock, and the state too where that is in the cluster.
	Namespace string
	// Moved says that the cluster has been made anew, so the inventory's objects were dropped.
	Moved bool

	config *config.Config
	opts   Options
	// inventoryMu guards Inventory while sources are applied in parallel.
	inventoryMu sync.Mutex
	// saving keeps saves in order. Unlike a mutex, it lets a save give up behind one that has stalled.
	saving *semaphore.Weighted
	// stored is the inventory as the backend holds it, and nil where it holds none.
	stored []byte
	lease  *lease.Lease
	cancel context.CancelCauseFunc
}

// Options say how to reach the cluster.
type Options struct {
	// Kubeconfig is a file, and wins over KubeconfigText.
	Kubeconfig, KubeconfigText string
	Parallel                   int
	// ClusterStacks are the projects that make the cluster, as the inventory names them. A state
	// that lists one of them follows the project to a new cluster.
	ClusterStacks []string
	// ClusterSources do the same for a project that has changed its stack.
	ClusterSources []string
}

// Open connects and reads the state. It writes nothing.
func Open(ctx context.Context, cfg *config.Config, opts Options) (*Session, error) {
	client, err := kube.Connect(ctx, kube.Options{
		Kubeconfig: opts.Kubeconfig, KubeconfigText: opts.KubeconfigText, Context: cfg.Cluster.Context, Parallel: opts.Parallel,
	})
	if err != nil {
		return nil, err
	}
	return open(ctx, &Session{Client: client, config: cfg, opts: opts})
}

// OpenState reads a state that is outside the cluster, and does not connect. The session has no Client, and cannot be locked.
func OpenState(ctx context.Context, cfg *config.Config) (*Session, error) {
	return open(ctx, &Session{config: cfg})
}

func open(ctx context.Context, s *Session) (*Session, error) {
	s.saving = semaphore.NewWeighted(1)
	s.Namespace, _ = state.Namespace(s.config.State.Backend)
	if err := s.read(ctx); err != nil {
		return nil, errors.Join(err, s.Close(ctx))
	}
	return s, nil
}

// Snapshot returns a session to read from, whose inventory stays as it is while sources are applied.
func (s *Session) Snapshot() *Session {
	snapshot := &Session{Client: s.Client, Store: s.Store, Namespace: s.Namespace, config: s.config}
	s.WithInventory(func(inv *inventory.Inventory) { snapshot.Inventory = inv.Clone() })
	return snapshot
}

// Found reports whether the backend holds an inventory.
func (s *Session) Found() bool { return s.stored != nil }

func (s *Session) read(ctx context.Context) error {
	if s.Client == nil {
		return s.readState(ctx)
	}
	var system *unstructured.Unstructured
	var reading errgroup.Group
	reading.Go(func() error {
		return fault.CatchPanic(func() (err error) {
			system, err = s.Client.Get(ctx, object.ID{Kind: "Namespace", Name: metav1.NamespaceSystem}, "v1", kube.Metadata)
			return err
		})
	})
	stateErr, systemErr := s.readState(ctx), reading.Wait()
	if stateErr != nil {
		return stateErr
	}
	return s.checkCluster(system, systemErr)
}

func (s *Session) readState(ctx context.Context) error {
	options := state.Options{
		Backend: s.config.State.Backend, SecretsProvider: s.config.State.SecretsProvider,
		Deployment: s.config.Name, Dir: s.config.Dir, Fence: s.CheckLock,
	}
	if s.Client != nil {
		options.Cluster = s.Client.Typed
	}
	store, err := state.Open(ctx, options)
	if err != nil {
		return err
	}
	s.Store = store
	data, found, err := s.readInventory(ctx)
	if err != nil {
		return err
	}
	s.Inventory, s.stored = inventory.New(), nil
	if found {
		if s.Inventory, err = inventory.Decode(data); err != nil {
			return fmt.Errorf("state of %q: %w", s.config.Name, err)
		}
		s.stored = data
	}
	return nil
}

func (s *Session) readInventory(ctx context.Context) (data []byte, found bool, err error) {
	if data, found, err = s.Store.Read(ctx, inventoryName); state.IsSealed(data) {
		return s.Store.ReadSealed(ctx, inventoryName)
	}
	return data, found, err
}

// checkCluster takes the outcome of reading the namespace kube-system, whose UID tells clusters apart.
func (s *Session) checkCluster(system *unstructured.Unstructured, err error) error {
	_, inCluster := state.Namespace(s.config.State.Backend)
	switch {
	case apierrors.IsForbidden(err) && inCluster:
		return nil // state that was read from this cluster belongs to it
	case err != nil:
		return fmt.Errorf("tell which cluster this is: %w; allow get on the namespace kube-system, or keep the state in the cluster", err)
	case system == nil:
		return fmt.Errorf("the cluster at %s has no kube-system namespace yet; try again once it is up", s.Client.Host)
	case s.Inventory.Cluster == "" || s.Inventory.Cluster == system.GetUID():
	case s.followsProject():
		s.Moved = true
		clear(s.Inventory.Objects)
		clear(s.Inventory.Releases)
		s.Inventory.Recreations, s.Inventory.Handovers, s.Inventory.Departures = nil, nil, nil
	default:
		return fmt.Errorf("the state of %q belongs to another cluster (kube-system has UID %s there, and %s at %s); "+
			"check --context, or give this cluster a state of its own", s.config.Name, s.Inventory.Cluster, system.GetUID(), s.Client.Host)
	}
	s.Inventory.Cluster = system.GetUID()
	return nil
}

func (s *Session) followsProject() bool {
	for stack, source := range s.Inventory.Projects {
		if slices.Contains(s.opts.ClusterStacks, stack) || slices.Contains(s.opts.ClusterSources, source) {
			return true
		}
	}
	return false
}

// Lock takes the deployment's lock. The context that it returns ends if the
// lock is lost. Stale is true if another run may have changed the state since
// Open; the session has then read the state again.
func (s *Session) Lock(ctx context.Context, waiting func(holder string)) (locked context.Context, stale bool, err error) {
	held, err := lease.Acquire(ctx, s.Client.LeaseClient, s.Namespace, s.config.Name, func(holder string) {
		stale = true
		waiting(holder)
	})
	if err != nil {
		return ctx, false, err
	}
	s.lease = held
	s.Client.SetFence(held.Check)
	locked, s.cancel = context.WithCancelCause(ctx)
	go func() {
		select {
		case <-held.Lost():
			s.cancel(held.Check())
		case <-locked.Done():
		}
	}()

	data, _, err := s.readInventory(locked)
	if err != nil || !stale && bytes.Equal(data, s.stored) {
		return locked, false, err
	}
	return locked, true, errors.Join(s.Store.Close(), s.read(locked))
}

// CheckLock fails unless the lock is held.
func (s *Session) CheckLock() error {
	if s.lease == nil {
		return errors.New("the state cannot be written without the lock")
	}
	return s.lease.Check()
}

// WithInventory gives use exclusive access to the inventory in memory.
func (s *Session) WithInventory(use func(*inventory.Inventory)) {
	s.inventoryMu.Lock()
	defer s.inventoryMu.Unlock()
	use(s.Inventory)
}

// Save stores the inventory, if it changed. It is safe for concurrent use.
func (s *Session) Save(ctx context.Context) (err error) {
	if err := s.saving.Acquire(ctx, 1); err != nil {
		return err
	}
	defer s.saving.Release(1)
	var data []byte
	write := s.Store.Write
	s.WithInventory(func(inv *inventory.Inventory) {
		if data, err = inv.Encode(); inv.HoldsSecrets() {
			write = s.Store.WriteSealed
		}
	})
	if err != nil || bytes.Equal(data, s.stored) {
		return err
	}
	if err := s.RetryWrite(ctx, func() error { return write(ctx, inventoryName, data) }); err != nil {
		return err
	}
	s.stored = data
	return nil
}

// RetryWrite repeats a write to the state while a webhook on Secrets is down, as one is that this run has just installed.
func (s *Session) RetryWrite(ctx context.Context, write func() error) error {
	ctx, cancel := context.WithTimeout(ctx, s.config.SourceTimeout(config.Source{}))
	defer cancel()
	return kube.Retry(ctx, nil, func() (again bool, err error) {
		err = write()
		return kube.IsWebhookDown(err), err
	})
}

// Close releases the lock, also after an interrupt.
func (s *Session) Close(ctx context.Context) error {
	var errs []error
	if s.lease != nil {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), GracePeriod)
		defer cancel()
		errs = append(errs, s.lease.Release(ctx))
		s.cancel(nil)
	}
	if s.Store != nil {
		errs = append(errs, s.Store.Close())
	}
	return errors.Join(errs...)
}
