// Package prune deletes what left the config, in the reverse order of up.
package prune

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kdeploy/kdeploy/internal/apply"
	"github.com/kdeploy/kdeploy/internal/fault"
	"github.com/kdeploy/kdeploy/internal/kube"
	"github.com/kdeploy/kdeploy/internal/kube/ready"
	"github.com/kdeploy/kdeploy/internal/plan"
	"github.com/kdeploy/kdeploy/internal/release"
	"github.com/kdeploy/kdeploy/stacks/report"
)

// Options tune Run.
type Options struct {
	// Timeout limits the deletion of each of a source's objects.
	Timeout func(source string) time.Duration
	// Parallel is the number of deletions that may be under way, not counting those that wait.
	Parallel int
	// BeforeUninstall and AfterUninstall surround the deletion of a release's objects. They run its delete hooks.
	BeforeUninstall, AfterUninstall func(context.Context, release.Uninstall) error
	// Progress is called concurrently.
	Progress func(done, total int, waitingFor string)
}

// Planner is the part of plan.Planner that a deletion needs.
type Planner interface {
	// RecheckRemoval reads the object again and decides afresh whether it may be deleted.
	RecheckRemoval(context.Context, *plan.Plan, *plan.Removal) error
}

// Run carries out a plan's remaining removals, one stage after another. It stops at the
// first stage that fails, so that a controller is not deleted before the objects that it has to finalize.
func Run(ctx context.Context, client *kube.Client, planner Planner, p *plan.Plan, opts Options) error {
	uninstalls := slices.DeleteFunc(slices.Clone(p.Uninstalls), func(u release.Uninstall) bool { return u.Stays })
	return run(ctx, client, planner, p, p.Removals, uninstalls, opts)
}

// RunFirst carries out those of the removals that come before the writes.
func RunFirst(ctx context.Context, client *kube.Client, planner Planner, p *plan.Plan, opts Options) error {
	return run(ctx, client, planner, p, slices.DeleteFunc(slices.Clone(p.Removals), func(r *plan.Removal) bool { return !r.First }), nil, opts)
}

func run(ctx context.Context, client *kube.Client, planner Planner, p *plan.Plan, removals []*plan.Removal, uninstalls []release.Uninstall, opts Options) error {
	pruner := &pruner{client: client, planner: planner, plan: p, opts: opts, slots: make(chan struct{}, max(1, opts.Parallel))}
	stages := map[stage][]func(context.Context) error{}
	for _, removal := range removals {
		if removal.Action == report.Delete && removal.Status == "" {
			at := stageOf(removal, uninstalls)
			stages[at] = append(stages[at], func(ctx context.Context) error { return fault.WithSource(removal.Source, pruner.remove(ctx, removal)) })
			pruner.total++
		}
	}
	for _, u := range uninstalls {
		// A release's objects are deleted in the waves between these two.
		before, after := stage{bySource, u.Depth, apply.CustomResources + 1}, stage{bySource, u.Depth, apply.Definitions}
		stages[before] = append(stages[before], func(ctx context.Context) error { return opts.BeforeUninstall(ctx, u) })
		stages[after] = append(stages[after], func(ctx context.Context) error { return opts.AfterUninstall(ctx, u) })
	}
	for _, at := range slices.SortedFunc(maps.Keys(stages), stage.compare) {
		var group errgroup.Group
		errs := make([]error, len(stages[at]))
		for i, work := range stages[at] {
			group.Go(func() error {
				errs[i] = fault.CatchPanic(func() error { return work(ctx) })
				return nil
			})
		}
		if err := cmp.Or(group.Wait(), ctx.Err(), fault.Join(errs...)); err != nil {
			return err
		}
	}
	return nil
}

type phase int

const (
	// customResources go before any controller, whichever source holds that.
	customResources phase = iota
	bySource
	crds
	namespaces
)

// stage is a group of deletions that run at once.
type stage struct {
	phase phase
	depth int
	wave  apply.Wave
}

func (t stage) compare(other stage) int {
	return cmp.Or(cmp.Compare(t.phase, other.phase), cmp.Compare(other.depth, t.depth), cmp.Compare(other.wave, t.wave))
}

func stageOf(removal *plan.Removal, uninstalls []release.Uninstall) stage {
	wave := apply.WaveOf(removal.ID)
	hasPreDelete := func(u release.Uninstall) bool {
		return u.Source == removal.Source && len(u.PreDelete.Hooks) > 0
	}
	switch {
	case removal.IsNamespace():
		return stage{phase: namespaces}
	case removal.IsCRD():
		return stage{phase: crds}
	case wave == apply.CustomResources && !slices.ContainsFunc(uninstalls, hasPreDelete):
		return stage{customResources, removal.Depth, wave}
	default:
		return stage{bySource, removal.Depth, wave}
	}
}

type pruner struct {
	client  *kube.Client
	planner Planner
	plan    *plan.Plan
	opts    Options
	slots   chan struct{}
	total   int
	done    atomic.Int32
}

func (p *pruner) remove(ctx context.Context, removal *plan.Removal) error {
	// The timeout starts with the deletion's turn, not while it is queued behind thousands of others.
	p.slots <- struct{}{}
	freeSlot := sync.OnceFunc(func() { <-p.slots })
	defer freeSlot()
	timeout := p.opts.Timeout(removal.Source)
	limited, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	waiting := func(reason error) {
		freeSlot()
		p.opts.Progress(int(p.done.Load()), p.total, fmt.Sprintf("%s: %v", removal.ID, reason))
	}

	err := kube.Retry(limited, waiting, func() (again bool, err error) {
		if err = p.planner.RecheckRemoval(limited, p.plan, removal); err == nil && removal.Live != nil && removal.Action == report.Delete {
			err = p.client.Delete(limited, removal.ID, removal.Live.GetUID())
		}
		return kube.IsWebhookDown(err) || apierrors.IsConflict(err), err
	})
	if err == nil && removal.Live != nil && removal.Action == report.Delete {
		err = p.client.AwaitGone(limited, removal.ID, removal.Live.GetUID(), waiting)
	}
	switch {
	case err == nil:
		removal.Status = report.Done
		p.opts.Progress(int(p.done.Add(1)), p.total, "")
		return nil
	case ctx.Err() != nil:
		return ctx.Err()
	case limited.Err() != nil:
		removal.Status = report.Failed
		return fmt.Errorf("%s not deleted %s: %w", removal.ID, ready.AfterTimeout(timeout), err)
	default:
		removal.Status = report.Failed
		return fmt.Errorf("delete %s: %w", removal.ID, err)
	}
}
