package release

import (
	"context"
	"crypto/rand"
	"errors"
	"slices"

	"github.com/kdeploy/kdeploy/internal/release/hooks"
	"github.com/kdeploy/kdeploy/internal/source/render"
	"github.com/kdeploy/kdeploy/internal/state/inventory"
)

// Event is one of Helm's hook events, such as pre-install, with the hooks to run for it.
type Event struct {
	Name  string
	Hooks []render.Hook
	// release is the key of the release that the hooks belong to.
	release string
}

// newEvent leaves out what has succeeded already. An unfinished event creates its other objects again,
// such as a ServiceAccount, because a delete policy may have removed them.
func newEvent(release, name string, all []render.Hook, progress inventory.HookProgress) Event {
	event := Event{Name: name, release: release}
	event.Hooks = slices.DeleteFunc(hooks.For(all, name), func(hook render.Hook) bool {
		return slices.Contains(progress.Done, name) || slices.Contains(progress.Done, event.nameOf(hook))
	})
	return event
}

func (e Event) nameOf(hook render.Hook) string { return e.Name + " " + hook.Object.ID().String() }

func newProgress(change string) inventory.HookProgress {
	return inventory.HookProgress{Change: change, Attempt: rand.Text()}
}

// RunHooks runs an event's hooks, and stores each success at once.
func (m *Manager) RunHooks(ctx context.Context, event Event, opts hooks.Options) error {
	if len(event.Hooks) == 0 {
		return nil
	}
	record, _ := m.record(event.release)
	opts.Release, opts.Attempt = event.release, event.Name+"-"+record.Hooks.Attempt
	opts.Succeeded = func(ctx context.Context, hook render.Hook) error {
		return m.markDone(ctx, event.release, event.nameOf(hook))
	}
	err := hooks.Run(ctx, m.session.Client, event.Hooks, opts)
	switch {
	case err == nil:
		return m.markDone(ctx, event.release, event.Name)
	case !errors.Is(err, context.Canceled):
		// The next run starts a failed hook anew. It only waits for one that was interrupted.
		m.editRecord(event.release, func(record *inventory.Release) { record.Hooks.Attempt = rand.Text() })
	}
	return err
}

func (m *Manager) markDone(ctx context.Context, key, what string) error {
	m.editRecord(key, func(record *inventory.Release) { record.Hooks.Done = append(slices.Clip(record.Hooks.Done), what) })
	return m.session.Save(ctx)
}
