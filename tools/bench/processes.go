package main

import (
	"context"
	"os"
	"sync"
	"time"

	"github.com/prometheus/procfs"
	"k8s.io/apimachinery/pkg/util/wait"
)

// descendants lists the processes below root. Without Linux's /proc it finds none.
func descendants(root int) []procfs.ProcStat {
	all, _ := procfs.AllProcs()
	children := map[int][]procfs.ProcStat{}
	for _, process := range all {
		if stat, err := process.Stat(); err == nil {
			children[stat.PPID] = append(children[stat.PPID], stat)
		}
	}
	found := children[root]
	for i := 0; i < len(found); i++ {
		found = append(found, children[found[i].PID]...)
	}
	return found
}

// treeMemory adds up private memory, and counts mapped files once, since the processes share one binary.
// The kernel's proportional figure would be exact, but reading it takes CPU from the run.
func treeMemory(root int) uint64 {
	pids := []int{root}
	for _, stat := range descendants(root) {
		pids = append(pids, stat.PID)
	}
	var private, files uint64
	for _, pid := range pids {
		process, err := procfs.NewProc(pid)
		if err != nil {
			continue
		}
		if status, err := process.NewStatus(); err == nil {
			private += status.RssAnon + status.RssShmem
			files = max(files, status.RssFile)
		}
	}
	return private + files
}

// peakMemory is the most that a tree of processes has held at once.
type peakMemory struct {
	mu   sync.Mutex
	peak uint64
}

func (m *peakMemory) follow(root int) (stop func()) {
	ctx, stop := context.WithCancel(context.Background())
	go wait.UntilWithContext(ctx, func(context.Context) {
		now := treeMemory(root)
		m.mu.Lock()
		defer m.mu.Unlock()
		m.peak = max(m.peak, now)
	}, 200*time.Millisecond)
	return stop
}

// take returns the peak and starts anew.
func (m *peakMemory) take() uint64 {
	m.mu.Lock()
	defer m.mu.Unlock()
	peak := m.peak
	m.peak = 0
	return peak
}

// awaitQuiet lets the cluster finish what the last step caused, so that the next is not charged for it.
func awaitQuiet(ctx context.Context) {
	const interval, quietCores = time.Second, 0.25
	last := clusterCPUSeconds()
	_ = wait.PollUntilContextTimeout(ctx, interval, 2*time.Minute, false, func(context.Context) (bool, error) {
		before := last
		last = clusterCPUSeconds()
		return last-before < quietCores*interval.Seconds(), nil
	})
}

func clusterCPUSeconds() float64 {
	var seconds float64
	for _, stat := range descendants(os.Getpid()) {
		seconds += stat.CPUTime()
	}
	return seconds
}

// awaitDiscovery waits for the garbage collector, which looks for new kinds every 30 s and then opens a watch
// on each. With many CRDs that would land in the middle of a later step.
func awaitDiscovery(ctx context.Context, work workload) {
	if work.crds < 100 {
		return
	}
	select {
	case <-ctx.Done():
	case <-time.After(32 * time.Second):
	}
}
