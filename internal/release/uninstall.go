package release

import (
	"cmp"
	"context"
	"path"
	"slices"

	"github.com/kdeploy/kdeploy/config"
	"github.com/kdeploy/kdeploy/internal/kube"
	"github.com/kdeploy/kdeploy/internal/object"
	"github.com/kdeploy/kdeploy/internal/redact"
	"github.com/kdeploy/kdeploy/internal/source/render"
	"github.com/kdeploy/kdeploy/internal/state/inventory"
)

const (
	preDelete  = "pre-delete"
	postDelete = "post-delete"
)

// uninstallChange is the change that delete hooks run for.
const uninstallChange = "uninstall"

// Uninstall is a release that has left the config.
type Uninstall struct {
	Key string
	// Release is the inventory's record.
	inventory.Release
	// Stays is true if the run does not take the release down, and so runs no hooks for it.
	Stays bool
	// GoesOn is true if it stays because its objects do. Otherwise an earlier run may have taken it down already.
	GoesOn bool
	// Moved is true if it stays because the config now has its objects elsewhere.
	Moved                 bool
	PreDelete, PostDelete Event
}

// LoadHooks fills in the stored delete hooks, and adds the secrets that they may print to mask.
// The pre-delete hooks run only if the run deletes some of the release's objects.
func (m *Manager) LoadHooks(ctx context.Context, u *Uninstall, deletesObjects bool, mask *redact.Mask) error {
	release, err := m.read(ctx, u.Key)
	if err != nil {
		return err
	}
	mask.Add(release.Secrets...)
	runnable := slices.DeleteFunc(release.deleteHooks(u.Source), func(hook render.Hook) bool { return m.namespaceGone(ctx, hook.Object.GetNamespace()) })
	u.PostDelete = newEvent(u.Key, postDelete, runnable, u.Hooks)
	if deletesObjects {
		u.PreDelete = newEvent(u.Key, preDelete, runnable, u.Hooks)
	}
	return nil
}

// Namespace is the release's own.
func (u Uninstall) Namespace() string { return path.Dir(u.Key) }

// HookObjects names the objects of the release's latest hooks and tests, and adds the secrets that the names may hold to mask.
func (m *Manager) HookObjects(ctx context.Context, u Uninstall, mask *redact.Mask) ([]object.ID, error) {
	deployed, hooks, secrets, err := m.Deployed(ctx, config.Source{Name: u.Source, Namespace: u.Namespace(), Release: path.Base(u.Key)}, "")
	mask.Add(secrets...)
	if deployed.rendering != nil {
		tests, _ := deployed.rendering.Tests(ctx, u.Source, deployed.Name()) // tests that cannot be decoded have never run
		hooks = append(hooks, tests...)
	}
	var ids []object.ID
	for _, hook := range hooks {
		id := hook.Object.ID()
		if kind, _ := m.session.Client.Catalog().Kind(id.GroupKind()); kind.Namespaced {
			id.Namespace = cmp.Or(id.Namespace, u.Namespace())
		} else {
			id.Namespace = ""
		}
		ids = append(ids, id)
	}
	return ids, err
}

func (m *Manager) namespaceGone(ctx context.Context, name string) bool {
	if name == "" {
		return false
	}
	live, err := m.session.Client.Get(ctx, object.ID{Kind: "Namespace", Name: name}, "v1", kube.Metadata)
	return err == nil && (live == nil || live.GetDeletionTimestamp() != nil)
}

// MarkLeaving must come before the run's first write. After that the inventory no longer tells which objects
// were the releases', nor which of them have moved.
func (m *Manager) MarkLeaving(uninstalls []Uninstall, revision int) {
	for _, u := range uninstalls {
		m.editRecord(u.Key, func(record *inventory.Release) {
			record.LeftAt, record.SkipsDeleteHooks = cmp.Or(record.LeftAt, revision), record.SkipsDeleteHooks || u.Moved
		})
	}
}

// BeginUninstall marks the release as not deployed, so that an up after a killed destroy runs its hooks.
func (m *Manager) BeginUninstall(ctx context.Context, u Uninstall) error {
	m.editRecord(u.Key, func(record *inventory.Release) {
		if record.DeployedDigest = ""; record.Hooks.Change != uninstallChange {
			record.Hooks = newProgress(uninstallChange)
		}
	})
	return m.session.Save(ctx)
}

// FinishUninstall records that the delete hooks have run. The rendering stays until Remove, for the objects that are kept.
func (m *Manager) FinishUninstall(u Uninstall) {
	m.editRecord(u.Key, func(record *inventory.Release) {
		record.Installed, record.SkipsDeleteHooks, record.Hooks = false, true, inventory.HookProgress{}
	})
}
