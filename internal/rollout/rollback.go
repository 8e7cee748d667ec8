package rollout

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kdeploy/kdeploy/internal/fault"
	"github.com/kdeploy/kdeploy/internal/history"
	"github.com/kdeploy/kdeploy/internal/object"
	"github.com/kdeploy/kdeploy/internal/plan"
	"github.com/kdeploy/kdeploy/internal/source/desired"
	"github.com/kdeploy/kdeploy/internal/state"
	"github.com/kdeploy/kdeploy/internal/state/inventory"
	"github.com/kdeploy/kdeploy/stacks/report"
)

// A rollback is an up whose sources come from a revision.

// Rollback goes back to a revision. For 0 the history chooses one.
func Rollback(ctx context.Context, req Request, number int) (Result, error) {
	return perform(ctx, req, func(d *Deployment) (Result, error) {
		g, err := d.openGate()
		if err != nil {
			return Result{}, err
		}
		if g.saved != nil {
			number = cmp.Or(number, g.saved.RollbackTo)
		}
		makePlan := func(ctx context.Context) (*Plan, error) {
			return planRollback(ctx, d, g.writing(commandRollback), number)
		}
		p, err := makePlan(ctx)
		if err = fault.Join(err, g.Check(p)); err != nil {
			return d.resultOf(p, &progress{over: true}), err
		}
		return deploy(ctx, d, p, g, makePlan)
	})
}

// PreviewRollback plans that, and writes nothing.
func PreviewRollback(ctx context.Context, req Request, number int) (Result, error) {
	return perform(ctx, req, func(d *Deployment) (Result, error) {
		return d.preview(planRollback(ctx, d, d.previewing(commandRollback), number))
	})
}

func planRollback(ctx context.Context, d *Deployment, why purpose, number int) (*Plan, error) {
	why.config = new(*why.config)
	why.config.Sources, why.config.Outputs = nil, nil
	b := d.newPlanning(why)
	target, err := d.findTarget(ctx, number)
	if err != nil {
		return b.Plan, err
	}
	sources, err := d.log.Sources(ctx, target)
	if err != nil {
		return b.Plan, err
	}
	if sources = d.withoutHandedOver(sources); len(sources) == 0 {
		return b.Plan, fmt.Errorf("revision %d has no objects; name another, or remove the deployment with kdeploy destroy", target.Number)
	}
	var restored []string
	for _, source := range sources {
		restored = append(restored, source.Name)
	}
	if err := b.selectAmong(ctx, restored, d.deployedSources()); err != nil {
		return b.Plan, err
	}
	for _, source := range sources {
		b.config.Sources = append(b.config.Sources, source.Config)
		if source.Release != nil {
			if err := d.releases.ReadStored(ctx, source.Release); err != nil {
				return b.Plan, err
			}
		}
		// The revision may be from before a field was known to be secret.
		for _, o := range source.Objects {
			source.Secrets = append(source.Secrets, plan.SecretsAt(o.Unstructured, d.session.Inventory.Objects[o.ID()].AllSecretPaths())...)
		}
	}
	if b.rollbackTo = target.Number; !target.IsGood() {
		d.events.warn(fmt.Sprintf("revision %d failed", target.Number))
	}
	later, complete, err := d.log.ChangesAfter(ctx, target.Number)
	if err != nil {
		return b.Plan, err
	}
	d.events.warn(leftByRollback(d.session.Inventory, later, complete)...)
	dateEntries(d.session.Inventory, later, target.Number)
	set, err := desired.Restored(ctx, b.config, d.session, d.Mask, b.desiredOptions(), target.Number, sources)
	if err != nil {
		return b.Plan, err
	}
	return b.Plan, b.planSet(ctx, set, d.session)
}

func (d *Deployment) findTarget(ctx context.Context, number int) (*history.Revision, error) {
	if len(d.Desired.Upgrade) > 0 {
		return nil, errors.New("a rollback renders no chart, so --upgrade has nothing to do; leave it out")
	}
	if d.Desired.Tests != desired.NoTests {
		return nil, errors.New("a rollback runs no tests; run kdeploy test after it")
	}
	if d.session == nil {
		if err := d.open(ctx); err != nil {
			return nil, err
		}
	}
	if err := d.openHistory(ctx); err != nil {
		return nil, err
	}
	if number != 0 {
		return d.log.Find(number)
	}
	if target := d.log.RollbackTarget(); target != nil {
		return target, nil
	}
	return nil, errors.New("there is no good revision before the present one; see kdeploy history")
}

func idOf(o report.Object) object.ID {
	return object.ID{Group: schema.FromAPIVersionAndKind(o.APIVersion, o.Kind).Group, Kind: o.Kind, Namespace: o.Namespace, Name: o.Name}
}

// dateEntries migrates an inventory whose entries have no Since. Later are the changes of the revisions after the target.
func dateEntries(inv *inventory.Inventory, later []report.Change, target int) {
	created := map[object.ID]bool{}
	for _, change := range later {
		// An object's first change tells whether it was there before.
		if _, seen := created[idOf(change.Object)]; !seen || change.Action == report.Adopt {
			created[idOf(change.Object)] = change.Action == report.Create && !change.Drift
		}
	}
	for id, entry := range inv.Objects {
		if entry.Since == 0 && created[id] {
			entry.Since = target + 1
			inv.Objects[id] = entry
		}
	}
}

// leftByRollback names what has changed since the target, and does not go back. Complete is false if later lacks some changes.
func leftByRollback(inv *inventory.Inventory, later []report.Change, complete bool) (warnings []string) {
	var crds, projects []string
	for _, change := range later {
		if change.APIVersion == report.PulumiResource {
			projects = append(projects, change.Source)
		} else if idOf(change.Object).IsCRD() {
			crds = append(crds, change.Name)
		}
	}
	if !complete {
		for _, entry := range inv.Objects {
			if entry.IsCRD() {
				crds = append(crds, entry.Name)
			}
		}
		for _, source := range inv.Projects {
			projects = append(projects, source)
		}
	}
	warnings = leftAsTheyAre("a rollback", crds, projects)
	if _, has := inv.Stacks[state.OutputsStack]; has {
		warnings = append(warnings, "a rollback leaves the deployment's outputs as the last up stored them")
	}
	return warnings
}

func leftAsTheyAre(operation string, crds, projects []string) (warnings []string) {
	if len(crds) > 0 {
		warnings = append(warnings, operation+" leaves the CRDs as they are, since an older schema could lose data: "+firstFew(crds))
	}
	if len(projects) > 0 {
		warnings = append(warnings, operation+" leaves the Pulumi projects as they are: "+firstFew(projects))
	}
	return warnings
}

func firstFew(names []string) string {
	const shown = 10
	if names = slices.Compact(slices.Sorted(slices.Values(names))); len(names) > shown {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:shown], ", "), len(names)-shown)
	}
	return strings.Join(names, ", ")
}
