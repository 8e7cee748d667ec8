package release

import (
	"context"
	"slices"

	"github.com/kdeploy/kdeploy/internal/kube"
	"github.com/kdeploy/kdeploy/internal/object"
	"github.com/kdeploy/kdeploy/internal/redact"
	"github.com/kdeploy/kdeploy/internal/source/render"
)

const (
	preDelete  = "pre-delete"
	postDelete = "post-delete"
)

// Uninstall is a release that has left the config, with the delete hooks to run for it.
type Uninstall struct {
	Key, Source string
	// Depth is that of its source, as in the inventory.
	Depth                 int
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
	u.PostDelete = newEvent(postDelete, runnable)
	if deletesObjects {
		u.PreDelete = newEvent(preDelete, runnable)
	}
	return nil
}

func (m *Manager) namespaceGone(ctx context.Context, name string) bool {
	if name == "" {
		return false
	}
	live, err := m.session.Client.Get(ctx, object.ID{Kind: "Namespace", Name: name}, "v1", kube.Metadata)
	return err == nil && (live == nil || live.GetDeletionTimestamp() != nil)
}

// RemoveHookless removes the releases that have no delete hooks to run. It must come before the run's first write:
// once a release's objects are recorded under their new source, it would look uninstalled, not moved.
func (m *Manager) RemoveHookless(ctx context.Context, uninstalls []Uninstall) error {
	for _, u := range uninstalls {
		if len(u.PreDelete.Hooks)+len(u.PostDelete.Hooks) == 0 {
			if err := m.Remove(ctx, u.Key); err != nil {
				return err
			}
		}
	}
	return nil
}

// BeginUninstalls marks the releases as not deployed, so that an up after a killed destroy runs their hooks.
func (m *Manager) BeginUninstalls(ctx context.Context, uninstalls []Uninstall) error {
	if len(uninstalls) == 0 {
		return nil
	}
	records := m.session.Inventory.Releases
	for _, u := range uninstalls {
		if record, recorded := records[u.Key]; recorded {
			record.DeployedDigest = ""
			records[u.Key] = record
		}
	}
	return m.session.Save(ctx)
}

// FinishUninstalls removes the releases, once their objects are gone and their hooks have run.
func (m *Manager) FinishUninstalls(ctx context.Context, uninstalls []Uninstall) error {
	for _, u := range uninstalls {
		if err := m.Remove(ctx, u.Key); err != nil {
			return err
		}
	}
	return nil
}

// Forget removes a source's releases without running their delete hooks.
func (m *Manager) Forget(ctx context.Context, source string) error {
	for key, record := range m.session.Inventory.Releases {
		if record.Source == source {
			if err := m.Remove(ctx, key); err != nil {
				return err
			}
		}
	}
	return nil
}
