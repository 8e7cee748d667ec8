package rollout

import (
	"cmp"
	"context"
	"fmt"
	"sync"

	"github.com/kdeploy/kdeploy/internal/fault"
	"github.com/kdeploy/kdeploy/internal/plan"
	"github.com/kdeploy/kdeploy/internal/release"
	"github.com/kdeploy/kdeploy/internal/selection"
	"github.com/kdeploy/kdeploy/internal/source/desired"
	"github.com/kdeploy/kdeploy/internal/state/session"
	"github.com/kdeploy/kdeploy/stacks/report"
)

// planning makes one Plan. It reads the cluster and the state, and writes neither.
type planning struct {
	*Plan
	d *Deployment
	// changing holds the names of the sources that the run will change. The outputs and lookups of those cannot be used yet.
	changing sync.Map
}

func (d *Deployment) newPlanning(why purpose) *planning { return &planning{Plan: newPlan(why), d: d} }

// previewing is the purpose of a first plan that is only shown.
func (d *Deployment) previewing(command string) purpose {
	return purpose{command: command, config: d.Config, only: d.selectedInConfig(), consent: d.Consent}
}

// planUp plans the config. Applied are the projects that this run has already brought up to date.
// Like every function that plans, it returns what it has also when it fails.
func planUp(ctx context.Context, d *Deployment, why purpose, applied []*projectUnit) (*Plan, error) {
	b := d.newPlanning(why)
	if err := b.readConfig(applied); err != nil {
		return b.Plan, err
	}
	if d.session == nil {
		if err := b.connect(ctx); err != nil {
			return b.Plan, err
		}
	}
	if err := b.selectAmong(ctx, selection.NamesOf(b.config.Sources), d.deployedSources()); err != nil {
		return b.Plan, err
	}
	if why.writing && !b.lacksCluster && !d.session.Found() {
		d.engines.Prestart() // a first up is sure to need one, and a start takes about as long as a small plan
	}
	refusals, err := b.planUntilSettled(ctx)
	if err != nil {
		b.set, b.objects, b.sources, b.shards = nil, &plan.Plan{}, nil, nil
		return b.Plan, err
	}
	_, outputsErr := b.ownOutputs(d)
	errs := []error{refusals, outputsErr, b.planRemovedStacks(ctx)}
	for _, u := range b.selectedProjects() {
		errs = append(errs, b.refuseProject(u))
	}
	return b.Plan, fault.Join(errs...)
}

// readConfig checks the config and finds the stacks of its projects. It reads none of them.
func (b *planning) readConfig(applied []*projectUnit) error {
	if err := b.config.Validate(); err != nil {
		return err
	}
	b.needs, b.clusterSources = desired.Needs(b.config), clusterSourcesOf(b.d.Request)
	return b.locateProjects(applied)
}

// planUntilSettled plans the sources. Whether a source must be deferred shows only in the plan of its needs.
// So it plans with the outputs as they are, and again without the sources that cannot rely on those.
func (b *planning) planUntilSettled(ctx context.Context) (refusals, _ error) {
	if len(b.projects) > 0 {
		b.d.events.enter("", report.StagePlanning)
	}
	if err := b.prepareOutputs(ctx, desired.EnabledSources(b.config)); err != nil {
		return nil, err
	}
	for unrendered, again := map[string]*desired.Blocker{}, true; again; again = b.deferMore(unrendered, refusals) {
		set, err := b.build(ctx, unrendered)
		if err == nil {
			refusals, err = b.planObjects(ctx, set, b.d.session)
		}
		if err == nil {
			err = b.forecast(ctx)
		}
		if err != nil {
			return nil, err
		}
	}
	b.warn()
	b.assess(ctx)
	return refusals, b.deferSources()
}

// build renders the config's sources, except those in unrendered.
func (b *planning) build(ctx context.Context, unrendered map[string]*desired.Blocker) (*desired.Set, error) {
	b.d.events.enter("", report.StageRendering)
	opts := b.desiredOptions()
	for _, edit := range opts.Edits {
		if edit.Apply == nil {
			return nil, fmt.Errorf("the transform %q has no Edit function", edit.Name)
		}
	}
	live := b.d.session
	if opts.Waiting = unrendered; b.lacksCluster {
		live = nil
	}
	return desired.Build(ctx, b.config, live, b.d.Mask, opts)
}

func (b *planning) desiredOptions() desired.Options {
	opts := b.d.Desired
	opts.Only = b.only
	opts.Outputs, opts.NoClusterYet, opts.FindGenerated = b.outputs, b.lacksCluster, b.d.SavePlan != ""
	return opts
}

// planObjects compares a set with the cluster, with every guard. Every plan that writes objects is made here:
// that of an up, a deferred source, a rollback and an undo. State is the session to read the inventory from.
func (b *planning) planObjects(ctx context.Context, set *desired.Set, state *session.Session) (refusals, _ error) {
	b.needs, b.objects, b.sources = set.Needs, &plan.Plan{}, sourceUnitsOf(set)
	if b.lacksCluster {
		b.set = set
		return nil, nil
	}
	if b.stage != latePlan {
		b.d.events.enter("", report.StagePlanning)
	}
	b.planner = b.newPlanner(state)
	objects, refusals := b.planner.Plan(ctx, set)
	if objects == nil {
		b.sources = nil
		b.d.events.warn(set.Warnings...)
		return nil, refusals
	}
	b.set, b.objects = set, objects
	b.distributeSteps()
	for _, u := range b.sources {
		refusals = cmp.Or(fault.WithSource(u.name, fault.Join(b.planHooks(u), b.planHandover(ctx, u, state.Inventory))), refusals)
	}
	return refusals, nil
}

func (b *planning) newPlanner(state *session.Session) *plan.Planner {
	return &plan.Planner{
		Client: state.Client, Deployment: b.config.Name, Namesakes: b.d.namesakes, Inventory: state.Inventory, LockNamespace: state.Namespace,
		StateFound: state.Found() || b.stage == latePlan, Digest: state.Store.Digest, Releases: release.NewManager(state), Mask: b.d.Mask,
		Consent: b.consent, Writing: b.writing, Unattended: b.unattended, MayDelete: b.mayDelete, RefuseLoss: b.config.CRDs.OnLoss != "warn",
	}
}

// planSet is all the planning of a set that defers nothing.
func (b *planning) planSet(ctx context.Context, set *desired.Set, state *session.Session) error {
	refusals, err := b.planObjects(ctx, set, state)
	b.warn()
	b.assess(ctx)
	return fault.Join(refusals, err)
}

// warn hands out the plan's warnings, and those that the server has sent.
func (b *planning) warn() {
	b.d.events.warn(b.warnings()...)
	if b.planner != nil {
		b.d.events.warn(b.planner.Client.Warnings()...)
	}
}
