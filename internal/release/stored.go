package release

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kdeploy/kdeploy/config"
	"github.com/kdeploy/kdeploy/internal/object"
	"github.com/kdeploy/kdeploy/internal/source/render"
	"github.com/kdeploy/kdeploy/internal/state/inventory"
)

const formatVersion = 1

// stored is what the state holds of a release, encrypted.
type stored struct {
	Version   int               `json:"version"`
	Rendering *render.Rendering `json:"rendered"`
	// DeleteHooks are stored as transformed, because destroy renders nothing.
	DeleteHooks []storedHook `json:"deleteHooks,omitempty"`
	// Secrets are the values to keep out of the hooks' and the tests' names, errors and logs.
	Secrets []string `json:"secrets,omitempty"`
	// Installing names the charts that this rendering has added to a kustomization. It counts until the hooks have succeeded.
	Installing []string `json:"installing,omitempty"`
}

type storedHook struct {
	Object         *unstructured.Unstructured `json:"object"`
	Events         []string                   `json:"events"`
	Weight         int                        `json:"weight,omitempty"`
	DeletePolicies []string                   `json:"deletePolicies,omitempty"`
	Keep           bool                       `json:"keep,omitempty"`
}

func recordName(key string) string { return "releases/" + key }

// read returns the zero value for a release that is not stored.
func (m *Manager) read(ctx context.Context, key string) (stored, error) {
	var release stored
	if _, recorded := m.record(key); !recorded {
		return release, nil
	}
	data, found, err := m.session.Store.ReadSealed(ctx, recordName(key))
	if err != nil || !found {
		return release, err
	}
	if err := json.Unmarshal(data, &release); err != nil {
		return release, fmt.Errorf("the stored release %s is damaged: %w; restore the state from a backup", key, err)
	}
	if release.Version > formatVersion {
		return release, fmt.Errorf("the stored release %s has format %d; upgrade kdeploy", key, release.Version)
	}
	return release, nil
}

// readEarlier returns what was stored before this run.
func (m *Manager) readEarlier(ctx context.Context, key string) (release stored, overwritten bool, err error) {
	m.session.WithInventory(func(*inventory.Inventory) { release, overwritten = m.overwritten[key] })
	if !overwritten {
		release, err = m.read(ctx, key)
	}
	return release, overwritten, err
}

// Deployed returns a release as it was stored before this run, under that digest, and the values to mask.
// Only its delete hooks are as the transforms left them.
func (m *Manager) Deployed(ctx context.Context, source config.Source, digest string) (_ *Release, hooks []render.Hook, secrets []string, _ error) {
	release, _, err := m.readEarlier(ctx, New(source).key)
	if err == nil && release.Rendering != nil && (source.Hooks == nil || *source.Hooks) {
		hooks, err = release.Rendering.Hooks(ctx, source.Name, source.Release)
	}
	hooks = slices.Concat(slices.DeleteFunc(hooks, isDeleteHook), release.deleteHooks(source.Name))
	slices.SortStableFunc(hooks, func(a, b render.Hook) int { return a.Weight - b.Weight })
	for _, hook := range hooks {
		if kind, _ := m.session.Client.Catalog().Kind(hook.Object.ID().GroupKind()); kind.Namespaced {
			hook.Object.SetNamespace(cmp.Or(hook.Object.GetNamespace(), source.Namespace))
		}
	}
	return Restore(source, release.Rendering, digest), hooks, release.Secrets, err
}

func isDeleteHook(hook render.Hook) bool {
	return slices.Contains(hook.Events, preDelete) || slices.Contains(hook.Events, postDelete)
}

func (s stored) deleteHooks(source string) (hooks []render.Hook) {
	for _, hook := range s.DeleteHooks {
		hooks = append(hooks, render.Hook{
			Object: &object.Object{Unstructured: hook.Object, Source: source, Keep: hook.Keep},
			Events: hook.Events, Weight: hook.Weight, DeletePolicies: hook.DeletePolicies,
		})
	}
	return hooks
}

func (m *Manager) write(ctx context.Context, r *Release, secrets []string) error {
	present, err := m.read(ctx, r.key)
	if err != nil {
		return err
	}
	m.session.WithInventory(func(*inventory.Inventory) {
		if _, known := m.overwritten[r.key]; !known {
			m.overwritten[r.key] = present
		}
	})
	release := stored{Version: formatVersion, Rendering: r.rendering, Secrets: secrets, Installing: r.installing}
	if r.restored && r.rendering != nil {
		// The count goes on, as in Helm, so that a Job that is named after it gets a new name.
		release.Rendering = new(*r.rendering)
		if release.Rendering.Revision = 1; present.Rendering != nil {
			release.Rendering.Revision = present.Rendering.Revision
		}
	}
	for _, hook := range r.hooks {
		if isDeleteHook(hook) {
			release.DeleteHooks = append(release.DeleteHooks, storedHook{hook.Object.Unstructured, hook.Events, hook.Weight, hook.DeletePolicies, hook.Object.Keep})
		}
	}
	return m.writeStored(ctx, r.key, release)
}

func (m *Manager) writeStored(ctx context.Context, key string, release stored) error {
	data, err := json.Marshal(release)
	if err != nil {
		return err
	}
	return m.session.RetryWrite(ctx, func() error { return m.session.Store.WriteSealed(ctx, recordName(key), data) })
}

// Revert gives a release the record and the content that it had before this run.
func (m *Manager) Revert(ctx context.Context, key string, record inventory.Release) error {
	earlier, overwritten, err := m.readEarlier(ctx, key)
	if err == nil && overwritten {
		earlier.Version = formatVersion
		err = m.writeStored(ctx, key, earlier)
	}
	if err == nil {
		m.setRecord(key, record)
	}
	return err
}

// Remove drops a release from the inventory in memory, and from the store.
func (m *Manager) Remove(ctx context.Context, key string) error {
	// The record goes first, since one that stayed could have the delete hooks run.
	m.session.WithInventory(func(inv *inventory.Inventory) { delete(inv.Releases, key) })
	return m.session.Store.Remove(ctx, recordName(key))
}
