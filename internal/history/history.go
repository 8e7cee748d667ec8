// Package history keeps a deployment's revisions: what each run changed, and all that a rollback needs to go back to it.
package history

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/kdeploy/kdeploy/internal/state/inventory"
	"github.com/kdeploy/kdeploy/internal/state/session"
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
	Command     string   `json:"command"`
	RollbackTo  int      `json:"rollbackTo,omitempty"`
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

// Log is a deployment's history. Only the holder of the lock may add to it.
type Log struct {
	session *session.Session
	limit   int
	index   index
	// packs are those that have been read or written.
	packs map[string]pack
}

// Open reads the list of revisions. Limit is the number to keep, or 0 for the default.
func Open(ctx context.Context, s *session.Session, limit int) (*Log, error) {
	l := &Log{session: s, limit: cmp.Or(limit, defaultLimit), packs: map[string]pack{}}
	l.index = index{Version: formatVersion, Contents: map[string]*location{}, Packs: map[string]int{}}
	_, err := l.read(ctx, indexName, &l.index, &l.index.Version)
	return l, err
}

func (l *Log) read(ctx context.Context, name string, record any, version *int) (found bool, _ error) {
	data, found, err := l.session.Store.ReadSealed(ctx, name)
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
	return l.session.RetryWrite(ctx, func() error { return l.session.Store.WriteSealed(ctx, name, data) })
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
func (l *Log) LastGood(before int) *Revision {
	for _, r := range slices.Backward(l.index.Revisions) {
		if r.Number < before && r.IsGood() {
			return r
		}
	}
	return nil
}

// New returns the next revision, which Put then adds.
func (l *Log) New(command string, run inventory.Run) *Revision {
	return &Revision{Number: l.Latest() + 1, Command: command, Run: run}
}

// Put stores a new revision, or one that it has stored before. Report is the JSON of a report, and nil keeps the
// revision's own. The oldest revisions go, but never the last good one.
func (l *Log) Put(ctx context.Context, r *Revision, snapshot *Snapshot, report json.RawMessage) error {
	if r.Number > l.Latest() {
		l.index.Revisions = append(l.index.Revisions, r)
	}
	if r.Sources = snapshot.sources; report != nil {
		r.Report = l.session.Store.Digest(report)
	}
	if r.Report != "" {
		snapshot.contents[r.Report] = func() any { return report }
	}
	if surplus := len(l.index.Revisions) - l.limit; surplus > 0 {
		good, evicted := l.LastGood(l.Latest()+1), slices.Clone(l.index.Revisions[:surplus])
		l.index.Revisions = slices.DeleteFunc(l.index.Revisions, func(old *Revision) bool { return old != good && slices.Contains(evicted, old) })
	}
	return l.store(ctx, r.Number, snapshot.contents)
}

// Report returns the JSON that Put was given, or nil.
func (l *Log) Report(ctx context.Context, r *Revision) (json.RawMessage, error) {
	if r.Report == "" {
		return nil, nil
	}
	return l.content(ctx, r.Report)
}
