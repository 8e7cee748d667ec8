package rollout

import (
	"context"
	"fmt"
	"slices"

	"github.com/go-git/go-git/v5"

	"github.com/kdeploy/kdeploy/internal/fault"
	"github.com/kdeploy/kdeploy/internal/history"
	"github.com/kdeploy/kdeploy/internal/object"
	"github.com/kdeploy/kdeploy/internal/plan"
	"github.com/kdeploy/kdeploy/internal/state"
	"github.com/kdeploy/kdeploy/internal/state/inventory"
	"github.com/kdeploy/kdeploy/internal/state/session"
	"github.com/kdeploy/kdeploy/stacks/report"
)

// historyRecords repeats the history's writes while a webhook on Secrets is down.
type historyRecords struct {
	*state.Store
	session *session.Session
}

func (r historyRecords) WriteSealed(ctx context.Context, name string, data []byte) error {
	return r.session.RetryWrite(ctx, func() error { return r.Store.WriteSealed(ctx, name, data) })
}

func (r historyRecords) Remove(ctx context.Context, name string) error {
	return r.session.RetryWrite(ctx, func() error { return r.Store.Remove(ctx, name) })
}

func (d *Deployment) openHistory(ctx context.Context) error {
	if d.log != nil {
		return nil
	}
	log, err := history.Open(ctx, historyRecords{d.session.Store, d.session}, d.Config.State.History)
	if err == nil {
		d.log = log
	}
	return err
}

func (d *Deployment) putRevision(ctx context.Context, revision history.Revision, snapshot *history.Snapshot, report *history.Report) error {
	if err := d.log.Put(ctx, revision, snapshot, report); err != nil {
		return fault.Prefix(fmt.Sprintf("record revision %d: ", revision.Number), err)
	}
	d.session.Inventory.Revision, d.session.Inventory.Contents = revision.Number, snapshot.Digest()
	return nil
}

// recordBaseline gives a deployment that has no history yet a revision to go back to.
func (d *Deployment) recordBaseline(ctx context.Context, p *Plan) error {
	inv := d.session.Inventory
	if inv.Revision > 0 || inv.LastRun == nil || len(inv.Objects) == 0 {
		return nil
	}
	if err := d.openHistory(ctx); err != nil {
		return err
	}
	snapshot := history.NewSnapshot(d.session.Store.Digest, p.config, d.Mask)
	objects, err := snapshot.AddBaseline(ctx, p.planner, p.objects)
	if err != nil {
		return err
	}
	baseline := history.Revision{Number: d.log.Latest() + 1, Command: commandBaseline, Run: *inv.LastRun, Summary: history.Summary{Same: objects}}
	return d.putRevision(ctx, baseline, snapshot, nil)
}

// recordRevision comes before the first write, so that a killed run is in the history too, and again at the end.
func (d *Deployment) recordRevision(ctx context.Context, x *execution, failure error) error {
	p, inv, revision := x.plan, d.session.Inventory, x.revision
	if !p.declares() && inv.Revision == 0 {
		return nil // only an up starts a history
	}
	if err := d.openHistory(ctx); err != nil {
		return err
	}
	if revision.Number == 0 {
		revision = history.Revision{
			Number: d.log.Latest() + 1, Command: p.command, RollbackTo: p.rollbackTo, RetryTo: p.undo.retryTo,
			Commit: commitOf(d.Config.Dir), Environment: d.Config.Environment, Configs: configsOf(d.Config),
		}
	}
	previous := revision.Number - 1
	if p.undo.revision > 0 {
		previous = p.undo.revision - 1
	}
	// The last good revision comes first, or a good run with --only would pass off another source's failure as something to go back to.
	before, _ := d.log.Find(previous) // there may be none
	snapshot, err := d.snapshotOf(ctx, p, d.log.LastGood(revision.Number), before)
	if err != nil {
		return err
	}
	whole := d.report(p, x.progress)
	for i := range whole.Changes {
		whole.Changes[i].Body = nil // the snapshot has the objects
	}
	revision.Run, revision.Summary = *inv.LastRun, history.Summary(whole.Summary)
	recorded := &history.Report{Changes: whole.Changes, Hooks: whole.Hooks, Errors: fault.List(fault.Masked(failure, d.Mask.Message))}
	if err := d.putRevision(ctx, revision, snapshot, recorded); err != nil {
		return err
	}
	x.revision = revision
	return nil
}

// snapshotOf has the sources that a plan has planned in full. It takes each other deployed source from the first of earlier that has it.
func (d *Deployment) snapshotOf(ctx context.Context, p *Plan, earlier ...*history.Revision) (*history.Snapshot, error) {
	snapshot, isUndo := history.NewSnapshot(d.session.Store.Digest, p.config, d.Mask), p.undo.revision > 0
	for _, u := range p.sources {
		if !u.isDeferred() && !isUndo && !u.isHandedOver() {
			snapshot.Add(u.Source, u.steps)
		}
	}
	if p.only == nil && !isUndo && !slices.ContainsFunc(p.sources, (*sourceUnit).isDeferred) {
		return snapshot, nil
	}
	deployed := union(d.session.Inventory.Sources(), p.undo.sources)
	carries := func(name string) bool {
		return (isUndo || !p.selects(name) || p.sourceState(name) != planned) && slices.Contains(deployed, name)
	}
	moved := movedOutOfPlan(p, d.session.Inventory, carries)
	for _, from := range earlier {
		if from == nil {
			continue
		}
		err := snapshot.CarryOver(ctx, d.log, from, carries)
		if err == nil && len(moved) > 0 {
			moved, err = snapshot.CarryOverObjects(ctx, d.log, from, moved)
		}
		if err != nil {
			return nil, err
		}
	}
	return snapshot, nil
}

// movedOutOfPlan returns, by source, the objects that have left a planned source for one that the plan does not apply.
// They are still deployed, but neither source would bring them into a snapshot.
func movedOutOfPlan(p *Plan, inv *inventory.Inventory, isCarried func(source string) bool) map[string][]object.ID {
	settled := map[object.ID]bool{}
	for _, u := range p.sources {
		for _, step := range u.steps {
			settled[step.Entry.ID] = !u.isDeferred()
		}
	}
	for _, removal := range p.objects.Removals {
		settled[removal.ID] = !removal.Postponed
	}
	moved := map[string][]object.ID{}
	for id, entry := range inv.Objects {
		if p.declares() && !settled[id] && !id.IsCRD() && !entry.Implicit && !isCarried(entry.Source) {
			moved[entry.Source] = append(moved[entry.Source], id)
		}
	}
	return moved
}

// amendRevision keeps the latest revision true to a config that has changed without a change in the
// cluster, as by a renamed source or a field that is now ignored.
func (d *Deployment) amendRevision(ctx context.Context, p *Plan) error {
	inv := d.session.Inventory
	if inv.Revision == 0 {
		return nil
	}
	// Without --only the digest shows that there is nothing to amend, and the history need not be read.
	if p.only == nil {
		if snapshot, err := d.snapshotOf(ctx, p); err != nil || snapshot.Digest() == inv.Contents {
			return err
		}
	}
	if err := d.openHistory(ctx); err != nil {
		return err
	}
	latest := d.log.LastGood(d.log.Latest() + 1)
	if latest == nil || latest.Number != d.log.Latest() {
		return nil
	}
	snapshot, err := d.snapshotOf(ctx, p, latest)
	if err != nil || snapshot.Digest() == inv.Contents {
		return err
	}
	return d.putRevision(ctx, *latest, snapshot, nil)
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

// History reports the revisions, or for a number other than 0 that one, with its changes.
func History(ctx context.Context, req Request, number int) (Result, error) {
	return perform(ctx, req, func(d *Deployment) (Result, error) {
		if err := d.openState(ctx); err != nil {
			return Result{}, err
		}
		if err := d.openHistory(ctx); err != nil {
			return Result{}, err
		}
		r := d.newReport()
		if r.Revisions = []report.Revision{}; number == 0 {
			for _, stored := range d.log.Revisions() {
				r.Revisions = append(r.Revisions, describeRevision(ctx, d, stored))
			}
			return Result{Report: r}, nil
		}
		stored, err := d.log.Find(number)
		if err != nil {
			return Result{}, err
		}
		recorded, err := d.log.Report(ctx, stored)
		if err != nil {
			return Result{}, err
		}
		for _, change := range recorded.Changes {
			plan.HideSecretFields(change.Fields, d.session.Inventory.Objects[idOf(change.Object)])
		}
		revision := describeRevision(ctx, d, stored)
		revision.Errors = recorded.Errors
		r.Revisions, r.Summary = append(r.Revisions, revision), revision.Summary
		r.Changes, r.Hooks = append(r.Changes, recorded.Changes...), append(r.Hooks, recorded.Hooks...)
		return Result{Report: r}, nil
	})
}

func describeRevision(ctx context.Context, d *Deployment, stored *history.Revision) report.Revision {
	revision := report.Revision{
		Number: stored.Number, Run: report.Run{Started: stored.Started, By: stored.By, Status: report.Status(stored.Status)},
		Command: stored.Command, RollbackTo: stored.RollbackTo, Commit: stored.Commit, Environment: stored.Environment,
		Configs: append([]string{}, stored.Configs...), Summary: report.Summary(stored.Summary),
	}
	if stored.Status == inventory.RunFailed && stored.Number == d.session.Inventory.Revision && d.session.Client != nil {
		revision.Running = describeLastRun(ctx, d).Running
	}
	return revision
}
