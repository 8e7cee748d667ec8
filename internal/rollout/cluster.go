package rollout

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"

	"github.com/kdeploy/kdeploy/config"
	"github.com/kdeploy/kdeploy/internal/consent"
	"github.com/kdeploy/kdeploy/internal/fault"
	"github.com/kdeploy/kdeploy/internal/output"
	"github.com/kdeploy/kdeploy/internal/pulumi/project"
	"github.com/kdeploy/kdeploy/internal/release"
	"github.com/kdeploy/kdeploy/internal/rollout/schedule"
	"github.com/kdeploy/kdeploy/internal/state"
	"github.com/kdeploy/kdeploy/internal/state/session"
	"github.com/kdeploy/kdeploy/stacks/report"
)

// open connects to the cluster as it is now.
func (r *Run) open(ctx context.Context) (err error) {
	opts := session.Options{Kubeconfig: r.opts.Kubeconfig, Parallel: r.opts.Parallel}
	if r.opts.Consent.Has(consent.DeleteData) && len(r.stackSources) > 0 {
		opts.ClusterSources = r.clusterSources()
	}
	if r.session, err = project.Connect(ctx, r.config, opts, r.mask); err != nil {
		return err
	}
	r.releases, r.noCluster = release.NewManager(r.session), false
	r.cluster = report.Cluster{Context: r.session.Client.Context, Server: withoutLogin(r.session.Client.Host)}
	r.warnOfOtherConfigs()
	if r.session.Moved {
		r.warn("cluster.kubeconfig leads to a new cluster, so every object is made anew; those in the old one are no longer tracked")
	}
	return r.checkEnvironmentOfState()
}

func withoutLogin(server string) string {
	if u, err := url.Parse(server); err == nil && u.User != nil {
		u.User = nil
		return u.String()
	}
	return server
}

// openState needs the cluster only if the state is there.
func (r *Run) openState(ctx context.Context) (err error) {
	if _, inCluster := state.Namespace(r.config.State.Backend); inCluster {
		return r.open(ctx)
	}
	r.session, err = session.OpenState(ctx, r.config)
	return err
}

// clusterSources names the sources that the kubeconfig comes from.
func (r *Run) clusterSources() []string {
	if r.opts.Kubeconfig != "" || r.config.Cluster.Kubeconfig == "" {
		return nil
	}
	return project.ClusterSources(r.config)
}

// clusterMilestones put the changes to a cluster ahead of those to what runs on it.
func (r *Run) clusterMilestones() []milestone {
	var milestones []milestone
	for _, name := range r.clusterSources() {
		milestones = append(milestones, milestone{source: name})
	}
	return milestones
}

// needsNoCluster reports whether the source, and all that it needs, are Pulumi stacks.
func (r *Run) needsNoCluster(source string) bool {
	return !r.forecast.reaches(source, func(name string) bool { return r.project(name) == nil })
}

// connect opens the deployment, unless the run has yet to make its kubeconfig. Then it only reads the state, where that can be reached.
func (r *Run) connect(ctx context.Context) (err error) {
	if len(r.clusterSources()) == 0 {
		return r.open(ctx)
	}
	r.emit(report.Event{Stage: report.StagePlanning})
	early := slices.DeleteFunc(r.enabledSources(), func(s config.Source) bool { return !r.needsNoCluster(s.Name) })
	if err := r.prepareOutputs(ctx, early); err != nil {
		return err
	}
	if r.noCluster, err = r.kubeconfigChanges(ctx); err != nil {
		return err
	}
	if !r.noCluster {
		return r.open(ctx)
	}
	if _, inCluster := state.Namespace(r.config.State.Backend); !inCluster {
		r.session, err = session.OpenState(ctx, r.config)
		return err
	}
	if err := r.open(ctx); err != nil && !errors.Is(err, project.ErrNoCluster) {
		r.warn(fmt.Sprintf("the state in the present cluster cannot be read, so a project whose stack has changed is not noticed: %v", err))
	}
	r.noCluster = true
	return ctx.Err()
}

// kubeconfigChanges is false if the previews show that it stays as it is, whatever else its projects change.
func (r *Run) kubeconfigChanges(ctx context.Context) (bool, error) {
	var stored, planned output.Table
	changes := false
	for _, name := range r.clusterSources() {
		s := r.project(name)
		if s.snapshot == nil {
			continue
		}
		if !s.snapshot.IsEmpty() {
			stored.Set(name, s.snapshot.Outputs(ctx))
			planned.Set(name, s.snapshot.Outputs(ctx))
		}
		if r.selects(name) && r.outputs.IsPending(name) {
			changes = true
			if planned.Expect(name, nil); s.plan != nil && s.plan.Outputs != nil && len(s.waitsFor) == 0 {
				planned.Set(name, s.plan.Outputs)
			}
		}
	}
	if !changes {
		return false, nil
	}
	after, useAfter, err := project.Kubeconfig(r.config, &planned, r.mask)
	before, useBefore, storedErr := project.Kubeconfig(r.config, &stored, r.mask)
	return storedErr != nil || len(useBefore.Pending)+len(useAfter.Pending) > 0 || before != after, err
}

// makeCluster runs the stacks that need no cluster, and then plans the rest. The deployment's lock is in the
// cluster, so until then only the stacks' own locks hold.
func (r *Run) makeCluster(ctx context.Context) error {
	if err := r.accept(r.report(false), false); err != nil {
		return err
	}
	r.changing = true
	var nodes []schedule.Node[milestone]
	for _, s := range r.selectedStacks() {
		if r.needsNoCluster(s.config.Name) {
			nodes = append(nodes, s)
			r.emit(report.Event{Unit: s.config.Name, Stage: report.StageQueued})
		}
	}
	err := errors.Join(schedule.Run(ctx, nodes), ctx.Err())
	if err == nil {
		r.close(ctx)
		err = fault.Prefix("the Pulumi projects are up to date, but: ", r.open(ctx))
	}
	if err != nil {
		for _, s := range r.sources {
			s.status = report.Skipped
		}
		return err
	}
	return r.planAfresh(ctx)
}
