package rollout

import (
	"cmp"
	"context"
	"slices"

	"github.com/kdeploy/kdeploy/internal/kube"
	"github.com/kdeploy/kdeploy/internal/plan"
	"github.com/kdeploy/kdeploy/internal/state"
	"github.com/kdeploy/kdeploy/internal/state/inventory"
	"github.com/kdeploy/kdeploy/internal/state/lease"
	"github.com/kdeploy/kdeploy/internal/state/session"
	"github.com/kdeploy/kdeploy/stacks/report"
)

// List reports the deployments in the config's backend. If the config names none, it reports all that have their state or objects in the cluster.
func List(ctx context.Context, req Request) (Result, error) {
	return perform(ctx, req, func(d *Deployment) (_ Result, err error) {
		var client *kube.Client
		if d.hasStateInCluster() {
			client, err = kube.Connect(ctx, kube.Options{
				Kubeconfig: d.Kubeconfig, KubeconfigText: d.Config.Cluster.Kubeconfig, Context: d.Config.Cluster.Context, Parallel: d.Parallel,
			})
			if err != nil {
				return Result{}, err
			}
			d.cluster = report.Cluster{Context: client.Context, Server: withoutLogin(client.Host)}
		}
		r := d.newReport()
		r.Deployments, err = listDeployments(ctx, d, client)
		return Result{Report: r}, err
	})
}

// listDeployments takes a nil client for a backend outside the cluster.
func listDeployments(ctx context.Context, d *Deployment, client *kube.Client) ([]report.Deployment, error) {
	backends, wholeCluster := []string{d.Config.State.Backend}, d.Config.State.Backend == ""
	if wholeCluster {
		found, err := session.BackendsIn(ctx, client)
		switch {
		case kube.IsRBACForbidden(err):
			d.events.warn("only the default backend is read, since listing Secrets in all namespaces is not allowed; name another with --backend")
		case err != nil:
			return nil, err
		default:
			backends = found
		}
	}
	all := []report.Deployment{}
	for _, backend := range backends {
		stored, err := session.List(ctx, client, state.Options{Backend: backend, Dir: d.Config.Dir})
		if err != nil {
			return nil, err
		}
		for _, one := range stored {
			all = append(all, describeDeployment(ctx, client, one))
		}
	}
	if wholeCluster {
		counts, err := (&plan.Planner{Client: client}).CountByOwner(ctx)
		if err != nil {
			return nil, err
		}
		for name, objects := range counts {
			if !slices.ContainsFunc(all, func(listed report.Deployment) bool { return listed.Name == name }) {
				all = append(all, report.Deployment{Name: name, Sources: []string{}, Objects: objects})
			}
		}
	}
	slices.SortFunc(all, func(a, b report.Deployment) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Backend, b.Backend))
	})
	return all, nil
}

func describeDeployment(ctx context.Context, client *kube.Client, stored session.Stored) report.Deployment {
	described := report.Deployment{Name: stored.Name, Backend: stored.Location, Sources: []string{}}
	if stored.Err != nil {
		described.Message = stored.Err.Error()
		return described
	}
	inv := stored.Inventory
	described.Environment, described.Revision, described.Destroyed = inv.Environment, inv.Revision, inv.Destroyed
	described.Sources = append(described.Sources, inv.Sources()...)
	for _, entry := range inv.Objects {
		if !entry.Implicit {
			described.Objects++
		}
	}
	if last := inv.LastRun; last != nil {
		described.LastRun = &report.Run{Started: last.Started, By: last.By, Status: report.Status(last.Status)}
		if namespace, _ := state.Namespace(stored.Location); client != nil && last.Status != inventory.RunDone {
			// A run whose lock cannot be read is shown as failed.
			described.LastRun.Running, _ = lease.IsRenewedBy(ctx, client.LeaseClient, namespace, stored.Name, last.By)
		}
	}
	return described
}
