package rollout

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/go-git/go-git/v5"

	"github.com/kdeploy/kdeploy/internal/fault"
	"github.com/kdeploy/kdeploy/internal/history"
	"github.com/kdeploy/kdeploy/internal/state/inventory"
	"github.com/kdeploy/kdeploy/stacks/report"
)

// The commands that make a revision.
const (
	commandUp       = "up"
	commandRollback = "rollback"
	commandDestroy  = "destroy"
	commandForget   = "forget"
	commandBaseline = "baseline"
)

func (r *Run) openHistory(ctx context.Context) (err error) {
	if r.log == nil {
		r.log, err = history.Open(ctx, r.session, r.config.State.History)
	}
	return err
}

func (r *Run) newSnapshot() *history.Snapshot {
	return history.NewSnapshot(r.session.Store, r.config, r.mask)
}

// recordBaseline gives a deployment that has no history yet a revision to go back to.
func (r *Run) recordBaseline(ctx context.Context) error {
	inv := r.session.Inventory
	if inv.Revision > 0 || inv.LastRun == nil || len(inv.Objects) == 0 {
		return nil
	}
	if err := r.openHistory(ctx); err != nil {
		return err
	}
	snapshot, baseline := r.newSnapshot(), r.log.New(commandBaseline, *inv.LastRun)
	var err error
	if baseline.Summary.Same, err = snapshot.AddBaseline(ctx, r.planner, r.plan); err != nil {
		return err
	}
	return r.putRevision(ctx, baseline, snapshot, nil)
}

func (r *Run) putRevision(ctx context.Context, revision *history.Revision, snapshot *history.Snapshot, report json.RawMessage) error {
	if err := r.log.Put(ctx, revision, snapshot, report); err != nil {
		return fault.Prefix(fmt.Sprintf("record revision %d: ", revision.Number), err)
	}
	r.session.Inventory.Revision, r.session.Inventory.Contents = revision.Number, snapshot.Digest()
	return nil
}

// recordRevision comes before the first write, so that a run that is killed is in the history too, and again at the end.
func (r *Run) recordRevision(ctx context.Context, over bool, failure error) error {
	inv := r.session.Inventory
	switch {
	case !r.changing && over:
		return r.amendRevision(ctx)
	case !r.changing, r.set == nil && inv.Revision == 0: // only an up starts a history
		return nil
	}
	if err := r.openHistory(ctx); err != nil {
		return err
	}
	if r.revision == nil {
		r.revision = r.log.New(r.command, *inv.LastRun)
		r.revision.Commit, r.revision.Environment, r.revision.Configs = commitOf(r.config.Dir), r.config.Environment, r.configs()
		r.revision.RollbackTo = r.rollbackTo()
	}
	snapshot := r.snapshot()
	if err := r.carryOver(ctx, snapshot); err != nil {
		return err
	}
	whole := r.report(over)
	r.revision.Status, r.revision.Summary = inv.LastRun.Status, history.Summary(whole.Summary)
	data, err := json.Marshal(recordedReport{whole.Changes, whole.Hooks, fault.List(fault.Masked(failure, r.mask.Text))})
	if err != nil {
		return err
	}
	return r.putRevision(ctx, r.revision, snapshot, data)
}

// recordedReport is a part of what --json printed. That stays readable, so it needs no format of its own.
type recordedReport struct {
	Changes []report.Change  `json:"changes"`
	Hooks   []report.Hook    `json:"hooks"`
	Errors  []report.Problem `json:"errors"`
}

func (r *Run) snapshot() *history.Snapshot {
	snapshot := r.newSnapshot()
	for _, s := range r.sources {
		if !s.isUnplanned() {
			snapshot.Add(s.Source, s.steps)
		}
	}
	return snapshot
}

func (r *Run) leavesAsItIs(name string) bool {
	return !r.selects(name) || slices.ContainsFunc(r.sources, func(s *source) bool { return s.Name == name && s.isUnplanned() })
}

// carryOver adds the sources that the run leaves as they are. It takes them from the last good revision where that has
// them, or a successful run with --only would pass off another source's failure as something to go back to.
func (r *Run) carryOver(ctx context.Context, snapshot *history.Snapshot) error {
	if len(r.opts.Desired.Only) == 0 && !slices.ContainsFunc(r.sources, (*source).isUnplanned) {
		return nil
	}
	deployed := r.session.Inventory.Sources()
	previous, _ := r.log.Find(r.revision.Number - 1) // there may be none
	for _, from := range []*history.Revision{r.log.LastGood(r.revision.Number), previous} {
		if from == nil {
			continue
		}
		if err := snapshot.CarryOver(ctx, r.log, from, func(name string) bool { return r.leavesAsItIs(name) && slices.Contains(deployed, name) }); err != nil {
			return err
		}
	}
	return nil
}

// amendRevision keeps the latest revision true to a config that has changed without a change in the
// cluster, as by a renamed source or a field that is now ignored.
func (r *Run) amendRevision(ctx context.Context) error {
	if len(r.opts.Desired.Only) > 0 || r.session.Inventory.Revision == 0 {
		return nil
	}
	snapshot := r.snapshot()
	if snapshot.Digest() == r.session.Inventory.Contents {
		return nil
	}
	if err := r.openHistory(ctx); err != nil {
		return err
	}
	if latest := r.log.LastGood(r.log.Latest() + 1); latest != nil && latest.Number == r.log.Latest() {
		return r.putRevision(ctx, latest, snapshot, nil)
	}
	return nil
}

func commitOf(dir string) string {
	repository, err := git.PlainOpenWithOptions(dir, &git.PlainOpenOptions{DetectDotGit: true, EnableDotGitCommonDir: true})
	if err != nil {
		return ""
	}
	head, err := repository.Head()
	if err != nil {
		return ""
	}
	return head.Hash().String()
}

// History fills in the revisions, or for a number other than 0 that one, with its changes.
func (r *Run) History(ctx context.Context, number int) error {
	if err := r.openState(ctx); err != nil {
		return err
	}
	if err := r.openHistory(ctx); err != nil {
		return err
	}
	revisions := r.log.Revisions()
	if number != 0 {
		revision, err := r.log.Find(number)
		if err != nil {
			return err
		}
		revisions = []*history.Revision{revision}
		data, err := r.log.Report(ctx, revision)
		if r.recorded = new(recordedReport); data != nil {
			decoder := json.NewDecoder(bytes.NewReader(data))
			decoder.UseNumber()
			err = decoder.Decode(r.recorded)
		}
		if err != nil {
			return err
		}
	}
	r.revisions = []report.Revision{}
	for _, stored := range revisions {
		revision := report.Revision{
			Number: stored.Number, Run: report.Run{Started: stored.Started, By: stored.By, Status: report.Status(stored.Status)},
			Command: stored.Command, RollbackTo: stored.RollbackTo, Commit: stored.Commit, Environment: stored.Environment,
			Configs: append([]string{}, stored.Configs...), Summary: report.Summary(stored.Summary),
		}
		if stored.Status == inventory.RunFailed && stored.Number == r.session.Inventory.Revision && r.session.Client != nil {
			revision.Running = r.describeLastRun(ctx).Running
		}
		r.revisions = append(r.revisions, revision)
	}
	return nil
}
