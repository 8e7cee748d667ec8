package rollout

import (
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kdeploy/kdeploy/internal/fault"
	"github.com/kdeploy/kdeploy/internal/kube"
	"github.com/kdeploy/kdeploy/internal/kube/ready"
	"github.com/kdeploy/kdeploy/internal/object"
	"github.com/kdeploy/kdeploy/internal/plan"
	"github.com/kdeploy/kdeploy/internal/secretstore"
	"github.com/kdeploy/kdeploy/internal/selection"
	"github.com/kdeploy/kdeploy/internal/state/inventory"
	"github.com/kdeploy/kdeploy/internal/state/lease"
	"github.com/kdeploy/kdeploy/stacks/report"
)

// Validate renders and validates without a cluster, and without the Pulumi stacks' backends.
func Validate(ctx context.Context, req Request) (Result, error) {
	req.Desired.Secrets = secretstore.None
	return perform(ctx, req, func(d *Deployment) (Result, error) {
		if err := d.Config.Validate(); err != nil {
			return Result{}, err
		}
		b := d.newPlanning(d.previewing(commandUp))
		if err := b.selectAmong(ctx, selection.NamesOf(b.config.Sources)); err != nil {
			return Result{}, err
		}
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
			} else if u.LacksSecrets() {
				d.events.warn(fmt.Sprintf("%s: checked with a stand-in, since %s", u.name, u.UnreadSecrets()))
			}
		}
		return d.resultOf(b.Plan, &progress{}), fault.Join(locateErr, err)
	})
}

// Status adds readiness to a preview. What would stop an up becomes a warning, because Status itself has not failed.
func Status(ctx context.Context, req Request) (Result, error) {
	req.Desired.Secrets = secretstore.None
	return perform(ctx, req, func(d *Deployment) (Result, error) {
		p, err := planUp(ctx, d, d.previewing(commandUp), nil)
		found := &progress{}
		if p.set == nil {
			return d.resultOf(p, found), err
		}
		for _, problem := range fault.List(err) {
			// The server may refuse a stand-in.
			if source := p.set.Source(problem.Source); source == nil || !source.LacksSecrets() {
				d.events.warn(problem.Source + ": " + problem.Message)
			}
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
			switch {
			case u.HandedOver != nil:
			case u.LacksSecrets() && len(u.Uses.Pending) == 0:
				found.setOutcome(u.name, deployedReadinessOf(ctx, d, u))
			case !u.Waiting:
				found.setOutcome(u.name, readinessOf(ctx, d, u))
			}
		}
		result := d.resultOf(p, found)
		keepOnlyDrift(result.Report, func(source string) bool { return p.set.Source(source) != nil && p.set.Source(source).LacksSecrets() })
		result.Report.LastRun = describeLastRun(ctx, d)
		return result, ctx.Err()
	})
}

func readinessOf(ctx context.Context, d *Deployment, u *sourceUnit) outcome {
	if i := slices.IndexFunc(u.steps, func(step *plan.Step) bool { return step.Action == report.Create }); i >= 0 {
		return outcome{status: report.NotReady, message: fmt.Sprintf("%s does not exist", u.steps[i].Entry.ID)}
	}
	return explainReadiness(ctx, d, u, u.liveObjects())
}

// deployedReadinessOf goes by the inventory, for a source that was rendered with stand-ins or not at all.
func deployedReadinessOf(ctx context.Context, d *Deployment, u *sourceUnit) outcome {
	entries := inventory.Select(d.session.Inventory.Objects, func(e inventory.Entry) bool { return e.Source == u.name && !e.Implicit })
	if len(entries) == 0 {
		return outcome{status: report.NotReady, message: "it has not been deployed"}
	}
	if !u.Waiting {
		d.events.warn(fmt.Sprintf("%s: checked only for drift in the objects without a secret, since %s", u.name, u.UnreadSecrets()))
	}
	var objects []*unstructured.Unstructured
	for _, entry := range slices.DeleteFunc(entries, func(e inventory.Entry) bool { return e.IsCRD() }) {
		switch live, err := d.session.Client.Get(ctx, entry.ID, entry.Version, kube.FullObject); {
		case err != nil:
			return outcome{status: report.NotReady, message: fmt.Sprintf("%s cannot be read: %v", entry.SecretID.Hide(entry.ID, d.Mask.Text), err)}
		case live != nil:
			objects = append(objects, live)
			d.Mask.Add(object.SecretData(live)...) // a log may repeat it
		case !entry.RunsOnce() || entry.Unfinished:
			return outcome{status: report.NotReady, message: fmt.Sprintf("%s does not exist", entry.SecretID.Hide(entry.ID, d.Mask.Text))}
		}
	}
	return explainReadiness(ctx, d, u, objects)
}

// keepOnlyDrift takes out of a report what a stand-in for a secret would change in some sources.
func keepOnlyDrift(r *report.Report, lacksSecrets func(source string) bool) {
	changes, same := r.Changes, r.Summary.Same
	r.Changes, r.Summary = []report.Change{}, report.Summary{Same: same}
	for _, change := range changes {
		if lacksSecrets(change.Source) && !change.Drift {
			change.Action = report.Same
		} else {
			r.Changes = append(r.Changes, change)
		}
		r.Summary.Add(change.Action)
	}
	r.Hooks = slices.DeleteFunc(r.Hooks, func(hook report.Hook) bool { return lacksSecrets(hook.Source) })
	r.Hidden = slices.DeleteFunc(r.Hidden, func(hidden report.Hidden) bool { return lacksSecrets(hidden.Source) })
	r.Impact = slices.DeleteFunc(r.Impact, func(impact report.Impact) bool { return lacksSecrets(impact.Source) })
}

func explainReadiness(ctx context.Context, d *Deployment, u *sourceUnit, objects []*unstructured.Unstructured) outcome {
	if reason := ready.Explain(ctx, d.session.Client, objects, ready.Options{Conditions: u.Conditions, Settle: u.Settle, Mask: d.Mask}); reason != "" {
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
