package rollout

import (
	"context"
	"fmt"
	"slices"

	"github.com/kdeploy/kdeploy/internal/fault"
	"github.com/kdeploy/kdeploy/internal/kube/ready"
	"github.com/kdeploy/kdeploy/internal/plan"
	"github.com/kdeploy/kdeploy/internal/state/lease"
	"github.com/kdeploy/kdeploy/stacks/report"
)

// Validate renders and validates without a cluster, and without the Pulumi stacks' backends.
func Validate(ctx context.Context, req Request) (Result, error) {
	return perform(ctx, req, func(d *Deployment) (Result, error) {
		if err := d.Config.Validate(); err != nil {
			return Result{}, err
		}
		b := d.newPlanning(d.previewing(commandUp))
		locateErr := b.locateProjects(nil)
		set, err := b.build(ctx, nil)
		if err == nil {
			d.events.warn(set.Warnings...)
			b.sources = sourceUnitsOf(set)
		}
		for _, u := range b.sources {
			if u.Waiting {
				u.state, u.waitsFor = waiting, u.DependsOn()
				d.events.warn(u.NotRendered())
			}
		}
		return d.resultOf(b.Plan, &progress{}), fault.Join(locateErr, err)
	})
}

// Status adds readiness to a preview. What would stop an up becomes a warning, because Status itself has not failed.
func Status(ctx context.Context, req Request) (Result, error) {
	return perform(ctx, req, func(d *Deployment) (Result, error) {
		p, err := planUp(ctx, d, d.previewing(commandUp), nil)
		found := &progress{}
		if p.set == nil {
			return d.resultOf(p, found), err
		}
		for _, problem := range fault.List(err) {
			d.events.warn(problem.Source + ": " + problem.Message)
		}
		for _, u := range p.selectedProjects() {
			switch {
			case u.plannedOutcome().status != report.Planned:
			case u.snapshot.IsEmpty() && !u.isReference():
				found.setOutcome(u.name, outcome{status: report.NotReady, message: fmt.Sprintf("the stack %s has no resources", u.stack.Key())})
			default:
				found.setOutcome(u.name, outcome{status: report.Ready})
			}
		}
		if p.lacksCluster {
			return d.resultOf(p, found), ctx.Err()
		}
		for _, u := range p.sources {
			if !u.Waiting && u.HandedOver == nil {
				found.setOutcome(u.name, readinessOf(ctx, d, u))
			}
		}
		result := d.resultOf(p, found)
		result.Report.LastRun = describeLastRun(ctx, d)
		return result, ctx.Err()
	})
}

func readinessOf(ctx context.Context, d *Deployment, u *sourceUnit) outcome {
	if i := slices.IndexFunc(u.steps, func(step *plan.Step) bool { return step.Action == report.Create }); i >= 0 {
		return outcome{status: report.NotReady, message: fmt.Sprintf("%s does not exist", u.steps[i].Entry.ID)}
	}
	if reason := ready.Explain(ctx, d.session.Client, u.liveObjects(), ready.Options{Conditions: u.Conditions, Settle: u.Settle, Mask: d.Mask}); reason != "" {
		return outcome{status: report.NotReady, message: reason}
	}
	return outcome{status: report.Ready}
}

func describeLastRun(ctx context.Context, d *Deployment) *report.Run {
	last := d.session.Inventory.LastRun
	if last == nil {
		return nil
	}
	run := &report.Run{Started: last.Started, By: last.By, Status: report.Status(last.Status)}
	if d.lastRunFailed() {
		var err error
		if run.Running, err = lease.IsRenewedBy(ctx, d.session.Client.LeaseClient, d.session.Namespace, d.Config.Name, last.By); err != nil {
			d.events.warn(fmt.Sprintf("the last run is shown as failed, but may still be running; its lock cannot be read: %v", err))
		}
	}
	return run
}
