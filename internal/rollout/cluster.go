package rollout

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/kdeploy/kdeploy/config"
	"github.com/kdeploy/kdeploy/internal/consent"
	"github.com/kdeploy/kdeploy/internal/fault"
	"github.com/kdeploy/kdeploy/internal/output"
	"github.com/kdeploy/kdeploy/internal/pulumi/project"
	"github.com/kdeploy/kdeploy/internal/source/desired"
	"github.com/kdeploy/kdeploy/stacks/report"
)

// A bootstrap is two plans and two applies: first of the projects that make the cluster, then of everything else.

// clusterSourcesOf names the sources that the kubeconfig comes from.
func clusterSourcesOf(req Request) []string {
	if req.Kubeconfig != "" || req.Config.Cluster.Kubeconfig == "" {
		return nil
	}
	return project.ClusterSources(req.Config)
}

// needsNoCluster reports whether the source, and all that it needs, are Pulumi stacks.
func (p *Plan) needsNoCluster(source string) bool {
	return !p.needs.Reaches(source, func(name string) bool { return p.project(name) == nil })
}

// mayMove names the projects that may get another stack, and with it another cluster. That requires consent to delete the old one.
func (p *Plan) mayMove() []string {
	if !p.consent.Has(consent.DeleteData) {
		return nil
	}
	return p.clusterSources
}

// connect opens the deployment. If the run has yet to make its kubeconfig, connect only reads the state, where that can be reached.
func (b *planning) connect(ctx context.Context) (err error) {
	if len(b.clusterSources) == 0 {
		return b.d.open(ctx)
	}
	b.d.events.enter("", report.StagePlanning)
	early := slices.DeleteFunc(desired.EnabledSources(b.config), func(s config.Source) bool { return !b.needsNoCluster(s.Name) })
	if err := b.prepareOutputs(ctx, early); err != nil {
		return err
	}
	if b.lacksCluster, err = b.kubeconfigChanges(ctx); err != nil {
		return err
	}
	switch {
	case !b.lacksCluster:
		if b.d.renewedKubeconfig, err = b.renewedKubeconfig(ctx); err == nil {
			err = b.d.open(ctx, b.mayMove()...)
		}
	case !b.d.hasStateInCluster():
		err = b.d.openState(ctx)
	default:
		if err = b.d.open(ctx, b.mayMove()...); err != nil && ctx.Err() == nil && b.d.session == nil {
			err = b.refuseWithoutState(err)
		}
	}
	// These stacks were read before the state.
	errs := []error{err}
	for _, u := range b.selectedProjects() {
		if u.snapshot != nil && !u.isReference() {
			errs = append(errs, fault.WithSource(u.name, b.checkNotLost(u.stack, u.snapshot)))
		}
	}
	return fault.Join(errs...)
}

// refuseWithoutState takes the reason why the state in the cluster cannot be read. Nothing then tells a first run from one
// in which a project has got another stack, or has lost its own, and would make everything a second time.
func (b *planning) refuseWithoutState(reason error) error {
	const advice = "set state.backend to a place outside the cluster, or pass --kubeconfig for a cluster that exists"
	if errors.Is(reason, project.ErrNoCluster) {
		return fmt.Errorf("the state is to be in a cluster that %s has yet to make, so nothing says whether this deployment has one already; "+
			"if it has, restore the source's stack and backend. Otherwise %s", strings.Join(b.clusterSources, ", "), advice)
	}
	for _, u := range b.selectedProjects() {
		if u.snapshot != nil && !u.isReference() && u.snapshot.IsEmpty() {
			return fault.WithSource(u.name, fmt.Errorf("its stack %s is new, and the state that would list an earlier one cannot be read: %w; %s", u.stack.Key(), reason, advice))
		}
	}
	return nil
}

// renewedKubeconfig is empty unless the kubeconfig's projects have an output that is another in every run, such as a token.
func (b *planning) renewedKubeconfig(ctx context.Context) (string, error) {
	var outputs output.Table
	isRenewed := false
	for _, name := range b.clusterSources {
		if u := b.project(name); u.snapshot != nil && !u.snapshot.IsEmpty() {
			values := u.snapshot.Outputs(ctx)
			maps.Copy(values, u.renewed())
			outputs.Set(name, values)
			isRenewed = isRenewed || len(u.renewed()) > 0
		}
	}
	if !isRenewed {
		return "", nil
	}
	text, use, err := project.Kubeconfig(b.config, &outputs, b.d.stores, b.d.Mask)
	if len(use.Pending) > 0 {
		return "", err
	}
	return text, err
}

// kubeconfigChanges is false if the previews show that the kubeconfig stays as it is, whatever else its projects change.
func (b *planning) kubeconfigChanges(ctx context.Context) (bool, error) {
	var stored, expected output.Table
	changes := false
	for _, name := range b.clusterSources {
		u := b.project(name)
		if u.snapshot == nil {
			continue
		}
		if !u.snapshot.IsEmpty() {
			stored.Set(name, u.snapshot.Outputs(ctx))
			expected.Set(name, u.snapshot.Outputs(ctx))
		}
		if b.selects(name) && b.outputs.IsPending(name) {
			changes = true
			if expected.Expect(name, nil); u.plan != nil && u.plan.Outputs != nil && !u.isDeferred() {
				expected.Set(name, u.plan.Outputs)
			}
		}
	}
	if !changes {
		return false, nil
	}
	after, useAfter, err := project.Kubeconfig(b.config, &expected, b.d.stores, b.d.Mask)
	before, useBefore, storedErr := project.Kubeconfig(b.config, &stored, b.d.stores, b.d.Mask)
	return storedErr != nil || len(useBefore.Pending)+len(useAfter.Pending) > 0 || before != after, err
}

// makeCluster applies the projects that need no cluster, and opens the deployment on the result.
// The deployment's lock is in the cluster, so until then only the stacks' own locks hold.
func makeCluster(ctx context.Context, d *Deployment, p *Plan, g *gate) (*execution, error) {
	x := newExecution(d, p, g)
	if _, err := g.Accept(p); err != nil {
		return x, err
	}
	d.changed = true
	err := x.applyUnits(ctx, slices.DeleteFunc(x.plan.units(), func(u Unit) bool { return !p.needsNoCluster(u.common().source) }))
	if err == nil {
		d.disconnect(ctx)
		err = fault.Prefix("the Pulumi projects are up to date, but: ", d.open(ctx, p.mayMove()...))
	}
	for _, u := range p.sources {
		x.progress.setOutcome(u.name, outcome{status: report.Skipped, message: u.deferredOutcome().message})
	}
	return x, err
}
