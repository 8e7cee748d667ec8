package history

import (
	"bytes"
	"context"
	"encoding/json"

	"github.com/kdeploy/kdeploy/stacks/report"
)

// Report is a part of what --json printed for a revision. That JSON stays readable, so it needs no format of its own.
type Report struct {
	Changes []report.Change  `json:"changes"`
	Hooks   []report.Hook    `json:"hooks"`
	Errors  []report.Problem `json:"errors"`
}

// Report returns the revision's report, which is empty for a baseline.
func (l *Log) Report(ctx context.Context, r *Revision) (stored Report, _ error) {
	if r.Report == "" {
		return stored, nil
	}
	data, err := l.content(ctx, r.Report)
	if err != nil {
		return stored, err
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	err = decoder.Decode(&stored)
	return stored, err
}

// ChangesAfter returns what the later revisions changed, or may have changed before they were killed.
// Complete is false if some of those revisions are no longer kept.
func (l *Log) ChangesAfter(ctx context.Context, number int) (changes []report.Change, complete bool, _ error) {
	later := 0
	for _, r := range l.index.Revisions {
		if r.Number <= number {
			continue
		}
		later++
		stored, err := l.Report(ctx, r)
		if err != nil {
			return nil, false, err
		}
		for _, change := range stored.Changes {
			if change.Action != report.Keep && (change.Status == report.Done || change.Status == report.Planned) {
				changes = append(changes, change)
			}
		}
	}
	return changes, later == l.Latest()-number, nil
}
