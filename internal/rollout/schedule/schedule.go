// Package schedule runs the nodes of a dependency graph, each as soon as the milestones that it needs are reached.
package schedule

import (
	"context"
	"errors"
	"sync"

	"github.com/kdeploy/kdeploy/internal/fault"
)

// Node is one unit of work. M identifies a milestone, such as "this source is applied".
type Node[M comparable] interface {
	// Needs lists the milestones to wait for. One that no node provides counts as reached.
	Needs() []M
	// Provides lists the milestones that only this node can reach.
	Provides() []M
	// Run does the work. Success reaches all the node's milestones. Calling reach marks one
	// earlier than that, and it stays reached if Run then fails.
	Run(ctx context.Context, reach func(M)) error
	// Skip is called instead of Run, with the first needed milestone that was missed, or nil if the context ended.
	Skip(missed *M)
}

// milestone is decided once: reached or missed.
type milestone struct {
	once    sync.Once
	decided chan struct{}
	reached bool
}

func (m *milestone) decide(reached bool) {
	m.once.Do(func() {
		m.reached = reached
		close(m.decided)
	})
}

// Run runs all nodes concurrently and returns their errors in the nodes' order. A failure skips only the
// nodes that depend on it. The graph must have no cycle.
func Run[M comparable](ctx context.Context, nodes []Node[M]) error {
	milestones := map[M]*milestone{}
	for _, node := range nodes {
		for _, id := range node.Provides() {
			milestones[id] = &milestone{decided: make(chan struct{})}
		}
	}
	errs := make([]error, len(nodes))
	var running sync.WaitGroup
	for i, node := range nodes {
		running.Go(func() {
			succeeded := false
			switch missed := waitFor(node.Needs(), milestones); {
			case ctx.Err() != nil:
				node.Skip(nil)
			case missed != nil:
				node.Skip(missed)
			default:
				errs[i] = fault.CatchPanic(func() error { return node.Run(ctx, func(id M) { milestones[id].decide(true) }) })
				succeeded = errs[i] == nil
			}
			for _, id := range node.Provides() {
				milestones[id].decide(succeeded)
			}
		})
	}
	running.Wait()
	return errors.Join(errs...)
}

// waitFor returns the first of needs that was missed, or nil.
func waitFor[M comparable](needs []M, milestones map[M]*milestone) *M {
	for _, id := range needs {
		if m := milestones[id]; m != nil {
			<-m.decided
			if !m.reached {
				return &id
			}
		}
	}
	return nil
}
