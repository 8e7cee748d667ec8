// Package hooks runs a chart's hooks as Helm does, but deletes nothing that is
// not a hook, belongs to another deployment or holds data.
package hooks

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	release "helm.sh/helm/v4/pkg/release/v1"
	releaseutil "helm.sh/helm/v4/pkg/release/v1/util"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kdeploy/kdeploy/internal/kube"
	"github.com/kdeploy/kdeploy/internal/kube/ready"
	"github.com/kdeploy/kdeploy/internal/redact"
	"github.com/kdeploy/kdeploy/internal/source/render"
	"github.com/kdeploy/kdeploy/stacks/report"
)

// cleanupTimeout limits the deletions after a failure, which may be a timeout.
const cleanupTimeout = 15 * time.Second

// Options tunes Run.
type Options struct {
	Deployment string
	// Release is the key of the release that the hooks belong to.
	Release string
	// Timeout limits each hook, within the context's own deadline. Zero is no limit.
	Timeout time.Duration
	Mask    *redact.Mask
	// Yielded holds, by UID, the deployment's ordinary objects that become hooks in this run. The
	// value says whether the hook may delete the object; if not, it updates the object in place.
	Yielded map[types.UID]bool
	// Attempt marks the Jobs and Pods. One that has this mark already is waited for, and not run again.
	Attempt string
	// Succeeded is called after each Job or Pod that succeeds, before any policy deletes it.
	Succeeded func(context.Context, render.Hook) error
	// Progress gets Planned when a hook starts, then Done or Failed.
	Progress func(hook render.Hook, status report.Status)
	// Explain is as in ready.Options.
	Explain func(text string)
	// Log gets what each Job or Pod has printed, before any policy deletes it. If it is nil, no log is read for it.
	Log func(hook render.Hook, log string)
}

// For returns the hooks of an event, such as pre-install, in Helm's order: by
// weight, then by name, then by kind.
func For(all []render.Hook, event string) []render.Hook {
	hooks := slices.DeleteFunc(slices.Clone(all), func(h render.Hook) bool { return !h.RunsAt(event) })
	slices.SortStableFunc(hooks, func(a, b render.Hook) int {
		x, y := a.Object.ID(), b.Object.ID()
		return cmp.Or(cmp.Compare(a.Weight, b.Weight), cmp.Compare(x.Name, y.Name),
			cmp.Compare(installRank(x.Kind), installRank(y.Kind)), cmp.Compare(x.Kind, y.Kind))
	})
	return hooks
}

func installRank(kind string) int {
	if rank := slices.Index(releaseutil.InstallOrder, kind); rank >= 0 {
		return rank
	}
	return len(releaseutil.InstallOrder)
}

// Run runs the hooks of one event in the given order, and stops at the first
// that fails. If ctx is cancelled it returns ctx.Err() and deletes nothing more.
func Run(ctx context.Context, client *kube.Client, hooks []render.Hook, opts Options) error {
	if opts.Progress == nil {
		opts.Progress = func(render.Hook, report.Status) {}
	}
	r := runner{client: client, opts: opts}
	err := r.runAll(ctx, hooks)
	if err != nil && errors.Is(ctx.Err(), context.Canceled) {
		return ctx.Err()
	}
	return err
}

type runner struct {
	client *kube.Client
	opts   Options
}

// started is a hook with the object that was made for it.
type started struct {
	render.Hook
	live *unstructured.Unstructured
}

func (r runner) runAll(ctx context.Context, hooks []render.Hook) error {
	var succeeded []started
	for _, hook := range hooks {
		r.opts.Progress(hook, report.Planned)
		live, err := r.runOne(ctx, hook)
		if err != nil {
			r.opts.Progress(hook, report.Failed)
			err = fmt.Errorf("hook %w", err)
			// Like Helm, clean up only after a hook that did start.
			if live == nil || errors.Is(ctx.Err(), context.Canceled) {
				return err
			}
			ctx, cancel := ready.CleanupContext(ctx, cleanupTimeout)
			defer cancel()
			r.opts.Timeout = cleanupTimeout
			return errors.Join(err,
				r.deleteByPolicy(ctx, []started{{hook, live}}, release.HookFailed),
				r.deleteByPolicy(ctx, succeeded, release.HookSucceeded))
		}
		r.opts.Progress(hook, report.Done)
		succeeded = append(succeeded, started{hook, live})
		if hook.Object.ID().RunsOnce() && r.opts.Succeeded != nil {
			if err := r.opts.Succeeded(ctx, hook); err != nil {
				return err
			}
		}
	}
	// Deleted only after the whole event, because a later Job may need an earlier ServiceAccount.
	slices.Reverse(succeeded)
	return r.deleteByPolicy(ctx, succeeded, release.HookSucceeded)
}

// runOne returns the hook's object if it was made, even with an error.
func (r runner) runOne(ctx context.Context, hook render.Hook) (*unstructured.Unstructured, error) {
	ctx, cancel := r.limit(ctx)
	defer cancel()
	c := &creation{runner: r, hook: hook, wanted: r.objectFor(hook)}
	var live *unstructured.Unstructured
	err := r.retry(ctx, func() (err error) {
		live, err = c.attempt(ctx)
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("%s could not be created: %w", hook.Object.ID(), err)
	}
	err = ready.WaitForCompletion(ctx, r.client, live, ready.Options{Timeout: r.opts.Timeout, Mask: r.opts.Mask, Explain: r.opts.Explain})
	if r.opts.Log != nil && hook.Object.ID().RunsOnce() {
		r.opts.Log(hook, ready.Log(ctx, r.client, live, r.opts.Mask))
	}
	return live, err
}

func (r runner) deleteByPolicy(ctx context.Context, hooks []started, policy release.HookDeletePolicy) error {
	ctx, cancel := r.limit(ctx)
	defer cancel()
	for _, hook := range hooks {
		deletable, yielded := r.opts.Yielded[hook.live.GetUID()]
		if !hasPolicy(hook.Hook, policy) || neverDeleted(hook.live) || yielded && !deletable {
			continue
		}
		if err := r.retry(ctx, func() error { return r.delete(ctx, hook.live) }); err != nil {
			return fmt.Errorf("hook %s could not be deleted (%s): %w", hook.Object.ID(), policy, err)
		}
	}
	return nil
}

func hasPolicy(hook render.Hook, policy release.HookDeletePolicy) bool {
	if len(hook.DeletePolicies) == 0 {
		return policy == release.HookBeforeHookCreation
	}
	return slices.Contains(hook.DeletePolicies, string(policy))
}

func (r runner) limit(ctx context.Context) (context.Context, context.CancelFunc) {
	if r.opts.Timeout <= 0 {
		return context.WithCancel(ctx)
	}
	return context.WithTimeout(ctx, r.opts.Timeout)
}
