// Package prune deletes what left the config, in the reverse order of up.
package prune

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kdeploy/kdeploy/internal/apply"
	"github.com/kdeploy/kdeploy/internal/fault"
	"github.com/kdeploy/kdeploy/internal/kube"
	"github.com/kdeploy/kdeploy/internal/kube/ready"
	"github.com/kdeploy/kdeploy/internal/plan"
	"github.com/kdeploy/kdeploy/stacks/report"
)

// Options tune Run.
type Options struct {
	// Timeout limits the deletion of each of a source's objects.
	Timeout func(source string) time.Duration
	// Hooks runs a retired release's hooks for pre-delete or post-delete.
	Hooks func(ctx context.Context, release plan.Retirement, event string) error
	// Progress is called concurrently.
	Progress func(done, total int, waitingFor string)
}

// Run carries out a plan's removals, one turn after another. It stops at the
// first turn that fails, so that a controller outlives what it has to finalize.
func Run(ctx context.Context, planner *plan.Planner, p *plan.Plan, opts Options) error {
	pruner := &pruner{Planner: planner, plan: p, opts: opts}
	turns := map[turn][]func(context.Context) error{}
	for _, removal := range p.Removals {
		if removal.Action == report.Delete {
			at := turnOf(removal, p.Retired)
			turns[at] = append(turns[at], func(ctx context.Context) error { return fault.In(removal.Source, pruner.remove(ctx, removal)) })
			pruner.total++
		}
	}
	for _, release := range p.Retired {
		for event, wave := range map[string]apply.Wave{"pre-delete": apply.CustomResources + 1, "post-delete": apply.Definitions} {
			at := turn{bySource, release.Depth, wave}
			turns[at] = append(turns[at], func(ctx context.Context) error { return opts.Hooks(ctx, release, event) })
		}
	}

	for _, at := range slices.SortedFunc(maps.Keys(turns), turn.compare) {
		var group errgroup.Group
		errs := make([]error, len(turns[at]))
		for i, work := range turns[at] {
			group.Go(func() error {
				errs[i] = fault.Guard(func() error { return work(ctx) })
				return nil
			})
		}
		if err := cmp.Or(group.Wait(), ctx.Err(), errors.Join(errs...)); err != nil {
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

// turn is a group of deletions that run at once.
type turn struct {
	phase phase
	depth int
	wave  apply.Wave
}

func (t turn) compare(other turn) int {
	return cmp.Or(cmp.Compare(t.phase, other.phase), cmp.Compare(other.depth, t.depth), cmp.Compare(other.wave, t.wave))
}

func turnOf(removal *plan.Removal, retired []plan.Retirement) turn {
	wave := apply.WaveOf(removal.ID)
	hooked := func(release plan.Retirement) bool {
		return release.Source == removal.Source && len(release.PreDelete) > 0
	}
	switch {
	case removal.IsNamespace():
		return turn{phase: namespaces}
	case removal.IsCRD():
		return turn{phase: crds}
	case wave == apply.CustomResources && !slices.ContainsFunc(retired, hooked):
		return turn{customResources, removal.Depth, wave}
	default:
		return turn{bySource, removal.Depth, wave}
	}
}

type pruner struct {
	*plan.Planner
	plan  *plan.Plan
	opts  Options
	total int
	done  atomic.Int32
}

func (p *pruner) remove(ctx context.Context, removal *plan.Removal) error {
	timeout := p.opts.Timeout(removal.Source)
	limited, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	waiting := func(reason error) {
		p.opts.Progress(int(p.done.Load()), p.total, fmt.Sprintf("%s: %v", removal.ID, reason))
	}

	err := kube.Retry(limited, waiting, func() (again bool, err error) {
		if err = p.Rejudge(limited, p.plan, removal); err == nil && removal.Live != nil && removal.Action == report.Delete {
			err = p.Client.Delete(limited, removal.ID, removal.Live.GetUID())
		}
		return kube.IsWebhookDown(err) || apierrors.IsConflict(err), err
	})
	if err == nil && removal.Live != nil && removal.Action == report.Delete {
		err = p.Client.AwaitGone(limited, removal.ID, removal.Live.GetUID(), waiting)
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
		return fmt.Errorf("%s not deleted %s: %w", removal.ID, ready.After(timeout), err)
	default:
		removal.Status = report.Failed
		return fmt.Errorf("delete %s: %w", removal.ID, err)
	}
}
