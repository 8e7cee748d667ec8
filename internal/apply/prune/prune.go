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

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kdeploy/kdeploy/internal/apply"
	"github.com/kdeploy/kdeploy/internal/fault"
	"github.com/kdeploy/kdeploy/internal/kube"
	"github.com/kdeploy/kdeploy/internal/kube/ready"
	"github.com/kdeploy/kdeploy/internal/object"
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
			for _, at := range stagesOfUndeclared(removal, removals, uninstalls) {
				stages[at] = append(stages[at], func(ctx context.Context) error {
					return fault.WithSource(removal.Source, pruner.removeUndeclared(ctx, removal))
				})
			}
		}
	}
	for _, u := range uninstalls {
		// A release's objects are deleted in the waves between these two.
		before, after := stage{phase: bySource, depth: u.Depth, wave: apply.CustomResources + 1}, stage{phase: bySource, depth: u.Depth, wave: apply.Definitions}
		stages[before] = append(stages[before], func(ctx context.Context) error { return opts.BeforeUninstall(ctx, u) })
		stages[after] = append(stages[after], func(ctx context.Context) error { return opts.AfterUninstall(ctx, u) })
	}
	for _, at := range slices.SortedFunc(maps.Keys(stages), stage.compare) {
		if err := runAll(ctx, stages[at]); err != nil {
			return err
		}
	}
	return nil
}

// runAll lets every task end, whether or not another fails.
func runAll(ctx context.Context, tasks []func(context.Context) error) error {
	var running sync.WaitGroup
	errs := make([]error, len(tasks))
	for i, task := range tasks {
		running.Go(func() { errs[i] = fault.CatchPanic(func() error { return task(ctx) }) })
	}
	running.Wait()
	return cmp.Or(ctx.Err(), fault.Join(errs...))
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
	err := p.delete(ctx, removal.ID, removal.Source, func(ctx context.Context) (*unstructured.Unstructured, error) {
		if err := p.planner.RecheckRemoval(ctx, p.plan, removal); err != nil || removal.Action != report.Delete {
			return nil, err
		}
		return removal.Live, nil
	})
	switch {
	case err == nil:
		removal.Status = report.Done
		p.opts.Progress(int(p.done.Add(1)), p.total, "")
	case ctx.Err() == nil:
		removal.Status = report.Failed
	}
	return err
}

// removeUndeclared deletes the custom resources that would go with a CRD or a Namespace, if that may still be deleted.
func (p *pruner) removeUndeclared(ctx context.Context, planned *plan.Removal) error {
	removal := new(*planned)
	removal.Undeclared = nil
	// The holder itself is only read, with the retries and the timeout of a deletion.
	err := p.delete(ctx, removal.ID, removal.Source, func(ctx context.Context) (*unstructured.Unstructured, error) {
		return nil, p.planner.RecheckRemoval(ctx, p.plan, removal)
	})
	if err != nil {
		return err
	}
	var tasks []func(context.Context) error
	for _, resource := range removal.Undeclared {
		id := object.IDOf(resource)
		tasks = append(tasks, func(ctx context.Context) error {
			return p.delete(ctx, id, removal.Source, func(ctx context.Context) (*unstructured.Unstructured, error) {
				live, err := p.client.Get(ctx, id, "", kube.Metadata)
				if live == nil || live.GetUID() != resource.GetUID() {
					return nil, err
				}
				return live, nil
			})
		})
	}
	return runAll(ctx, tasks)
}

// delete deletes the object that read returns, and waits until it is gone. Read returns nil if there is nothing to delete.
func (p *pruner) delete(ctx context.Context, id object.ID, source string, read func(context.Context) (*unstructured.Unstructured, error)) error {
	// The timeout starts with the deletion's turn, not while it is queued behind thousands of others.
	p.slots <- struct{}{}
	freeSlot := sync.OnceFunc(func() { <-p.slots })
	defer freeSlot()
	timeout := p.opts.Timeout(source)
	limited, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	waiting := func(reason error) {
		freeSlot()
		p.opts.Progress(int(p.done.Load()), p.total, fmt.Sprintf("%s: %v", id, reason))
	}

	var live *unstructured.Unstructured
	err := kube.Retry(limited, waiting, func() (again bool, err error) {
		if live, err = read(limited); live != nil {
			err = p.client.Delete(limited, id, live.GetUID())
		}
		return kube.IsWebhookDown(err) || apierrors.IsConflict(err), err
	})
	if err == nil && live != nil {
		err = p.client.AwaitGone(limited, id, live.GetUID(), waiting)
	}
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return ctx.Err()
	case limited.Err() != nil:
		return fmt.Errorf("%s not deleted %s: %w", id, ready.AfterTimeout(timeout), err)
	default:
		return fmt.Errorf("delete %s: %w", id, err)
	}
}
