package project

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/kdeploy/kdeploy/internal/state"
)

// A self-managed backend's locks never expire, and name only a host and a process. So while an engine of kdeploy
// runs, a marker beside them says that this process is one. A lock is cleared only on the word of such a marker.

const markerVersion = 1

// LockedError is a stack's lock that kdeploy may not clear.
type LockedError struct {
	Stack, Holder string
}

func (e *LockedError) Error() string {
	return fmt.Sprintf("the stack %s is locked by %s; wait for that update, or if it has died, run `pulumi cancel` on the stack", e.Stack, e.Holder)
}

// lock is Pulumi's.
type lock struct {
	Pid       int       `json:"pid"`
	Username  string    `json:"username"`
	Hostname  string    `json:"hostname"`
	Timestamp time.Time `json:"timestamp"`
}

type marker struct {
	Version int `json:"version"`
	// Machine tells apart hosts and containers of the same name, whose process numbers mean nothing to each other.
	Machine string    `json:"machine"`
	Started time.Time `json:"started"`
}

func (s *Stack) markerKey(hostname string, pid int) string {
	return fmt.Sprintf(".kdeploy/engines/%s/%s/%s-%d.json", s.project, s.name, url.PathEscape(hostname), pid)
}

// mark notes an engine's process. The result takes the note back.
func (s *Stack) mark(ctx context.Context, pid int, started time.Time) (unmark func() error, _ error) {
	hostname, err := os.Hostname()
	if err != nil {
		return nil, err
	}
	data, err := json.Marshal(marker{markerVersion, machineID(), started})
	if err != nil {
		return nil, err
	}
	ctx, key := context.WithoutCancel(ctx), s.markerKey(hostname, pid)
	err = s.withBlobs(ctx, func(blobs *state.Blobs) error { return blobs.Write(ctx, key, data) })
	return func() error {
		return s.withBlobs(ctx, func(blobs *state.Blobs) error { return blobs.Remove(ctx, key) })
	}, err
}

// Check fails if the stack cannot be updated as it is. With writing set it first clears the locks of
// kdeploy's dead engines; without, a lock is an obstacle only while its holder creates something.
func (s *Stack) Check(ctx context.Context, snapshot *Snapshot, writing bool) error {
	if err := s.checkQualified(); err != nil {
		return err
	}
	if _, err := s.findCLI(); err != nil {
		return err
	}
	if !snapshot.Exists {
		if err := s.checkCreatable(); err != nil {
			return err
		}
	}
	// The lock comes first. To clear the pending creates of an update that still runs would lose their resources.
	var err error
	isCreating := snapshot.checkPending(s) != nil
	if s.inCloud() && isCreating {
		err = s.checkIdle(ctx)
	} else if !s.inCloud() && (isCreating || writing) {
		err = s.withBlobs(ctx, func(blobs *state.Blobs) error { return s.checkLocks(ctx, blobs, snapshot.lockPrefix, writing) })
	}
	if err != nil || !isCreating {
		return err
	}
	if snapshot, err = s.Read(ctx); err != nil {
		return err
	}
	return cmp.Or(snapshot.checkPending(s), fmt.Errorf("another update of the stack %s has just ended; run again", s.Key()))
}

func (s *Stack) checkLocks(ctx context.Context, blobs *state.Blobs, prefix string, clearsDead bool) error {
	keys, err := blobs.List(ctx, prefix)
	if err != nil {
		return err
	}
	for _, key := range keys {
		if strings.HasSuffix(key, ".json") {
			err = errors.Join(err, s.checkLock(ctx, blobs, key, clearsDead))
		}
	}
	return err
}

func (s *Stack) checkLock(ctx context.Context, blobs *state.Blobs, key string, clearsDead bool) error {
	data, found, err := blobs.Read(ctx, key)
	if !found {
		return err
	}
	var held lock
	if json.Unmarshal(data, &held) != nil {
		return &LockedError{s.Key(), "an unreadable lock, " + key}
	}
	markerKey := s.markerKey(held.Hostname, held.Pid)
	if data, _, err = blobs.Read(ctx, markerKey); err != nil {
		return err
	}
	var ours marker
	if json.Unmarshal(data, &ours) != nil || ours.Version != markerVersion || ours.Machine == "" || ours.Machine != machineID() ||
		held.Timestamp.Before(ours.Started) || isRunning(held.Pid) {
		return &LockedError{s.Key(), fmt.Sprintf("%s@%s (process %d) since %s", held.Username, held.Hostname, held.Pid, held.Timestamp.UTC().Format(time.RFC3339))}
	}
	if !clearsDead {
		return nil
	}
	// In a folder, Pulumi keeps a second file beside each.
	for _, stale := range []string{key, key + ".attrs", markerKey} {
		if err := blobs.Remove(ctx, stale); err != nil {
			return err
		}
	}
	return nil
}
