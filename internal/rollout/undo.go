package rollout

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/kdeploy/kdeploy/internal/consent"
	"github.com/kdeploy/kdeploy/internal/fault"
	"github.com/kdeploy/kdeploy/internal/object"
	"github.com/kdeploy/kdeploy/internal/state/inventory"
	"github.com/kdeploy/kdeploy/stacks/report"
)

// An undo reverses the writes of one failed run, and nothing else. It does not go to a revision,
// because after --only, a failure or a lost state no revision says what was deployed.

// undoRecord is what the plan of an undo has beyond its objects.
type undoRecord struct {
	// revision is that of the failed run.
	revision int
	// retryTo is as in history.Revision.
	retryTo int
	// sources are those that were deployed before the run.
	sources []string
	// entries are the inventory's from before the run, for the objects that the undo writes.
	entries map[object.ID]inventory.Entry
	// releases are the inventory's from before the run.
	releases map[string]inventory.Release
	// reverted are the keys of the releases whose records go back whole, because no hooks run for them.
	reverted []string
	// adoptions are handed back to their earlier managers, and so are objects whose extras come back.
	adoptions []write
}

// undo reverses a failed run while its lock is still held. It returns the report and the errors of the undo alone.
// The report is nil if there is nothing to undo.
func undo(ctx context.Context, failed *execution, failure error) (*report.Report, error) {
	d := failed.d
	if failed.revision.Number == 0 {
		d.events.warn("nothing is rolled back, since the history cannot be written")
		return nil, nil
	}
	if d.isFirstDeployment(failed.revision.Number) {
		d.events.warn("nothing is rolled back, since there is no good revision to go back to; what this run made stays")
		return nil, nil
	}
	earlierWarnings := len(d.events.warningsFrom(0))
	u, err := newUndoing(ctx, failed)
	if err != nil {
		return nil, fault.Prefix("rollback: ", err)
	}
	if d.withdrawIntent(u); u.isEmpty() {
		d.events.warn(append(u.warnings, "nothing is rolled back, since this run has changed nothing that can go back")...)
		return nil, fault.Join(d.revertReleases(ctx, u.record), d.session.Save(ctx))
	}
	if d.OnFailure != nil {
		d.OnFailure(failed.result().Report, failure)
	}
	d.events.warn(u.warnings...)
	d.started = time.Now()

	// The flag has asked for the undo, so nobody is asked again. It has asked for no more than that.
	g := &gate{d: d}
	why := g.writing(commandRollback)
	why.only, why.consent, why.config = nil, why.consent&^(consent.RemoveExtras|consent.Adopt), new(*failed.plan.config)
	why.config.Outputs = nil
	p, err := u.plan(ctx, why)
	x := newExecution(d, p, g)
	if err == nil {
		x, err = Apply(ctx, d, p, g)
	}
	if x.writer == nil {
		// Nothing has gone back. The adopted objects are handed back all the same, or the next up could prune them.
		graceful, cancel := withGrace(ctx)
		defer cancel()
		err = fault.Join(err, d.completeUndo(graceful, x.plan), d.session.Save(graceful))
	}
	result := x.result().Report
	result.Warnings, result.Errors = d.events.warningsFrom(earlierWarnings), fault.List(fault.Masked(err, d.Mask.Message))
	return result, fault.Prefix(fmt.Sprintf("rollback of revision %d: ", failed.revision.Number), err)
}

// isFirstDeployment reports whether failed runs have made all that the deployment has. That is left in place to be looked at.
func (d *Deployment) isFirstDeployment(revision int) bool {
	good := d.log.LastGood(revision)
	if good != nil && (len(good.Sources) > 0 || good.Command != commandDestroy) {
		return false
	}
	isOlder := func(entry inventory.Entry) bool { return entry.Since == 0 && (entry.UID != "" || entry.Adopting) }
	return !slices.ContainsFunc(d.session.Inventory.Entries(), isOlder)
}

// withdrawIntent gives the inventory back what it said before the run, except where the undo has something to reverse.
func (d *Deployment) withdrawIntent(u *undoing) {
	inv := d.session.Inventory
	objects := maps.Clone(u.earlier)
	for id := range u.written {
		if entry, listed := inv.Objects[id]; listed {
			objects[id] = entry
		}
	}
	inv.Objects, inv.LeftBehind = objects, u.failed.earlierLeftBehind
}

func (d *Deployment) revertReleases(ctx context.Context, record undoRecord) error {
	inv := d.session.Inventory
	for key, earlier := range record.releases {
		if release, recorded := inv.Releases[key]; recorded {
			release.Source, release.Depth, release.LeftAt = earlier.Source, earlier.Depth, earlier.LeftAt
			inv.Releases[key] = release
		}
	}
	var errs []error
	for _, key := range record.reverted {
		release := inv.Releases[key]
		isKept := func(entry inventory.Entry) bool { return release.Has(entry) && entry.Since == record.revision }
		if earlier, existed := record.releases[key]; existed {
			errs = append(errs, d.releases.Revert(ctx, key, earlier))
		} else if slices.ContainsFunc(inv.Entries(), isKept) {
			// Its passwords stay with the objects that it made and that were kept.
			inv.Releases[key] = inventory.Release{Source: release.Source, Depth: release.Depth, Installed: release.Installed, SkipsDeleteHooks: true}
		} else {
			errs = append(errs, d.releases.Remove(ctx, key))
		}
	}
	return fault.Join(errs...)
}

// completeUndo hands back what the failed run adopted, and gives the reversed objects their earlier entries.
// So the earlier config finds everything as it left it. For any other plan it does nothing.
func (d *Deployment) completeUndo(ctx context.Context, p *Plan) error {
	ctx, cancel := withGrace(ctx)
	defer cancel()
	inv, record := d.session.Inventory, p.undo
	var errs []error
	for _, adoption := range record.adoptions {
		if err := d.handBack(ctx, adoption.entry.ID, adoption.before); err != nil {
			errs = append(errs, fault.WithSource(adoption.entry.Source, fmt.Errorf("hand back %s: %w", adoption.entry.ID, err)))
		}
		delete(inv.Objects, adoption.entry.ID) // even so, or the next up would prune it
	}
	restored := map[object.ID]bool{}
	for _, step := range p.objects.Steps {
		restored[step.Entry.ID] = !step.Writes() || step.Status == report.Done
	}
	for id, earlier := range record.entries {
		if entry, listed := inv.Objects[id]; listed && restored[id] {
			earlier.UID, earlier.Stack, earlier.LiveDigest = entry.UID, entry.Stack, ""
		} else if listed {
			continue
		}
		inv.Objects[id] = earlier
	}
	return fault.Join(append(errs, d.revertReleases(ctx, record))...)
}
