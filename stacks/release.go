package stacks

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/kdeploy/kdeploy/internal/fault"
	"github.com/kdeploy/kdeploy/internal/release/hooks"
	"github.com/kdeploy/kdeploy/internal/source/render"
	"github.com/kdeploy/kdeploy/internal/state/inventory"
	"github.com/kdeploy/kdeploy/stacks/report"
)

// planHooks has a chart's hooks run until its present content has been through
// them once. So a failed hook is retried, and the repair of drift runs none.
func (r *run) planHooks(s *source) error {
	if s.Release == nil {
		return nil
	}
	var content []map[string]any
	for _, o := range s.Objects {
		// Which source holds a shared CRD or Namespace depends on --only.
		if id := o.ID(); !id.IsCRD() && !id.IsNamespace() {
			content = append(content, o.Object)
		}
	}
	for _, hook := range s.Hooks {
		content = append(content, hook.Object.Object)
	}
	data, err := json.Marshal(content)
	if err != nil {
		return fault.In(s.Name, err)
	}
	s.content = r.session.Store.Digest(data)
	s.pending = s.content != r.session.Inventory.Releases[s.ReleaseKey()].Settled
	for _, when := range []string{"pre", "post"} {
		r.listHooks(s.Name, s.event(when), s.hooksFor(when))
	}
	return nil
}

func (r *run) planDeleteHooks() {
	for _, release := range r.plan.Retired {
		r.listHooks(release.Source, "pre-delete", release.PreDelete)
		r.listHooks(release.Source, "post-delete", release.PostDelete)
	}
}

func (r *run) listHooks(source, event string, all []render.Hook) {
	for _, hook := range all {
		r.hooks = append(r.hooks, &report.Hook{Object: hookName(source, hook), Event: event})
	}
}

func hookName(source string, hook render.Hook) report.Object {
	return nameOf(inventory.Entry{ID: hook.Object.ID(), Version: hook.Object.GroupVersionKind().Version, Source: source})
}

// event is Helm's name for the moment before ("pre") or after ("post") the source is applied.
func (s *source) event(when string) string {
	if s.Upgrade {
		return when + "-upgrade"
	}
	return when + "-install"
}

func (s *source) hooksFor(when string) []render.Hook {
	if !s.pending {
		return nil
	}
	return hooks.For(s.Hooks, s.event(when))
}

func (r *run) runHooks(ctx context.Context, source, event string, all []render.Hook, timeout time.Duration) error {
	done := 0
	err := hooks.Run(ctx, r.session.Client, all, hooks.Options{
		Deployment: r.config.Name, Timeout: timeout,
		Progress: func(hook render.Hook, status report.Status) {
			name := hookName(source, hook)
			if status == report.Planned {
				r.progress(source, report.StageHooks)(done, len(all), fmt.Sprintf("%s %s", event, name))
				return
			}
			done++
			for _, listed := range r.hooks {
				if listed.Object == name && listed.Event == event {
					listed.Status = status
				}
			}
		},
	})
	if err != nil {
		return fault.Prefix(event+" ", err)
	}
	return nil
}

// recordRelease stores a render before any of it is applied, so that a rerun applies the same passwords.
func (r *run) recordRelease(ctx context.Context, s *source) error {
	if s.Release == nil {
		return nil
	}
	key, releases := s.ReleaseKey(), r.session.Inventory.Releases
	if s.pending || s.Rerendered {
		if err := r.session.WriteRelease(ctx, key, s.Release, s.Hooks, append(r.config.Secrets(), s.Secrets...)); err != nil {
			return err
		}
	}
	record := inventory.Release{Source: s.Name, Depth: s.Depth, Installed: s.Upgrade}
	if !s.pending {
		record.Settled = s.content
	}
	releases[key] = record
	return nil
}

// settleRelease saves at once where hooks ran, so that they do not run again if the run is killed later.
func (o *rollout) settleRelease(ctx context.Context, s *source) error {
	if !s.pending {
		return nil
	}
	if !s.Upgrade {
		s.notes = s.Notes
	}
	o.inventoryMu.Lock()
	defer o.inventoryMu.Unlock()
	o.session.Inventory.Releases[s.ReleaseKey()] = inventory.Release{Source: s.Name, Depth: s.Depth, Installed: true, Settled: s.content}
	if len(s.Hooks) == 0 {
		return nil
	}
	return o.session.Save(ctx)
}
