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

// planHooks finds the hooks that are due, and the ordinary objects that become hooks in this run.
func (b *planning) planHooks(u *sourceUnit) error {
	if u.Release == nil || u.Waiting {
		return nil
	}
	if slices.ContainsFunc(u.steps, func(step *plan.Step) bool {
		return step.Entry.Adopting && !step.Entry.IsCRD() && !step.Entry.IsNamespace()
	}) {
		u.Release.MarkAdopted()
	}
	if err := b.planner.Releases.Plan(u.Release, u.Objects, u.Hooks, u.Depth); err != nil {
		return err
	}
	u.pre, u.post = u.Release.Events()
	u.yielded = map[types.UID]bool{}
	for _, hook := range slices.Concat(u.pre.Hooks, u.post.Hooks) {
		if removal := b.objects.YieldToHook(hook.Object.ID()); removal != nil {
			u.yielded[removal.Live.GetUID()] = removal.Action == report.Delete
		}
	}
	return nil
}

// hookRuns lists the hooks of a plan in the order of the report.
func (p *Plan) hookRuns() (runs []hookRun) {
	for _, u := range p.sources {
		runs = append(runs, hookRuns(u.name, u.pre, u.post)...)
	}
	for _, u := range p.objects.Uninstalls {
		runs = append(runs, hookRuns(u.Source, u.PreDelete, u.PostDelete)...)
	}
	return runs
}

func hookRuns(source string, events ...release.Event) (runs []hookRun) {
	for _, event := range events {
		for _, hook := range event.Hooks {
			runs = append(runs, hookRunOf(source, event, hook))
		}
	}
	return runs
}

func hookRunOf(source string, event release.Event, hook render.Hook) hookRun {
	return hookRun{nameOf(inventory.Entry{ID: hook.Object.ID(), Version: hook.Object.GroupVersionKind().Version, Source: source}), event.Name}
}

// runHooks runs one event's hooks, and notes the status of each.
func (x *execution) runHooks(ctx context.Context, source string, event release.Event, timeout time.Duration, yielded map[types.UID]bool) error {
	done := 0
	err := x.d.releases.RunHooks(ctx, event, hooks.Options{
		Deployment: x.d.Config.Name, Timeout: timeout, Mask: x.d.Mask, Yielded: yielded, Explain: x.events.problem(source),
		Progress: func(hook render.Hook, status report.Status) {
			run := hookRunOf(source, event, hook)
			if status == report.Planned {
				x.events.progress(source, report.StageHooks)(done, len(event.Hooks), fmt.Sprintf("%s %s", event.Name, run.Object))
				return
			}
			done++
			x.progress.setHook(run, status)
		},
	})
	return fault.Prefix(event.Name+" ", err)
}

func (t *sourceTurn) runHooks(ctx context.Context, event release.Event) error {
	return t.clock.run(ctx, func(ctx context.Context) error { return t.x.runHooks(ctx, t.name, event, t.Timeout, t.yielded) })
}

// hooksNotRunError names the hooks that a timeout has kept from starting, since what timed out may wait for them.
func (t *sourceTurn) hooksNotRunError() error {
	var names []string
	for _, hook := range hookRuns(t.name, t.pre, t.post) {
		if t.x.progress.hook(hook) == "" {
			names = append(names, fmt.Sprintf("%s %s", hook.event, hook.Object))
		}
	}
	if len(names) == 0 {
		return nil
	}
	message := "these hooks have not run: " + strings.Join(names, ", ")
	if len(t.post.Hooks) > 0 && !t.SkipsWait {
		message += fmt.Sprintf("; if a workload waits for a %s hook, set wait: false on the source", t.post.Name)
	}
	return errors.New(message)
}

func (x *execution) beginUninstall(ctx context.Context, u release.Uninstall) error {
	if err := x.d.releases.BeginUninstall(ctx, u); err != nil {
		return err
	}
	return x.runDeleteHooks(ctx, u.Source, u.PreDelete)
}

func (x *execution) finishUninstall(ctx context.Context, u release.Uninstall) error {
	err := x.runDeleteHooks(ctx, u.Source, u.PostDelete)
	if err == nil {
		x.d.releases.FinishUninstall(u)
	}
	return err
}

func (x *execution) runDeleteHooks(ctx context.Context, source string, event release.Event) error {
	if len(event.Hooks) == 0 {
		return nil
	}
	err := fault.WithSource(source, x.runHooks(ctx, source, event, x.plan.timeoutOf(source), nil))
	x.events.end(ctx, source, err)
	return err
}
