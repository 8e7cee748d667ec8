// Package release is the life of a chart's Helm release: whether a run installs or upgrades it, which hooks
// are due, what is stored of it, and its uninstall. The subpackage hooks runs the hooks.
package release

import (
	"cmp"
	"context"
	"encoding/json"
	"strings"

	helmrelease "helm.sh/helm/v4/pkg/release/v1"

	"github.com/kdeploy/kdeploy/config"
	"github.com/kdeploy/kdeploy/internal/object"
	"github.com/kdeploy/kdeploy/internal/release/helmstore"
	"github.com/kdeploy/kdeploy/internal/release/hooks"
	"github.com/kdeploy/kdeploy/internal/source/render"
	"github.com/kdeploy/kdeploy/internal/state/inventory"
	"github.com/kdeploy/kdeploy/internal/state/session"
)

// Manager keeps a deployment's releases in its state.
type Manager struct {
	session *session.Session
}

// NewManager returns the manager for an open deployment.
func NewManager(s *session.Session) *Manager { return &Manager{session: s} }

// Release is one chart's release in one run.
type Release struct {
	key, source string
	rendering   *render.Rendering
	// upgrade is false until the install hooks have succeeded once.
	upgrade bool
	// rerendered is false where the stored rendering was used again.
	rerendered bool
	notes      string
	// Forced has an unchanged chart rendered afresh, and its hooks run.
	Forced bool
	// inHelm is the release as Helm has it, where this run adopts that.
	inHelm *helmrelease.Release
	// restored is set for one that a rollback brings back, with its rendering and its digest.
	restored bool

	// The fields below are set by Plan.
	depth int
	hooks []render.Hook
	// digest covers the objects and hooks, and hooksDue says that no run has completed the hooks for that digest.
	digest   string
	hooksDue bool
	// deployedDigest is the one that was recorded before this run.
	deployedDigest string
}

// New returns a source's release, not rendered yet.
func New(source config.Source) *Release {
	return &Release{key: source.Namespace + "/" + cmp.Or(source.Release, source.Name), source: source.Name}
}

// Key is namespace/name, which stays the same when the source is renamed.
func (r *Release) Key() string { return r.key }

// Restore returns a release as an earlier revision had it.
func Restore(source config.Source, rendering *render.Rendering, digest string) *Release {
	r := New(source)
	r.rendering, r.digest, r.restored = rendering, digest, true
	return r
}

// Content returns what Restore takes. The rendering is nil if the state has lost it.
func (r *Release) Content() (rendering *render.Rendering, digest string) {
	return r.rendering, r.digest
}

// Render renders the chart as an install or an upgrade, and uses the stored rendering again if its inputs are
// unchanged. For a release that the state does not know, installed says whether Helm, or a run whose state is
// lost, has put its objects into the cluster. With the same chart and values it then starts from what Helm has stored.
func (m *Manager) Render(ctx context.Context, r *Release, chart *render.Chart, env render.Env, installed func([]*object.Object) bool) (*render.Output, error) {
	stored, err := m.read(ctx, r.key)
	if err != nil {
		return nil, err
	}
	record, recorded := m.session.Inventory.Releases[r.key]
	r.upgrade = r.upgrade || record.Installed
	previous := stored.Rendering
	if r.Forced && previous != nil {
		previous = new(*previous)
		previous.Inputs = ""
	}
	output, err := chart.Render(ctx, env, previous, r.upgrade && r.inHelm == nil)
	if err == nil && !recorded && !r.upgrade && installed(output.Objects) {
		r.upgrade = true
		namespace, name, _ := strings.Cut(r.key, "/")
		if r.inHelm, err = helmstore.Find(ctx, m.session.Client, namespace, name); err == nil && r.inHelm == nil {
			output, err = chart.Render(ctx, env, previous, true)
		}
	}
	if err == nil && r.inHelm != nil {
		if output, err = chart.AsHelmHasIt(ctx, output.Rendering, r.inHelm); err == nil && (output == nil || r.Forced) {
			output, err = chart.Render(ctx, env, previous, true)
		}
	}
	if err != nil {
		return nil, err
	}
	r.rendering, r.rerendered, r.notes = output.Rendering, output.Rendering != stored.Rendering, output.Notes
	return output, nil
}

// Plan decides from the transformed objects and hooks whether the hooks are due. They are until they have
// succeeded once for this content, so a failed hook runs again, and a repair of drift runs none.
func (m *Manager) Plan(r *Release, objects []*object.Object, allHooks []render.Hook, depth int) error {
	if !r.restored {
		data, err := contentOf(objects, allHooks)
		if err != nil {
			return err
		}
		r.digest = m.session.Store.Digest(data)
	}
	r.hooks, r.depth = allHooks, depth
	m.session.WithInventory(func(inv *inventory.Inventory) {
		record := inv.Releases[r.key]
		r.deployedDigest = record.DeployedDigest
		r.hooksDue, r.upgrade = r.digest != record.DeployedDigest || r.Forced, r.upgrade || r.restored && record.Installed
	})
	return nil
}

func contentOf(objects []*object.Object, allHooks []render.Hook) ([]byte, error) {
	var content []map[string]any
	for _, o := range objects {
		// CRDs and Namespaces are left out: which source holds a shared one depends on --only.
		if id := o.ID(); !id.IsCRD() && !id.IsNamespace() {
			content = append(content, o.Object)
		}
	}
	for _, hook := range allHooks {
		content = append(content, hook.Object.Object)
	}
	return json.Marshal(content)
}

// Event is one of Helm's hook events, such as pre-install, with the hooks to run for it.
type Event struct {
	Name  string
	Hooks []render.Hook
}

func newEvent(name string, all []render.Hook) Event {
	return Event{Name: name, Hooks: hooks.For(all, name)}
}

// Events returns the hooks that are due before and after the objects are applied.
func (r *Release) Events() (pre, post Event) {
	switch {
	case !r.hooksDue:
		return Event{}, Event{}
	case r.upgrade && r.restored:
		return newEvent("pre-rollback", r.hooks), newEvent("post-rollback", r.hooks)
	case r.upgrade:
		return newEvent("pre-upgrade", r.hooks), newEvent("post-upgrade", r.hooks)
	default:
		return newEvent("pre-install", r.hooks), newEvent("post-install", r.hooks)
	}
}

// Begin stores the rendering before any of it is applied, so that a rerun applies the same passwords.
// Secrets are the values to mask when the delete hooks run.
func (m *Manager) Begin(ctx context.Context, r *Release, secrets []string) error {
	if r.restored && r.rendering != nil {
		// The count goes on, as in Helm, so that a Job that is named after it gets a new name.
		present, err := m.read(ctx, r.key)
		if err != nil {
			return err
		}
		r.rendering = new(*r.rendering)
		if r.rendering.Revision = 1; present.Rendering != nil {
			r.rendering.Revision = present.Rendering.Revision
		}
	}
	if r.hooksDue || r.rerendered || r.restored {
		if err := m.write(ctx, r, secrets); err != nil {
			return err
		}
	}
	record := inventory.Release{Source: r.source, Depth: r.depth, Installed: r.upgrade}
	if !r.hooksDue {
		record.DeployedDigest = r.digest
	}
	m.session.WithInventory(func(inv *inventory.Inventory) { inv.Releases[r.key] = record })
	return nil
}

// Skip takes back what Begin has recorded, for a release of which nothing was applied. So a rollback runs none of its hooks.
func (m *Manager) Skip(r *Release) {
	m.session.WithInventory(func(inv *inventory.Inventory) {
		record := inv.Releases[r.key]
		record.DeployedDigest = r.deployedDigest
		inv.Releases[r.key] = record
	})
}

// Finish records that the hooks have succeeded, and returns the chart's notes after an install.
// It is safe for concurrent use.
func (m *Manager) Finish(ctx context.Context, r *Release) (notes string, err error) {
	if !r.hooksDue {
		return "", nil
	}
	if !r.upgrade {
		notes = r.notes
	}
	m.session.WithInventory(func(inv *inventory.Inventory) {
		inv.Releases[r.key] = inventory.Release{Source: r.source, Depth: r.depth, Installed: true, DeployedDigest: r.digest}
	})
	if len(r.hooks) == 0 {
		return notes, nil
	}
	// Saved at once, so that the hooks do not run again if this run is killed later.
	return notes, m.session.Save(ctx)
}
