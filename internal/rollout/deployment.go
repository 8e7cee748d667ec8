package rollout

import (
	"context"
	"net/url"
	"time"

	"github.com/kdeploy/kdeploy/internal/history"
	"github.com/kdeploy/kdeploy/internal/pulumi/project"
	"github.com/kdeploy/kdeploy/internal/release"
	"github.com/kdeploy/kdeploy/internal/secretstore"
	"github.com/kdeploy/kdeploy/internal/state"
	"github.com/kdeploy/kdeploy/internal/state/inventory"
	"github.com/kdeploy/kdeploy/internal/state/session"
	"github.com/kdeploy/kdeploy/stacks/report"
)

// Deployment is what an operation has open: the cluster, the state and the lock. In this package only its methods write the state.
type Deployment struct {
	Request
	events  *events
	engines *engines
	started time.Time
	cluster report.Cluster
	// namesakes are as in plan.Planner.
	namesakes []string
	// stores reads the secrets that the operation cannot do without.
	stores secretstore.Reader
	// renewedKubeconfig is the one that a preview has just given, where the stored one may have expired.
	renewedKubeconfig string
	// changed is set once the operation has begun to change anything.
	changed bool

	// session and releases are nil until the state has been read.
	session  *session.Session
	releases *release.Manager
	// log is nil until the history is needed. An unchanged run does not read it.
	log *history.Log
}

func newDeployment(req Request) *Deployment {
	req.Mask.Add(req.Config.Secrets()...)
	return &Deployment{
		Request: req, events: &events{mask: req.Mask, deliver: req.OnEvent}, engines: newEngines(req.Config.Name, req.Parallel),
		started: time.Now(), cluster: report.Cluster{Context: req.Config.Cluster.Context},
	}
}

// storesFor reads the secrets of a part of the config. One that is not selected requires none.
func (d *Deployment) storesFor(selected bool) secretstore.Reader {
	if !selected || d.Desired.Secrets != secretstore.All {
		return secretstore.Without()
	}
	return d.stores
}

// open connects to the cluster as it is now. The state follows the sources in mayMove to a new cluster, even if their stacks have changed.
func (d *Deployment) open(ctx context.Context, mayMove ...string) (err error) {
	opts := session.Options{Kubeconfig: d.Kubeconfig, KubeconfigText: d.renewedKubeconfig, Parallel: d.Parallel, ClusterSources: mayMove}
	if d.session, err = project.Connect(ctx, d.Config, opts, d.Mask); err != nil {
		return err
	}
	d.releases = release.NewManager(d.session)
	d.cluster = report.Cluster{Context: d.session.Client.Context, Server: withoutLogin(d.session.Client.Host)}
	return d.checkState()
}

// checkState runs each time that the state has been read.
func (d *Deployment) checkState() error {
	d.events.warn(otherConfigsWarning(d.Config, d.session.Inventory, d.cluster.Server)...)
	if d.session.Moved {
		d.events.warn("cluster.kubeconfig leads to a new cluster, so every object is made anew; those in the old one are no longer tracked")
	}
	return checkEnvironmentOfState(d.Config, d.session, d.cluster.Server)
}

func withoutLogin(server string) string {
	if u, err := url.Parse(server); err == nil && u.User != nil {
		u.User = nil
		return u.String()
	}
	return server
}

func (d *Deployment) hasStateInCluster() bool {
	_, inCluster := state.Namespace(d.Config.State.Backend)
	return inCluster
}

// openState connects to the cluster only if the state is there.
func (d *Deployment) openState(ctx context.Context) (err error) {
	if d.hasStateInCluster() {
		return d.open(ctx)
	}
	d.session, err = session.OpenState(ctx, d.Config)
	return err
}

// lock comes after planning, so that a refused run writes nothing at all. Stale is true if another run came in between.
// The state has then been read again, and the caller must plan again.
func (d *Deployment) lock(ctx context.Context) (locked context.Context, stale bool, _ error) {
	d.events.enter("", report.StageLocking)
	locked, stale, err := d.session.Lock(ctx, func(holder string) {
		d.events.emit(report.Event{Stage: report.StageLocking, Message: "held by " + holder})
	})
	if err != nil || !stale {
		return locked, false, err
	}
	d.log = nil
	return locked, true, d.checkState()
}

// disconnect releases the lock.
func (d *Deployment) disconnect(ctx context.Context) {
	if d.session == nil {
		return
	}
	if d.session.Client != nil {
		d.events.warn(d.session.Client.Warnings()...)
	}
	if err := d.session.Close(ctx); err != nil {
		d.events.warn(err.Error())
	}
	d.session, d.releases, d.log = nil, nil, nil
}

func (d *Deployment) close(ctx context.Context) {
	if err := d.engines.Close(); err != nil {
		d.events.warn(err.Error())
	}
	d.disconnect(ctx)
}

func (d *Deployment) lastRunFailed() bool {
	last := d.session.Inventory.LastRun
	return last != nil && last.Status != inventory.RunDone
}
