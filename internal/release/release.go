// Package release is the life of a chart's Helm release: whether a run installs or upgrades it, which hooks
// are due, what is stored of it, and its uninstall. The subpackage hooks runs the hooks.
package release

import (
	"cmp"
	"context"
	"encoding/json"
	"path"

	"github.com/kdeploy/kdeploy/config"
	"github.com/kdeploy/kdeploy/internal/object"
	"github.com/kdeploy/kdeploy/internal/release/helmstore"
	"github.com/kdeploy/kdeploy/internal/source/render"
	"github.com/kdeploy/kdeploy/internal/state/inventory"
	"github.com/kdeploy/kdeploy/internal/state/session"
)

// Manager keeps a deployment's releases in its state.
// It is safe for concurrent use.
type Manager struct {
	session *session.Session
	// overwritten holds, by key, what was stored before this run first wrote it. The inventory's mutex guards it.
	overwritten map[string]stored
}

// NewManager returns the manager for an open deployment.
func NewManager(s *session.Session) *Manager {
	return &Manager{session: s, overwritten: map[string]stored{}}
}

func (m *Manager) record(key string) (record inventory.Release, recorded bool) {
	m.session.WithInventory(func(inv *inventory.Inventory) { record, recorded = inv.Releases[key] })
	return record, recorded
}

func (m *Manager) setRecord(key string, record inventory.Release) {
	m.session.WithInventory(func(inv *inventory.Inventory) { inv.Releases[key] = record })
}

// editRecord does nothing for a release that is not recorded.
func (m *Manager) editRecord(key string, edit func(*inventory.Release)) {
	m.session.WithInventory(func(inv *inventory.Inventory) {
		if record, recorded := inv.Releases[key]; recorded {
			edit(&record)
			inv.Releases[key] = record
		}
	})
}

// Release is one chart's release in one run.
type Release struct {
	key, source string
	rendering   *render.Rendering
	// upgrade is false until the install hooks have succeeded once.
	upgrade bool
	// rerendered is false where the stored rendering was used again.
	rerendered bool
	notes      string
	// Forced has an unchanged chart rendered with new generated values, and its hooks run.
	Forced bool
	// inHelm is the release as Helm has it, where this run adopts that.
	inHelm *helmstore.Release
	// helmObjects are those of its manifest.
	helmObjects []*object.Object
	// before is what the state held of the release when the run was planned.
	before stored
	// restored is set for one that a rollback brings back, with its rendering and its digest.
	restored bool
	// installing is as in render.Output.
	installing []string

	// The fields below are set by Plan.
	depth int
	hooks []render.Hook
	// digest covers the objects and hooks.
	digest string
	// hooksDue says that no run has completed the hooks for that digest.
	hooksDue bool
	// progress is how far an earlier run got with those hooks.
	progress inventory.HookProgress
}

// New returns a source's release, not rendered yet.
func New(source config.Source) *Release {
	return &Release{key: source.Namespace + "/" + cmp.Or(source.Release, source.Name), source: source.Name}
}

// Key is namespace/name, which stays the same when the source is renamed.
func (r *Release) Key() string { return r.key }

// Name is the release's name in Helm's sense.
func (r *Release) Name() string { return path.Base(r.key) }

// Stored returns the rendering that an earlier run has deployed, or nil, and the values to mask in it.
func (r *Release) Stored() (rendering *render.Rendering, secrets []string) {
	return r.before.Rendering, r.before.Secrets
}

// Generated returns what the chart's random and certificate functions have returned, for this rendering and for the deployed one.
func (r *Release) Generated() (values []render.Generated) {
	for _, rendering := range []*render.Rendering{r.rendering, r.before.Rendering} {
		if rendering != nil {
			values = append(values, rendering.Generated...)
		}
	}
	return values
}

// Versions names the chart, and the version that the run renders or restores. Previous is empty unless another is deployed.
func (r *Release) Versions() (chart, version, previous string) {
	if r.rendering == nil || r.rendering.Chart == "" { // a kustomization with several charts has no name
		return "", "", ""
	}
	if r.before.Rendering != nil {
		previous = r.before.Rendering.Version
	} else if r.inHelm != nil {
		previous = r.inHelm.Chart.Metadata.Version
	}
	if previous == r.rendering.Version {
		previous = ""
	}
	return r.rendering.Chart, r.rendering.Version, previous
}

// ReadStored does for a restored release what Render does first: it reads what is deployed.
func (m *Manager) ReadStored(ctx context.Context, r *Release) (err error) {
	r.before, err = m.read(ctx, r.key)
	return err
}

// Restore returns a release as an earlier revision had it.
func Restore(source config.Source, rendering *render.Rendering, digest string) *Release {
	r := New(source)
	r.rendering, r.digest, r.restored = rendering, digest, true
	return r
}

// MarkAdopted notes that the run adopts objects of a restored release, which was therefore installed. Render finds that for any other.
func (r *Release) MarkAdopted() { r.upgrade = r.upgrade || r.restored }

// Content returns what Restore takes. The rendering is nil if the state has lost it.
func (r *Release) Content() (rendering *render.Rendering, digest string) {
	return r.rendering, r.digest
}

// Render renders the chart as an install or an upgrade, and uses the stored rendering again if its inputs are
// unchanged. For a release that the state does not know, installed says whether Helm, or a run whose state is
// lost, has put its objects into the cluster. With the same chart and values it then starts from what Helm has stored.
func (m *Manager) Render(ctx context.Context, r *Release, chart *render.Chart, env render.Env, installed func([]*object.Object) bool) (*render.Output, error) {
	if err := m.ReadStored(ctx, r); err != nil {
		return nil, err
	}
	record, recorded := m.record(r.key)
	r.upgrade = r.upgrade || record.Installed
	previous := r.before.Rendering
	env.Regenerate = r.Forced
	output, err := chart.Render(ctx, env, previous, r.upgrade && r.inHelm == nil)
	if err == nil && !recorded && !r.upgrade {
		if r.upgrade, r.inHelm, err = m.findInstalled(ctx, r, chart, output.Objects, installed); r.upgrade && r.inHelm == nil {
			output, err = chart.Render(ctx, env, previous, true)
		}
	}
	if err == nil && r.inHelm != nil {
		output, err = chart.Adopt(ctx, env, output.Rendering, r.inHelm.Release, r.inHelm.LastRevision, r.inHelm.IsHandedOver())
		r.helmObjects, _ = r.inHelm.Objects(ctx) // Adopt fails if it needs them
	}
	if err != nil {
		return nil, err
	}
	r.rendering, r.rerendered, r.notes = output.Rendering, output.Rendering != previous, output.Notes
	return output, nil
}

// Plan decides from the transformed objects and hooks which hooks are due. A hook is due until it has
// succeeded once for this content. So a failed hook runs again, and a repair of drift runs none.
func (m *Manager) Plan(r *Release, objects []*object.Object, allHooks []render.Hook, depth int) error {
	if !r.restored {
		data, err := json.Marshal(ContentOf(objects, allHooks))
		if err != nil {
			return err
		}
		r.digest = m.session.Store.Digest(data)
	}
	r.hooks, r.depth = allHooks, depth
	record, _ := m.record(r.key)
	r.hooksDue, r.upgrade = r.digest != record.DeployedDigest && !r.adoptsUnchanged(objects) || r.Forced, r.upgrade || r.restored && record.Installed
	if r.progress = record.Hooks; r.progress.Change != r.digest || r.Forced {
		r.progress = inventory.HookProgress{}
	}
	return nil
}

// ContentOf returns what has to change for a release's hooks to run.
func ContentOf(objects []*object.Object, allHooks []render.Hook) (content []map[string]any) {
	for _, o := range objects {
		// CRDs and Namespaces are left out: which source holds a shared one depends on --only.
		if id := o.ID(); !id.IsCRD() && !id.IsNamespace() {
			content = append(content, o.Object)
		}
	}
	for _, hook := range allHooks {
		content = append(content, hook.Object.Object)
	}
	return content
}

// Installs reports whether the run installs the release, and neither upgrades nor adopts it.
func (r *Release) Installs() bool { return r.hooksDue && !r.upgrade }

// IsDeployed reports whether the planned objects and hooks are those of the last run that finished the release.
func (r *Release) IsDeployed() bool { return !r.hooksDue }

// Events returns the hooks that are due before and after the objects are applied.
func (r *Release) Events() (pre, post Event) {
	operation := "install"
	switch {
	case !r.hooksDue:
		return Event{}, Event{}
	case r.upgrade && r.restored:
		operation = "rollback"
	case r.upgrade:
		operation = "upgrade"
	}
	return newEvent(r.key, "pre-"+operation, r.hooks, r.progress), newEvent(r.key, "post-"+operation, r.hooks, r.progress)
}

// Track records, before the run's first write, that the release is in the config. A release that changes is left as it was
// until Begin. So if the run never reaches it, it keeps its passwords and owes no hooks.
// Secrets are the values to mask when the delete hooks run.
func (m *Manager) Track(ctx context.Context, r *Release, secrets []string) error {
	record, recorded := m.record(r.key)
	if r.hooksDue && recorded {
		record.Source, record.Depth, record.LeftAt = r.source, r.depth, 0
		record.SkipsDeleteHooks = record.SkipsDeleteHooks && !record.Installed
		m.setRecord(r.key, record)
		return nil
	}
	// Once its objects are in the inventory, nothing but this record tells that an adopted release was installed.
	if !r.hooksDue || r.upgrade {
		return m.store(ctx, r, secrets)
	}
	return nil
}

// Begin stores a release that changes, just before any of it is applied. So a rerun applies the same passwords.
func (m *Manager) Begin(ctx context.Context, r *Release, secrets []string) error {
	if !r.hooksDue {
		return nil
	}
	if err := m.store(ctx, r, secrets); err != nil {
		return err
	}
	progress := r.progress
	if progress.Change == "" {
		progress = newProgress(r.digest)
	}
	m.editRecord(r.key, func(record *inventory.Release) { record.Hooks = progress })
	return m.session.Save(ctx)
}

func (m *Manager) store(ctx context.Context, r *Release, secrets []string) error {
	if r.hooksDue || r.rerendered || r.restored {
		if err := m.write(ctx, r, secrets); err != nil {
			return err
		}
	}
	record := inventory.Release{Source: r.source, Depth: r.depth, Installed: r.upgrade}
	if !r.hooksDue {
		record.DeployedDigest = r.digest
	}
	m.setRecord(r.key, record)
	return nil
}

// Finish records that the hooks have succeeded, and returns the chart's notes after an install.
func (m *Manager) Finish(ctx context.Context, r *Release) (notes string, err error) {
	if !r.hooksDue {
		return "", nil
	}
	if !r.upgrade {
		notes = r.notes
	}
	m.setRecord(r.key, inventory.Release{Source: r.source, Depth: r.depth, Installed: true, DeployedDigest: r.digest})
	if len(r.hooks) == 0 {
		return notes, nil
	}
	// Saved at once, so that the hooks do not run again if this run is killed later.
	return notes, m.session.Save(ctx)
}
