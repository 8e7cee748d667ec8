package ready

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kdeploy/kdeploy/internal/kube"
	"github.com/kdeploy/kdeploy/internal/object"
)

// A container without a readiness probe is ready as soon as it starts, even if it crashes a moment later.
// So its workload must also run for a while without a restart.

// window is the time for which a workload has run without a restart.
// It is measured here, because the clock of a node may differ.
type window struct {
	// opened is zero until the workload is ready, and while one of its containers is down.
	opened time.Time
	// restarts holds the counts of the last look. It is nil before the first.
	restarts map[containerID]int32
	// passed is set once the window has been open for long enough.
	passed bool
}

type containerID struct {
	pod  types.UID
	name string
}

// lacksProbe reports whether a workload that is meant to keep running has a container without a readiness probe.
func lacksProbe(live *unstructured.Unstructured) bool {
	id := object.IDOf(live)
	return runsPods(id) && !id.IsJob() && slices.ContainsFunc(mapsAt(live, append(id.PodSpecKeys(), "containers")...),
		func(container *unstructured.Unstructured) bool { return container.Object["readinessProbe"] == nil })
}

// openWindows starts the window of each changed workload that has become ready. A note says that its change is not rolled out.
func (w *Waiter) openWindows(ctx context.Context) {
	fresh := w.those(func(t *target) bool {
		return w.opts.Settle > 0 && !w.opts.SkipWindows && w.opts.Changed[t.id] && t.window == nil &&
			t.status.Ready && t.status.Note == "" && lacksProbe(t.live) && !w.rules.optOut(t.id)
	})
	w.forEach(fresh, func(t *target) {
		t.window, t.cause = &window{}, podReport{}
		w.lookAtWindow(ctx, t)
	})
}

// UntilSettled returns once each changed workload without a probe has run for Options.Settle without a restart.
// A restart begins that window again. A crash loop may heal, so a window can begin until timeLeft is used up.
func (w *Waiter) UntilSettled(ctx context.Context, timeLeft time.Duration) error {
	lastStart := time.Now().Add(timeLeft)
	limited, cancel := context.WithDeadline(ctx, lastStart.Add(w.opts.Settle+describeTimeout))
	defer cancel()
	isOpen := func(t *target) bool { return t.window != nil && !t.window.passed }
	total := len(w.those(isOpen))
	for {
		w.forEach(w.those(isOpen), func(t *target) { w.lookAtWindow(limited, t) })
		unsettled := w.those(isOpen)
		failed := w.those(func(t *target) bool { return isOpen(t) && t.status.Failed })
		late := w.those(func(t *target) bool {
			return isOpen(t) && (limited.Err() != nil || time.Now().After(lastStart) && (t.window.opened.IsZero() || t.window.opened.After(lastStart)))
		})
		switch {
		case len(unsettled) == 0:
			return nil
		case errors.Is(ctx.Err(), context.Canceled):
			return ctx.Err()
		case len(failed) > 0:
			return w.describe(ctx, failed, "failed")
		case len(late) > 0:
			return w.describe(ctx, late, "not ready "+AfterTimeout(w.opts.Timeout))
		}
		w.explainOnce(ctx, w.those(func(t *target) bool { return isOpen(t) && t.cause.severity == crashing }))
		w.show(w.opts.Settling, unsettled, total)
		select {
		case <-limited.Done():
		case <-time.After(w.untilNextLook(unsettled)):
		}
	}
}

func (w *Waiter) untilNextLook(unsettled []*target) time.Duration {
	pause := pollInterval
	for _, t := range unsettled {
		if left := time.Until(t.window.opened.Add(w.opts.Settle)); left > 0 {
			pause = min(pause, left)
		}
	}
	return pause
}

// lookAtWindow reads the workload's pods. Their restart counts show what has happened since the last look.
func (w *Waiter) lookAtWindow(ctx context.Context, t *target) {
	asked := time.Now()
	pods, err := w.currentPods(ctx, t)
	if apierrors.IsForbidden(err) {
		t.note = "was checked for restarts by its replicas only, which can miss one; allow list on pods"
		err = w.lookAtReplicas(ctx, t)
	} else if err == nil {
		w.lookAtPods(ctx, t, pods)
	}
	if t.watchErr = err; err == nil && !t.window.opened.IsZero() && asked.Sub(t.window.opened) >= w.opts.Settle {
		t.window.passed = true
	}
}

func (w *Waiter) currentPods(ctx context.Context, t *target) ([]corev1.Pod, error) {
	if isPod(t.id) {
		if err := w.reread(ctx, t); err != nil {
			return nil, err
		}
	}
	pods, err := podsOf(ctx, w.client, t.live)
	// A controller leaves an evicted pod in place, beside the one that replaces it.
	return slices.DeleteFunc(pods, func(pod corev1.Pod) bool {
		return pod.DeletionTimestamp != nil || pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed && !isPod(t.id)
	}), err
}

// reread keeps the last state of an object that is gone. The run's own check finds that.
func (w *Waiter) reread(ctx context.Context, t *target) error {
	live, err := w.client.Get(ctx, t.id, t.live.GroupVersionKind().Version, kube.FullObject)
	if live != nil {
		t.live = live
	}
	return err
}

func (w *Waiter) lookAtPods(ctx context.Context, t *target, pods []corev1.Pod) {
	earlier := t.window.restarts
	t.window.restarts, t.window.passed = map[containerID]int32{}, len(pods) == 0
	t.status.Reason = fmt.Sprintf("must run for %s without a restart", FormatDuration(w.opts.Settle))
	isDown := !slices.ContainsFunc(pods, func(pod corev1.Pod) bool { return pod.Status.Phase == corev1.PodRunning })
	for _, pod := range pods {
		for _, c := range pod.Status.InitContainerStatuses {
			t.window.restarts[containerID{pod.UID, c.Name}] = c.RestartCount
		}
		for _, c := range pod.Status.ContainerStatuses {
			t.window.restarts[containerID{pod.UID, c.Name}] = c.RestartCount
		}
		problem := restartIn(&pod, func(c corev1.ContainerStatus) bool {
			return earlier != nil && c.RestartCount > earlier[containerID{pod.UID, c.Name}]
		})
		if problem.severity == crashing {
			t.window.opened, isDown = time.Time{}, isDown || crashed(&pod)
			t.noteCrash(w.reportPod(ctx, &pod, problem))
			t.status.Failed = pod.Status.Phase == corev1.PodFailed
		}
	}
	if t.window.opened.IsZero() && !isDown {
		t.window.opened = time.Now()
	}
}

// lookAtReplicas is for a user who may not list pods. It sees a crash loop, whose pauses grow, but can miss a single restart.
func (w *Waiter) lookAtReplicas(ctx context.Context, t *target) error {
	if err := w.reread(ctx, t); err != nil {
		return err
	}
	now := w.check(t.live)
	t.status.Reason = explain(fmt.Sprintf("must run for %s without a restart", FormatDuration(w.opts.Settle)), now.Reason)
	if !now.Ready {
		t.window.opened = time.Time{}
	} else if t.window.opened.IsZero() {
		t.window.opened = time.Now()
	}
	return nil
}

// restartIn returns the problem of a pod that has a container down, or one that is up again and for which isNew is true.
func restartIn(pod *corev1.Pod, isNew func(corev1.ContainerStatus) bool) podProblem {
	if crashed(pod) {
		return problemOf(pod)
	}
	for _, c := range slices.Concat(pod.Status.ContainerStatuses, pod.Status.InitContainerStatuses) {
		if !isNew(c) {
			continue
		}
		problem := podProblem{reason: fmt.Sprintf("container %s has restarted", c.Name), container: c.Name, previous: true, severity: crashing}
		if before := c.LastTerminationState.Terminated; before != nil {
			problem.reason, problem.message = fmt.Sprintf("%s (%s)", problem.reason, exitOf(before)), before.Message
		}
		return problem
	}
	return podProblem{}
}
