// Package history keeps a deployment's revisions: what each run changed, and all that a rollback needs to go back to it.
package history

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/kdeploy/kdeploy/internal/state/inventory"
)

const (
	formatVersion = 1
	folder        = "history/"
	indexName     = folder + "index"
	defaultLimit  = 10
)

// Revision is one run.
type Revision struct {
	Number int `json:"number"`
	inventory.Run
	Command    string `json:"command"`
	RollbackTo int    `json:"rollbackTo,omitempty"`
	// RetryTo is set in an undo. It is where a rollback without a number goes next.
	RetryTo     int      `json:"retryTo,omitempty"`
	Commit      string   `json:"commit,omitempty"`
	Environment string   `json:"environment,omitempty"`
	Configs     []string `json:"configs,omitempty"`
	Summary     Summary  `json:"summary"`
	// Sources and Report are the digests of their contents. Put sets them.
	Sources []string `json:"sources,omitempty"`
	Report  string   `json:"report,omitempty"`
}

// Summary counts a revision's objects by action.
type Summary struct {
	Create  int `json:"create"`
	Update  int `json:"update"`
	Replace int `json:"replace"`
	Delete  int `json:"delete"`
	Adopt   int `json:"adopt"`
	Keep    int `json:"keep"`
	Same    int `json:"same"`
}

// IsGood reports whether the run succeeded.
func (r *Revision) IsGood() bool { return r.Status == inventory.RunDone }

// index is the one record that says what the history holds, so each change to the history is all or nothing.
type index struct {
	Version   int         `json:"version"`
	Revisions []*Revision `json:"revisions"`
	// Contents are by digest. Packs has the size of each record that holds some.
	Contents map[string]*location `json:"contents"`
	Packs    map[string]int       `json:"packs"`
}

// Records is the part of a deployment's state that holds its history.
type Records interface {
	ReadSealed(ctx context.Context, name string) (data []byte, found bool, err error)
	WriteSealed(ctx context.Context, name string, data []byte) error
	List(ctx context.Context, folder string) ([]string, error)
	Remove(ctx context.Context, name string) error
	Digest(data []byte) string
}

// Log is a deployment's history. Only the holder of the lock may add to it.
type Log struct {
	records Records
	limit   int
	index   index
	// packs are those that have been read or written.
	packs map[string]pack
}

// Open reads the list of revisions. Limit is the number to keep, or 0 for the default.
func Open(ctx context.Context, records Records, limit int) (*Log, error) {
	l := &Log{records: records, limit: cmp.Or(limit, defaultLimit), packs: map[string]pack{}}
	l.index = index{Version: formatVersion, Contents: map[string]*location{}, Packs: map[string]int{}}
	_, err := l.read(ctx, indexName, &l.index, &l.index.Version)
	return l, err
}

func (l *Log) read(ctx context.Context, name string, record any, version *int) (found bool, _ error) {
	data, found, err := l.records.ReadSealed(ctx, name)
	if !found {
		return false, err
	}
	err = json.Unmarshal(data, record)
	if *version > formatVersion {
		return true, fmt.Errorf("the history has format %d, and this kdeploy reads up to %d; upgrade kdeploy", *version, formatVersion)
	} else if err != nil {
		return true, fmt.Errorf("the record %s is damaged: %w; restore the state from a backup", name, err)
	}
	return true, nil
}

func (l *Log) write(ctx context.Context, name string, record any) error {
	data, err := json.Marshal(record)
	if err != nil {
		return err
	}
	return l.records.WriteSealed(ctx, name, data)
}

// Revisions come oldest first.
func (l *Log) Revisions() []*Revision { return l.index.Revisions }

// Latest is 0 for an empty history.
func (l *Log) Latest() int {
	if len(l.index.Revisions) == 0 {
		return 0
	}
	return l.index.Revisions[len(l.index.Revisions)-1].Number
}

// Find fails for a revision that is not kept.
func (l *Log) Find(number int) (*Revision, error) {
	var kept []string
	for _, r := range l.index.Revisions {
		if r.Number == number {
			return r, nil
		}
		kept = append(kept, strconv.Itoa(r.Number))
	}
	if kept == nil {
		return nil, fmt.Errorf("there is no revision %d; the history starts with the next kdeploy up", number)
	}
	return nil, fmt.Errorf("there is no revision %d; the history has %s", number, strings.Join(kept, ", "))
}

// LastGood returns the last good revision before that number, or nil.
func (l *Log) LastGood(before int) *Revision { return lastGood(l.index.Revisions, before) }

func lastGood(revisions []*Revision, before int) *Revision {
	for _, r := range slices.Backward(revisions) {
		if r.Number < before && r.IsGood() {
			return r
		}
	}
	return nil
}

// RollbackTarget returns where a rollback without a number goes, or nil. After a rollback that is its target again.
// So repeating the command finishes it, and never returns to the release that it left.
func (l *Log) RollbackTarget() *Revision {
	if latest, err := l.Find(l.Latest()); err == nil {
		if target, err := l.Find(latest.nextTarget()); err == nil {
			return target
		}
	}
	return l.LastGood(l.Latest())
}

func (r *Revision) nextTarget() int { return cmp.Or(r.RetryTo, r.RollbackTo) }

// Put stores a new revision, or replaces the one with its number. A nil report keeps the revision's own.
// If Put fails, the log is as it was.
func (l *Log) Put(ctx context.Context, r Revision, snapshot *Snapshot, report *Report) error {
	contents := maps.Clone(snapshot.contents)
	if r.Sources = snapshot.sources; report != nil {
		data, err := json.Marshal(report)
		if err != nil {
			return err
		}
		r.Report = l.records.Digest(data)
		contents[r.Report] = func() any { return json.RawMessage(data) }
	} else if r.Report != "" {
		contents[r.Report] = nil // it is stored already
	}
	revisions := slices.DeleteFunc(slices.Clone(l.index.Revisions), func(old *Revision) bool { return old.Number == r.Number })
	return l.store(ctx, evict(append(revisions, &r), l.limit), r.Number, contents)
}

// evict drops the oldest revisions beyond the limit. It spares the last good one, and the target of a rollback that may be repeated.
func evict(revisions []*Revision, limit int) []*Revision {
	latest := revisions[len(revisions)-1]
	good, surplus := lastGood(revisions, latest.Number+1), revisions[:max(0, len(revisions)-limit)]
	return slices.DeleteFunc(slices.Clone(revisions), func(r *Revision) bool {
		return slices.Contains(surplus, r) && r != good && r.Number != latest.nextTarget()
	})
}
