// Package memory divides a cgroup's memory limit among kdeploy's processes.
package memory

import (
	"math"

	"github.com/KimMachineGun/automemlimit/memlimit"
)

const (
	// binaryPages are the parts of the binary that a run maps. All its processes share them.
	binaryPages = 160 << 20
	// childSize is what an engine needs for a full stack, or the render worker for a large chart.
	childSize = 128 << 20
	// minHeap keeps the collector from running without a pause under a limit that is too small anyway.
	minHeap = 128 << 20
)

// Budget says how much a run may use.
type Budget struct {
	// Heap is the soft limit for the Go runtime of the main process, in bytes.
	Heap int64
	// Children is how many engines or render workers may be at work at once. It is at least 1.
	Children int
}

// Available reads the limit of the process's cgroup. Where there is none, or it cannot be read, the budget is unlimited.
func Available() Budget {
	limit, err := memlimit.FromCgroup()
	if err != nil {
		return Budget{Heap: math.MaxInt64, Children: math.MaxInt32}
	}
	return within(int64(min(limit, math.MaxInt64)))
}

// within gives the children up to half of what the binary leaves.
func within(limit int64) Budget {
	heaps := limit - binaryPages
	children := min(max(heaps/2/childSize, 1), math.MaxInt32)
	return Budget{Heap: max(heaps-children*childSize, minHeap), Children: int(children)}
}
