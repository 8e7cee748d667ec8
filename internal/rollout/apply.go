package rollout

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"

	"github.com/kdeploy/kdeploy/internal/apply"
	"github.com/kdeploy/kdeploy/internal/apply/prune"
	"github.com/kdeploy/kdeploy/internal/fault"
	"github.com/kdeploy/kdeploy/internal/history"
	"github.com/kdeploy/kdeploy/internal/kube"
	"github.com/kdeploy/kdeploy/internal/object"
	"github.com/kdeploy/kdeploy/internal/plan"
	"github.com/kdeploy/kdeploy/internal/state"
	"github.com/kdeploy/kdeploy/internal/state/inventory"
	"github.com/kdeploy/kdeploy/stacks/report"
)

// execution is the carrying out of one plan.
type execution struct {
	d      *Deployment
	events *events
	gate   *gate
	// accepted is the plan as it was shown.
	accepted *Plan
	// plan is the copy that takes the results, and the late plans.
	plan     *Plan
	progress *progress
	writer   *apply.Writer
	// lateMu lets one deferred source at a time plan. While the units run, it guards the plan's set and objects.
	lateMu sync.Mutex
	// begun holds, by release, the function that stores it once.
	begun sync.Map

	// started is set once the run counts as one that changes something.
	started bool
	// followsFailure is set if the run before this one failed or was killed.
	followsFailure bool
	// revision has the number 0 until the run is in the history.
	revision history.Revision
	// failed is set if the run failed after its intent was recorded, and before all of it was applied.
	failed bool
	// deletedFirst are the removals that came before the writes. A deferred source may make such an object again.
	deletedFirst []*plan.Removal
	// letGo holds the objects that the run has handed over.
	letGo map[object.ID]bool
	// earlierReleases are the inventory's records from before the run.
	earlierReleases map[string]inventory.Release
	// earlierLeftBehind is the inventory's list from before the run.
	earlierLeftBehind []inventory.LeftBehind
}

func newExecution(d *Deployment, p *Plan, g *gate) *execution {
	return &execution{d: d, events: d.events, gate: g, accepted: p, plan: p.workingCopy(), progress: &progress{}}
}

func (x *execution) client() *kube.Client { return x.d.session.Client }

func (x *execution) result() Result {
	x.progress.over = true
	result := x.d.resultOf(x.plan, x.progress)
	result.Report.Revision = x.revision.Number
	return result
}

// Apply has the gate accept a plan, and carries it out. The caller holds the lock.
func Apply(ctx context.Context, d *Deployment, p *Plan, g *gate) (*execution, error) {
	x := newExecution(d, p, g)
	shown, err := g.Accept(p)
	if err != nil {
		return x, err
	}
	if err := d.recordBaseline(ctx, p); err != nil {
		return x, err
	}
	inv := d.session.Inventory
	x.earlierReleases, x.earlierLeftBehind = maps.Clone(inv.Releases), inv.LeftBehind
	x.followsFailure = d.lastRunFailed()
	if shown.HasChanges() || d.changed || p.command == commandRollback || inv.LastRun == nil || x.followsFailure {
		d.start(x)
		d.engines.Prestart() // while the intent is stored
	}
	if err := d.recordIntent(ctx, x); err != nil {
		return x, err
	}
	x.writer = apply.NewWriter(x.client(), p.planner, d.recreator(), x.plan.objects.Steps)
	err = fault.CatchPanic(func() error { return x.changeCluster(ctx) })
	x.failed = err != nil
	if err == nil {
		err = x.updateRecords(ctx)
	}
	return x, d.finish(ctx, x, fault.Join(err, d.completeUndo(ctx, x.plan)))
}

// changeCluster does everything that an undo reverses.
func (x *execution) changeCluster(ctx context.Context) error {
	err := x.pruneFirst(ctx, x.plan)
	if err == nil {
		err = x.applyUnits(ctx, x.plan.units())
	}
	x.dropHandedOver()
	x.d.recordObjects(x.plan.objects, x.revision.Number)
	if err == nil {
		err = x.checkWritten(ctx)
	}
	if err == nil {
		err = x.d.runTests(ctx, x.plan, x.progress) // before anything is deleted, so that an undo loses nothing
	}
	if err == nil {
		err = x.planDeletionsLate(ctx)
	}
	if err == nil {
		err = x.prune(ctx)
	}
	if err == nil {
		err = x.destroyStacks(ctx, x.plan.removedStacks)
	}
	if err == nil && deletesObjects(x.plan.objects) {
		err = x.checkWritten(ctx) // a deletion can take other objects with it
	}
	return err
}

// updateRecords brings the state in line with a cluster that is as planned.
func (x *execution) updateRecords(ctx context.Context) error {
	outputs, err := x.plan.ownOutputs(x.d)
	if err != nil {
		return err
	}
	// Under --only some outputs may be missing, and the stack then stays as it is.
	if outputs != nil {
		x.plan.outputsStack = &stack{name: state.OutputsStack, outputs: outputs}
	}
	if err := x.d.removeUnusedRecords(ctx, x.plan); err != nil {
		return err
	}
	return x.updateStaleStacks(ctx)
}

// checkWritten fails the sources that have lost an object since it was written.
func (x *execution) checkWritten(ctx context.Context) error {
	warnings, err := x.plan.planner.CheckWritten(ctx, x.plan.objects)
	x.events.warn(warnings...)
	for _, problem := range fault.List(err) {
		if earlier, isUnit := x.progress.outcome(problem.Source); problem.Source != "" && isUnit && earlier.status != report.Failed {
			failure := outcome{status: report.Failed, message: x.events.firstLine(errors.New(problem.Message))}
			x.conclude(&unit{name: problem.Source, source: problem.Source}, failure)
		}
	}
	return err
}

// pruneFirst deletes the objects that are in the way of a plan's writes.
func (x *execution) pruneFirst(ctx context.Context, p *Plan) error {
	x.deletedFirst = append(x.deletedFirst, slices.DeleteFunc(slices.Clone(p.objects.Removals), func(r *plan.Removal) bool { return !r.First })...)
	return prune.RunFirst(ctx, x.client(), p.planner, p.objects, x.pruneOptions())
}

// prune carries out the remaining removals, and takes what is gone out of the inventory.
// It also lets go of what another tool has taken over, and of what an interrupted run has begun to let go of.
func (x *execution) prune(ctx context.Context) error {
	if err := x.finishRecreations(ctx); err != nil {
		return err
	}
	err := prune.Run(ctx, x.client(), x.plan.planner, x.plan.objects, x.pruneOptions())
	for _, removal := range x.plan.objects.Removals {
		if removal.Action == report.Keep && err == nil {
			removal.Status = report.Done
		}
	}
	if x.d.recordRemovals(x.plan.objects.Removals); err == nil {
		err = x.d.finishDepartures(ctx, x.plan.selects)
	}
	return err
}

func (x *execution) pruneOptions() prune.Options {
	return prune.Options{
		Timeout: x.plan.timeoutOf, Parallel: x.client().Parallel, Progress: x.events.progress("", report.StagePruning),
		BeforeUninstall: x.beginUninstall, AfterUninstall: x.finishUninstall,
	}
}
