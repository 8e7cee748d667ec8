// Package fetch downloads remote inputs (files, charts and git repositories), caches them,
// and verifies them against cluster.lock.
package fetch

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"

	"github.com/kdeploy/kdeploy/internal/fault"
	"github.com/kdeploy/kdeploy/internal/sandbox"
)

// Options says how a run treats remote inputs.
type Options struct {
	// CacheDir defaults to the folder kdeploy in the user's cache folder.
	CacheDir string
	// LockFile need not exist. If it does, every input must be in it, unchanged.
	LockFile string
	// Config names the config's files in the lock file. LockOf sets it.
	Config string
	// Offline takes everything from the cache.
	Offline bool
	// Pin fetches whatever is current, for WriteLock. With KeepPins that is only what the lock file lacks.
	Pin, KeepPins bool
	// PastPins is for the lock file of an earlier commit. An input that has changed since is taken from the cache, or by its commit.
	PastPins bool
}

// Fetcher serves one run, and is safe for concurrent use.
type Fetcher struct {
	options Options
	cache   cache
	locked  map[input]lockEntry // nil without a lock file
	// sshConfigs are read in order, and the first value of a setting wins.
	sshConfigs func() []string

	downloads memo[[]byte]
	indexes   memo[repoIndex]
	checkouts memo[string]

	mu         sync.Mutex
	fetched    map[input]pin
	submodules map[string]submodule // by their folder in a checkout
	tempDirs   []string
	warnings   []string
}

// New reads the lock file. It writes nothing.
func New(options Options) (*Fetcher, error) {
	if options.Pin && options.Offline {
		return nil, errors.New("pin has to reach the sources; run it without --offline")
	}
	locked, err := readLock(options.LockFile)
	if err != nil {
		return nil, err
	}
	return &Fetcher{
		options: options, cache: newCache(options.CacheDir), locked: locked, sshConfigs: defaultSSHConfigs,
		fetched: map[input]pin{}, submodules: map[string]submodule{},
	}, nil
}

// Warnings names the pinned inputs that came from the cache because their servers were down.
func (f *Fetcher) Warnings() []string {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.Sorted(slices.Values(f.warnings))
}

// Error is the failure to fetch an input.
type Error struct {
	in  input
	err error
}

func (e *Error) Error() string { return fmt.Sprintf("%s: %v", e.in, e.err) }
func (e *Error) Unwrap() error { return e.err }

// Close removes the checkouts that Git made.
func (f *Fetcher) Close() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	var errs []error
	for _, dir := range f.tempDirs {
		errs = append(errs, os.RemoveAll(dir))
	}
	f.tempDirs = nil
	return fault.Join(errs...)
}

func (f *Fetcher) tempDir() (string, error) {
	dir, err := os.MkdirTemp("", "kdeploy-git-")
	if err != nil {
		return "", err
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.tempDirs = append(f.tempDirs, dir)
	return dir, nil
}

// download gets an input from its server. It is given the input's pin from the lock file
// or, without one, a pin with only the input set. It returns the pin of what it fetched.
type download func(ctx context.Context, locked pin) (pin, []byte, error)

// get fetches an input once per run, and applies the lock file, the cache and retries. The
// result is shared, so callers must not change it.
func (f *Fetcher) get(ctx context.Context, in input, fetch download) ([]byte, error) {
	if f == nil {
		return nil, fmt.Errorf("%s: remote inputs are not available here", in)
	}
	return f.downloads.do(in, func() ([]byte, error) {
		data, err := f.load(ctx, in, fetch)
		if sandbox.From(ctx) != nil && needsLogin(err) {
			err = sandbox.Denied("it needs a login")
		}
		if err != nil {
			return nil, &Error{in, err}
		}
		return data, nil
	})
}

func (f *Fetcher) load(ctx context.Context, in input, fetch download) ([]byte, error) {
	entry, isLocked := f.locked[in]
	want := entry.pin
	if !isLocked && f.locked != nil && !f.options.Pin {
		return nil, fmt.Errorf("not in %s; run `kdeploy pin` to add it", f.lockName())
	}
	if !isLocked || f.options.Pin && !f.options.KeepPins {
		want = pin{input: in}
	}
	got, data, err := f.loadPin(ctx, want, fetch)
	if err != nil {
		return nil, err
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.fetched[in] = got
	return data, nil
}

// loadPin holds the content to want's digest or commit, if it has one.
func (f *Fetcher) loadPin(ctx context.Context, want pin, fetch download) (got pin, data []byte, err error) {
	if f.options.Offline {
		data, err = f.readOffline(want)
		return want, data, err
	}
	pinned, attempts := want.id() != "", maxAttempts
	var cached []byte
	if pinned {
		if cached, err = f.cache.read(want); err == nil && (f.options.PastPins || f.options.KeepPins) {
			return want, cached, nil
		} else if err == nil {
			attempts = 1 // the copy is as good, so a server that is down is not waited for
		}
	}
	err = withRetries(ctx, attempts, func(ctx context.Context) (err error) {
		got, data, err = fetch(ctx, want)
		return err
	})
	switch {
	case cached != nil && ctx.Err() == nil && isDown(err):
		f.mu.Lock()
		defer f.mu.Unlock()
		f.warnings = append(f.warnings, fmt.Sprintf("%s: %v; using the cached copy, which matches %s", want.input, err, f.lockName()))
		return want, cached, nil
	case err != nil:
		return got, nil, err
	case pinned && got.id() != want.id():
		return got, nil, fmt.Errorf("changed since it was pinned: %s has %s, and it is now %s; if you expect that, run `kdeploy pin`", f.lockName(), want.id(), got.id())
	}
	// A cache that cannot be written fails only pin: other commands must work with a read-only home.
	if err := f.cache.write(got, data); err != nil && f.options.Pin {
		return got, nil, fmt.Errorf("cannot cache it: %w; set XDG_CACHE_HOME to a writable folder", err)
	}
	return got, data, nil
}

func (f *Fetcher) readOffline(want pin) (data []byte, err error) {
	if want.id() == "" {
		want, err = f.cache.latest(want.input)
	}
	if err == nil {
		data, err = f.cache.read(want)
	}
	if errors.Is(err, errNotCached) {
		return nil, fmt.Errorf("%w; run `kdeploy pin`, or this command without --offline, where it can be reached", err)
	}
	return data, err
}

func digest(data []byte) string { return fmt.Sprintf("sha256:%x", sha256.Sum256(data)) }

// memo runs one function for each key; later callers wait for it and share its result.
type memo[T any] struct{ calls sync.Map }

func (m *memo[T]) do(key any, run func() (T, error)) (T, error) {
	call, _ := m.calls.LoadOrStore(key, sync.OnceValues(func() (result T, err error) {
		err = fault.CatchPanic(func() (err error) {
			result, err = run()
			return err
		})
		return result, err
	}))
	return call.(func() (T, error))()
}

// forget makes the next caller run the function again.
func (m *memo[T]) forget(key any) { m.calls.Delete(key) }
