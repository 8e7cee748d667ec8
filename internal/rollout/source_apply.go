package rollout

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/kdeploy/kdeploy/internal/apply"
	"github.com/kdeploy/kdeploy/internal/fault"
	"github.com/kdeploy/kdeploy/internal/kube/ready"
	"github.com/kdeploy/kdeploy/internal/object"
	"github.com/kdeploy/kdeploy/internal/plan"
	"github.com/kdeploy/kdeploy/internal/source/desired"
	"github.com/kdeploy/kdeploy/stacks/report"
)

// sourceTurn is one source's turn in an execution.
type sourceTurn struct {
	*sourceUnit
	x *execution
	// clock limits the source's own work. Writes to the state do not count.
	clock *clock
	// waiter is nil until the source begins to wait.
	waiter *ready.Waiter
}

func (u *sourceUnit) apply(ctx context.Context, x *execution, reach func(milestone)) (outcome, error) {
	t := &sourceTurn{sourceUnit: u, x: x, clock: &clock{timeout: u.Timeout}}
	err := t.write(ctx)
	result := outcome{status: report.Skipped, message: stoppedMessage}
	if err == nil {
		reach(milestone{source: u.name, applied: true})
		result = outcome{status: report.Applied}
		if result.notes, err = t.complete(ctx); err == nil && t.parting != nil {
			if err = t.handOver(ctx); err == nil {
				reach(milestone{source: u.name})
			}
		} else if err == nil {
			reach(milestone{source: u.name}) // settling holds up no other source
			err = t.settle(ctx)
		}
		if err != nil {
			result.message = "applied, but " + stoppedMessage + " before its waits and hooks had ended"
		} else if u.HandedOver != nil {
			result.status = report.HandedOver
		} else if u.Wait {
			result.status = report.Ready
		}
	} else if t.changedSomething() {
		result = outcome{status: report.Failed, message: stoppedMessage + " before all of it was applied"}
	}
	if err != nil && t.clock.expired() {
		err = fault.Join(err, t.hooksNotRunError())
	}
	return result, err
}

func (t *sourceTurn) wrote(step *plan.Step) bool { return t.x.writer.Wrote(step.Entry.ID) }

func (t *sourceTurn) changedSomething() bool {
	return slices.ContainsFunc(t.steps, t.wrote) ||
		slices.ContainsFunc(hookRuns(t.name, t.pre), func(hook hookRun) bool { return t.x.progress.hook(hook) != "" })
}

// write runs the earlier hooks, and writes the objects.
func (t *sourceTurn) write(ctx context.Context) error {
	if err := t.writeConfigsAhead(ctx); err != nil {
		return err
	}
	if t.isDeferred() {
		if err := t.resolveDeferral(ctx); err != nil {
			return err
		}
	}
	if t.HandedOver != nil {
		return nil
	}
	if err := t.writeAhead(ctx, t.Namespaces()); err != nil {
		return err
	}
	if err := t.x.beginRelease(ctx, t.Source); err != nil {
		return err
	}
	if err := t.runHooks(ctx, t.pre); err != nil {
		return err
	}
	err := t.x.applyStacks(ctx, t.name, t.stacks, t.clock)
	t.markUnfinishedJobs(t.wrote)
	return err
}

// writeConfigsAhead writes the ConfigMaps and Secrets that the source's workloads read, of sources that come later.
func (t *sourceTurn) writeConfigsAhead(ctx context.Context) error {
	for name, ids := range t.ConfigOrder.Ahead {
		if !slices.ContainsFunc(ids, t.x.writer.Writes) {
			continue
		}
		if err := t.x.beginRelease(ctx, t.x.accepted.set.Source(name)); err != nil {
			return err
		}
		if err := t.writeAhead(ctx, slices.Concat(t.Namespaces(), ids)); err != nil {
			return err
		}
	}
	return nil
}

// beginRelease stores a chart's release, once, before any of its objects is written.
func (x *execution) beginRelease(ctx context.Context, source *desired.Source) error {
	if source.Release == nil {
		return nil
	}
	begin, _ := x.begun.LoadOrStore(source.Release, sync.OnceValue(func() error {
		return x.d.releases.Begin(ctx, source.Release, secretsOf(x.plan.config, source))
	}))
	return begin.(func() error)()
}

// resolveDeferral plans the source, and writes the CRDs that no shard knew of. The shards list them by the end of the run.
func (t *sourceTurn) resolveDeferral(ctx context.Context) error {
	// With its namespaces in place, the server can check the plan.
	if err := t.writeAhead(ctx, t.Namespaces()); err != nil {
		return err
	}
	if err := t.x.planSourceLate(ctx, t.sourceUnit); err != nil {
		return err
	}
	var ids []object.ID
	var crds []desired.Definition
	for _, step := range t.steps {
		if step.Entry.IsCRD() && step.Writes() {
			ids, crds = append(ids, step.Entry.ID), append(crds, desired.DefinitionOf(step.Object))
		}
	}
	if err := t.writeAhead(ctx, ids); err != nil || len(ids) == 0 {
		return err
	}
	return t.clock.run(ctx, func(ctx context.Context) error {
		failures := apply.WaitEstablished(ctx, t.x.client(), crds, apply.Options{Timeout: t.Timeout, Progress: t.x.events.progress(t.name, report.StageWaiting)})
		var errs []error
		for _, id := range ids {
			errs = append(errs, failures[id])
		}
		return fault.Join(errs...)
	})
}

// writeAhead writes objects before the source's stack, such as the namespaces that its hooks need too.
func (t *sourceTurn) writeAhead(ctx context.Context, ids []object.ID) error {
	show := t.x.events.progress(t.name, report.StageApplying)
	opts := apply.Options{Timeout: t.Timeout, Progress: func(_, _ int, waitingFor string) {
		if waitingFor != "" {
			show(0, 0, waitingFor)
		}
	}}
	return t.clock.run(ctx, func(ctx context.Context) error {
		if err := t.x.writer.Batch(ctx, ids, opts).ApplyAll(); err != nil {
			return err
		}
		if ctx.Err() != nil {
			return timeoutError(ctx, t.Timeout)
		}
		if i := slices.IndexFunc(ids, t.x.writer.Failed); i >= 0 {
			return fmt.Errorf("%s was not applied", ids[i])
		}
		return nil
	})
}

// complete waits for readiness and runs the later hooks. As under Helm without --wait, a source with wait: false
// runs its hooks first, since its workloads may need them. It waits afterwards if another source or an output needs it.
func (t *sourceTurn) complete(ctx context.Context) (notes string, err error) {
	if !t.SkipsWait {
		err = t.waitUntilReady(ctx)
	} else {
		err = t.saveJobs(ctx)
	}
	if err == nil {
		err = t.runHooks(ctx, t.post)
	}
	if err == nil && t.Release != nil {
		notes, err = t.x.d.releases.Finish(ctx, t.Release)
	}
	if err == nil && t.SkipsWait && (t.Wait || len(t.Config.Outputs) > 0) {
		err = t.waitUntilReady(ctx)
	}
	if err == nil {
		err = t.clock.run(ctx, t.awaitOutputs)
	}
	return notes, err
}

// saveJobs stores at once that Jobs have run. If the run is killed later and they expire, they do not run again.
func (t *sourceTurn) saveJobs(ctx context.Context) error {
	jobs := slices.DeleteFunc(slices.Clone(t.steps), func(step *plan.Step) bool { return !step.Entry.IsJob() })
	if len(jobs) == 0 || !t.x.started {
		return nil
	}
	return t.x.d.saveSteps(ctx, jobs)
}
