package rollout

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/kdeploy/kdeploy/internal/fault"
	"github.com/kdeploy/kdeploy/internal/plan"
	"github.com/kdeploy/kdeploy/internal/release"
	"github.com/kdeploy/kdeploy/internal/release/hooks"
	"github.com/kdeploy/kdeploy/internal/source/render"
	"github.com/kdeploy/kdeploy/internal/state/inventory"
	"github.com/kdeploy/kdeploy/stacks/report"
)

// planHooks lists the hooks that the run will run, in the order of the report.
func (r *Run) planHooks() error {
	for _, s := range r.sources {
		if err := s.planHooks(r.plan); err != nil {
			return fault.WithSource(s.Name, err)
		}
	}
	r.listDeleteHooks()
	return nil
}

func (r *Run) listDeleteHooks() {
	for _, uninstall := range r.plan.Uninstalls {
		r.listHooks(uninstall.Source, uninstall.PreDelete, uninstall.PostDelete)
	}
}

// planHooks also finds the ordinary objects that become hooks of the source in this run.
func (s *source) planHooks(p *plan.Plan) error {
	if s.Release == nil || s.Held {
		return nil
	}
	if err := s.run.releases.Plan(s.Release, s.Objects, s.Hooks, s.Depth); err != nil {
		return err
	}
	s.pre, s.post = s.Release.Events()
	s.run.listHooks(s.Name, s.pre, s.post)
	s.yielded = map[types.UID]bool{}
	for _, hook := range slices.Concat(s.pre.Hooks, s.post.Hooks) {
		if removal := p.YieldToHook(hook.Object.ID()); removal != nil {
			s.yielded[removal.Live.GetUID()] = removal.Action == report.Delete
		}
	}
	return nil
}

// hooksNotRunError names the hooks that a timeout has kept from starting, since what timed out may wait for them.
func (s *source) hooksNotRunError() error {
	var names []string
	for _, hook := range s.run.listedHooks() {
		if hook.Source == s.Name && hook.Status == "" && (hook.Event == s.pre.Name || hook.Event == s.post.Name) {
			names = append(names, fmt.Sprintf("%s %s", hook.Event, hook.Object))
		}
	}
	if len(names) == 0 {
		return nil
	}
	message := "these hooks have not run: " + strings.Join(names, ", ")
	if len(s.post.Hooks) > 0 && !s.SkipsWait {
		message += fmt.Sprintf("; if a workload waits for a %s hook, set wait: false on the source", s.post.Name)
	}
	return errors.New(message)
}

func (r *Run) listHooks(source string, events ...release.Event) {
	r.hooksMu.Lock()
	defer r.hooksMu.Unlock()
	for _, event := range events {
		for _, hook := range event.Hooks {
			r.hooks = append(r.hooks, &report.Hook{Object: hookName(source, hook), Event: event.Name})
		}
	}
}

// listedHooks returns a copy of the list. Only a hook's own source may touch its status.
func (r *Run) listedHooks() []*report.Hook {
	r.hooksMu.Lock()
	defer r.hooksMu.Unlock()
	return slices.Clone(r.hooks)
}

func (r *Run) unlistHooks(matches func(*report.Hook) bool) {
	r.hooksMu.Lock()
	defer r.hooksMu.Unlock()
	r.hooks = slices.DeleteFunc(r.hooks, matches)
}

func hookName(source string, hook render.Hook) report.Object {
	return nameOf(inventory.Entry{ID: hook.Object.ID(), Version: hook.Object.GroupVersionKind().Version, Source: source})
}

// runHooks runs one event's hooks, and keeps their status in the report up to date.
func (r *Run) runHooks(ctx context.Context, source string, event release.Event, timeout time.Duration, yielded map[types.UID]bool) error {
	done := 0
	err := hooks.Run(ctx, r.session.Client, event.Hooks, hooks.Options{
		Deployment: r.config.Name, Timeout: timeout, Mask: r.mask, Yielded: yielded,
		Progress: func(hook render.Hook, status report.Status) {
			name := hookName(source, hook)
			if status == report.Planned {
				r.progress(source, report.StageHooks)(done, len(event.Hooks), fmt.Sprintf("%s %s", event.Name, name))
				return
			}
			done++
			for _, listed := range r.listedHooks() {
				if listed.Object == name && listed.Event == event.Name {
					listed.Status = status
				}
			}
		},
	})
	return fault.Prefix(event.Name+" ", err)
}

func (r *Run) runDeleteHooks(ctx context.Context, source string, event release.Event) error {
	if len(event.Hooks) == 0 {
		return nil
	}
	err := fault.WithSource(source, r.runHooks(ctx, source, event, r.timeoutOf(source), nil))
	r.emitOutcome(ctx, source, err)
	return err
}
