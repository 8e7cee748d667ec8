package rollout

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/kdeploy/kdeploy/internal/consent"
	"github.com/kdeploy/kdeploy/internal/fault"
	"github.com/kdeploy/kdeploy/internal/history"
	"github.com/kdeploy/kdeploy/internal/output"
	"github.com/kdeploy/kdeploy/internal/source/desired"
	"github.com/kdeploy/kdeploy/internal/state"
	"github.com/kdeploy/kdeploy/internal/state/inventory"
)

// A rollback is an up whose sources come from a revision.

// target is the revision that a rollback goes back to.
type target struct {
	number  int
	sources []*desired.Source
}

// Rollback goes back to a revision, or for 0 to the last good one before the present.
func (r *Run) Rollback(ctx context.Context, number int) error {
	r.command = commandRollback
	return r.deploy(ctx, func(ctx context.Context) error { return r.planRollback(ctx, number) })
}

// PreviewRollback plans that, and writes nothing.
func (r *Run) PreviewRollback(ctx context.Context, number int) error {
	if err := r.planRollback(ctx, number); err != nil {
		return err
	}
	return r.savePlan()
}

func (r *Run) rollbackTo() int {
	if r.target == nil {
		return 0
	}
	return r.target.number
}

func (r *Run) planRollback(ctx context.Context, number int) error {
	if len(r.opts.Desired.Upgrade) > 0 {
		return errors.New("a rollback renders no chart, so --upgrade has nothing to do; leave it out")
	}
	if err := r.open(ctx); err != nil {
		return err
	}
	if err := r.openHistory(ctx); err != nil {
		return err
	}
	if number == 0 && r.saved != nil {
		number = r.saved.RollbackTo
	}
	revision := r.log.LastGood(r.log.Latest())
	if number != 0 {
		var err error
		if revision, err = r.log.Find(number); err != nil {
			return err
		}
	} else if revision == nil {
		return errors.New("there is no good revision before the present one; see kdeploy history")
	}
	return r.planReturnTo(ctx, revision)
}

func (r *Run) planReturnTo(ctx context.Context, revision *history.Revision) error {
	sources, err := r.log.Sources(ctx, revision)
	if err != nil {
		return err
	}
	if len(sources) == 0 {
		return fmt.Errorf("revision %d has no objects; name another, or remove the deployment with kdeploy destroy", revision.Number)
	}
	restored := *r.config
	restored.Sources, restored.Outputs = nil, nil
	for _, source := range sources {
		restored.Sources = append(restored.Sources, source.Config)
	}
	r.config, r.target = &restored, &target{revision.Number, sources}
	if !revision.IsGood() {
		r.warn(fmt.Sprintf("revision %d failed", revision.Number))
	}
	r.warn(leftByRollback(r.session.Inventory)...)
	r.resetForecast()
	return r.planUp(ctx)
}

func leftByRollback(inv *inventory.Inventory) (warnings []string) {
	if slices.ContainsFunc(inv.Entries(), inventory.Entry.IsCRD) {
		warnings = append(warnings, "a rollback leaves the CRDs as they are, since an older schema could lose data")
	}
	if len(inv.Projects) > 0 {
		names := slices.Compact(slices.Sorted(maps.Values(inv.Projects)))
		warnings = append(warnings, "a rollback leaves the Pulumi projects as they are: "+strings.Join(names, ", "))
	}
	if _, has := inv.Stacks[state.OutputsStack]; has {
		warnings = append(warnings, "a rollback leaves the deployment's outputs as the last up stored them")
	}
	return warnings
}

// undo rolls a failed run back while its lock is still held. It returns the errors of the rollback alone.
func (r *Run) undo(ctx context.Context, failure error) error {
	good := r.log.LastGood(r.revision.Number)
	switch {
	case good == nil || len(good.Sources) == 0:
		r.warn("nothing is rolled back, since there is no good revision to go back to; what this run made stays")
		return nil
	case slices.Equal(slices.Sorted(slices.Values(good.Sources)), slices.Sorted(slices.Values(r.revision.Sources))):
		r.warn(fmt.Sprintf("nothing is rolled back, since this run's objects are those of revision %d", good.Number))
		return nil
	}
	if r.opts.OnFailure != nil {
		r.opts.OnFailure(r.report(true), failure)
	}
	undo := &Run{
		config: r.config, opts: r.opts, started: time.Now(), mask: r.mask, outputs: &output.Table{}, command: commandRollback, writing: true,
		session: r.session, cluster: r.cluster, releases: r.releases, log: r.log, engines: r.engines,
	}
	undo.opts.Confirm, undo.opts.Consent = nil, undo.opts.Consent&^consent.RemoveExtras // the flag has asked for it, and for no more
	err := undo.planReturnTo(ctx, good)
	if err == nil {
		err = undo.carryOut(ctx)
	}
	r.undone = undo.report(true)
	r.undone.Errors = fault.List(fault.Masked(err, r.mask.Text))
	return fault.Map(err, func(_ string, one error) error { return fmt.Errorf("rollback to revision %d: %w", good.Number, one) })
}
