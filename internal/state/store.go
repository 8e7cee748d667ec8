// Package state keeps a deployment's records and its Pulumi checkpoints in a backend: the cluster's Secrets, a
// folder, a cloud bucket or PostgreSQL.
package state

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/kubernetes"

	"github.com/kdeploy/kdeploy/internal/atomicfile"
	"github.com/kdeploy/kdeploy/internal/limited"
)

// Options say which state to open.
type Options struct {
	Backend         string // a URL; empty means kubernetes://kdeploy-system
	SecretsProvider string // empty, "passphrase", or the URL of a key service
	Deployment      string
	Dir             string               // where a relative file:// path starts
	Cluster         kubernetes.Interface // for kubernetes://
	Fence           func() error         // called before every write, which an error stops; may be nil
}

// Store is one deployment's state. It is safe for concurrent use. Only the holder of the deployment's lock may
// write, and it should take the lock before Open.
type Store struct {
	backend    backend
	location   string
	deployment string
	fence      func() error
	key        dataKey
	digestKey  []byte     // derived once, since every object needs it
	protection protection // what the stored key should be wrapped with

	mu         sync.Mutex
	storedKey  []byte // the key's blob as last seen, or nil
	rewrap     bool   // whether that blob is wrapped by another provider than the configured one
	keyIsReady bool
	hasMeta    bool

	crypters sync.Map // see cachedCrypter

	historyMu sync.Mutex
	history   map[string][]string // each stack's keys, oldest first; nil until they are listed
}

// Open connects to the backend and loads the deployment's data key, or makes one in memory. It writes nothing.
func Open(ctx context.Context, options Options) (*Store, error) {
	if len(validation.IsDNS1123Label(options.Deployment)) > 0 {
		return nil, fmt.Errorf("the deployment's name %q is not a DNS label", options.Deployment)
	}
	if options.Fence == nil {
		options.Fence = func() error { return nil }
	}
	b, location, err := openBackend(ctx, options)
	if err != nil {
		return nil, fmt.Errorf("cannot open the state backend: %w", err)
	}
	s := &Store{backend: b, location: location, deployment: options.Deployment, fence: options.Fence}
	if err := s.loadKey(ctx, options); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// Location is the backend's URL without credentials and parameters.
func (s *Store) Location() string { return s.location }

// Close ends the connection to the backend.
func (s *Store) Close() error { return s.backend.close() }

// Read returns the record of that name.
func (s *Store) Read(ctx context.Context, name string) (data []byte, found bool, err error) {
	key, err := s.recordKey(name)
	if err != nil {
		return nil, false, err
	}
	return s.read(ctx, key)
}

// Write replaces the record of that name, all or nothing. It is stored as given; see WriteSealed.
func (s *Store) Write(ctx context.Context, name string, data []byte) error {
	key, err := s.recordKey(name)
	if err != nil {
		return err
	}
	if err := s.ensureKey(ctx); err != nil {
		return err
	}
	return s.write(ctx, key, data)
}

// Remove deletes the record of that name, if there is one.
func (s *Store) Remove(ctx context.Context, name string) error {
	key, err := s.recordKey(name)
	if err != nil {
		return err
	}
	return s.remove(ctx, key)
}

// List returns the names of the records in a folder, whose name ends in a slash.
func (s *Store) List(ctx context.Context, folder string) ([]string, error) {
	names, err := s.list(ctx, s.recordPrefix()+folder)
	for i, key := range names {
		names[i] = strings.TrimPrefix(key, s.recordPrefix())
	}
	return slices.DeleteFunc(names, atomicfile.IsTemp), err
}

// HasKey reports whether the data key is stored, so that a later run gets the same digests.
func (s *Store) HasKey() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.storedKey != nil
}

// Purge deletes all of the deployment's state. The data key goes last, so that what an interrupted purge leaves
// can still be read.
func (s *Store) Purge(ctx context.Context) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	history, err := s.listOwn(ctx, s.historyPrefix())
	if err != nil {
		return err
	}
	keys, err := s.ownKeys(ctx)
	if err != nil {
		return err
	}
	for _, key := range slices.Concat(history, keys, []string{s.dataKeyKey()}) {
		if err := s.remove(ctx, key); err != nil {
			return err
		}
	}
	s.storedKey, s.keyIsReady, s.hasMeta, s.history = nil, false, false, nil
	return s.removeUnusedMeta(ctx)
}

// ownKeys lists the deployment's checkpoints, then its records, without the data key.
func (s *Store) ownKeys(ctx context.Context) ([]string, error) {
	checkpoints, err := s.listOwn(ctx, s.checkpointPrefix())
	if err != nil {
		return nil, err
	}
	records, err := s.list(ctx, s.recordPrefix())
	return slices.DeleteFunc(append(checkpoints, records...), func(key string) bool { return key == s.dataKeyKey() }), err
}

func (s *Store) recordPrefix() string { return recordsFolder + s.deployment + "/" }

func (s *Store) recordKey(name string) (string, error) {
	if !fs.ValidPath(name) || name == "." || name == dataKeyName || atomicfile.IsTemp(name) {
		return "", fmt.Errorf("%q cannot name a record of the state", name)
	}
	return s.recordPrefix() + name, nil
}

func (s *Store) read(ctx context.Context, key string) ([]byte, bool, error) {
	data, found, err := s.backend.read(ctx, key)
	return data, found, s.wrapError("read", key, err)
}

func (s *Store) list(ctx context.Context, prefix string) ([]string, error) {
	keys, err := s.backend.list(ctx, prefix)
	return keys, s.wrapError("list", prefix, err)
}

func (s *Store) write(ctx context.Context, key string, data []byte) error {
	if err := cmp.Or(s.fence(), s.checkSize(key, data)); err != nil {
		return err
	}
	return s.wrapError("write", key, s.backend.write(ctx, key, data))
}

// checkSize keeps a run from storing what the next run would refuse to read.
func (s *Store) checkSize(key string, data []byte) error {
	if err := limited.Record.Check(int64(len(data))); err != nil {
		return s.wrapError("write", key, fmt.Errorf("%w; split the config into several deployments", err))
	}
	return nil
}

func (s *Store) remove(ctx context.Context, key string) error {
	if err := s.fence(); err != nil {
		return err
	}
	return s.wrapError("remove", key, s.backend.remove(ctx, key))
}

func (s *Store) wrapError(verb, key string, err error) error {
	return backendError(s.location, verb, key, err)
}

// backendError adds the backend's location and the key to err. It returns nil for nil.
func backendError(location, verb, key string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("state in %s: cannot %s %s: %w", location, verb, key, err)
}
