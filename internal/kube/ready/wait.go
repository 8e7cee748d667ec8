package ready

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kdeploy/kdeploy/config"
	"github.com/kdeploy/kdeploy/internal/kube"
	"github.com/kdeploy/kdeploy/internal/object"
	"github.com/kdeploy/kdeploy/internal/retry"
)

// reviewInterval paces the few looks at things that no watch covers.
const reviewInterval = 2 * time.Second

// What a wait is for, as its messages put it.
const (
	goalReady    = "ready"
	goalFinished = "finished"
)

// Options tunes Wait.
type Options struct {
	Conditions []config.Condition
	// Timeout is only for the message; the context has the deadline.
	Timeout time.Duration
	// Progress is called on Wait's own goroutine, whenever one of its values changes.
	Progress func(done, total int, waitingFor string)
	// Seen is called at the end for each object that has been ready, also if others have not.
	Seen func(object.ID)
}

// NotReadyError says that an object has failed, or was not ready by the deadline.
type NotReadyError struct {
	ID object.ID
	// Failed is false if the object only ran out of time.
	Failed  bool
	message string
}

func (e *NotReadyError) Error() string { return e.message }

// Wait returns once every object has been ready, one has failed, or ctx ends.
// The objects are the latest known live copies; one without a resourceVersion is
// read first. The notes are those of the ready objects, each with its name.
//
// After a failure or at ctx's deadline, the error joins a *NotReadyError for each
// of the first ten objects at fault, and a plain error that counts the rest.
func Wait(ctx context.Context, client *kube.Client, objects []*unstructured.Unstructured, opts Options) (notes []string, err error) {
	w := &waiter{client: client, opts: opts, goal: goalReady, check: func(live *unstructured.Unstructured) Status {
		return Check(live, opts.Conditions)
	}}
	err = w.run(ctx, objects)
	for _, t := range w.targets {
		if t.status.Ready && opts.Seen != nil {
			opts.Seen(t.id)
		}
		if t.status.Ready && t.status.Note != "" {
			notes = append(notes, fmt.Sprintf("%s %s", t.id, t.status.Note))
		}
	}
	return notes, err
}

// Pending says what is not ready at this moment, and is empty if all is.
func Pending(ctx context.Context, client *kube.Client, objects []*unstructured.Unstructured, conditions []config.Condition) string {
	w := &waiter{client: client, check: func(live *unstructured.Unstructured) Status { return Check(live, conditions) }}
	for _, live := range objects {
		t := &target{id: object.IDOf(live), live: live}
		if w.judge(ctx, t); !t.status.Ready {
			return oneLine(fmt.Sprintf("%s: %s", t.id, t.status.Reason))
		}
	}
	return ""
}

// Finish waits until a Job or a Pod has run to its end, which is more than being
// ready. It returns at once for other kinds. The timeout is only for the message.
func Finish(ctx context.Context, client *kube.Client, live *unstructured.Unstructured, timeout time.Duration) error {
	if id := object.IDOf(live); !id.IsJob() && !isPod(id) {
		return nil
	}
	w := &waiter{client: client, opts: Options{Timeout: timeout}, goal: goalFinished, check: outcome}
	return w.run(ctx, []*unstructured.Unstructured{live})
}

// target is an object that is waited for.
type target struct {
	id     object.ID
	live   *unstructured.Unstructured
	status Status
	// oldStall is a failure from before the wait, which the controller may yet take back.
	oldStall condition
	// lastTrouble outlives the pods of a Job that removes them when it fails.
	lastTrouble podReport
	// watchErr is set while the object cannot be watched.
	watchErr error
}

type progress struct {
	done       int
	waitingFor string
}

type waiter struct {
	client  *kube.Client
	opts    Options
	goal    string
	check   func(*unstructured.Unstructured) Status
	targets []*target
	shown   progress
}

func (w *waiter) run(ctx context.Context, objects []*unstructured.Unstructured) error {
	for _, live := range objects {
		t := &target{id: object.IDOf(live), live: live, oldStall: stall(live), status: Status{Reason: "not read yet"}}
		if live.GetResourceVersion() != "" {
			w.judge(ctx, t)
		}
		w.targets = append(w.targets, t)
	}

	var watches sync.WaitGroup
	defer watches.Wait()
	watchCtx, stop := context.WithCancel(ctx)
	defer stop()
	sightings := make(chan sighting)
	review := time.NewTicker(reviewInterval)
	defer review.Stop()

	for watching := false; ; watching = true {
		pending, failed := w.tally()
		switch {
		case len(pending) == 0:
			return nil
		case errors.Is(ctx.Err(), context.Canceled):
			return ctx.Err()
		case len(failed) > 0:
			return w.describe(ctx, failed, "failed")
		case ctx.Err() != nil:
			return w.describe(ctx, pending, "not "+w.goal+" "+After(w.opts.Timeout))
		case !watching:
			for _, f := range followers(w.client, pending, sightings) {
				watches.Go(func() { f.run(watchCtx) })
			}
		}
		select {
		case <-ctx.Done():
		case <-review.C:
			w.review(ctx, pending)
		case s := <-sightings:
			if s.refused {
				return fmt.Errorf("cannot wait for %s: %w; grant get, list and watch on it", s.target.id, s.err)
			}
			w.observe(ctx, s)
		}
	}
}

// tally returns the targets that are not ready and those of them that have
// failed, and reports progress.
func (w *waiter) tally() (pending, failed []*target) {
	for _, t := range w.targets {
		if !t.status.Ready {
			pending = append(pending, t)
		}
		if t.status.Failed {
			failed = append(failed, t)
		}
	}
	now := progress{done: len(w.targets) - len(pending)}
	if len(pending) > 0 {
		now.waitingFor = oneLine(fmt.Sprintf("%s: %s", pending[0].id, pending[0].status.Reason))
	}
	if w.opts.Progress != nil && now != w.shown {
		w.shown = now
		w.opts.Progress(now.done, len(w.targets), now.waitingFor)
	}
	return pending, failed
}

func (w *waiter) observe(ctx context.Context, s sighting) {
	t := s.target
	t.watchErr = s.err
	switch {
	case t.status.Ready, s.live == nil && !s.gone:
		return
	case s.live == nil:
		t.status = w.vanished(ctx, t)
		return
	case !newer(s.live.GetResourceVersion(), t.live.GetResourceVersion()):
		// A watch starts at its oldest object, so it replays the others' past.
		return
	case t.id.IsJob() && t.live.GetUID() != "" && t.live.GetUID() != s.live.GetUID():
		t.status = w.vanished(ctx, t)
		return
	}
	if t.live.GetResourceVersion() == "" {
		t.oldStall = stall(s.live)
	}
	t.live = s.live
	if !s.gone {
		w.judge(ctx, t)
	} else if t.status = outcome(t.live); !t.status.Ready && !t.status.Failed {
		t.status = Status{Failed: true, Reason: "it was deleted before it was " + w.goal}
	}
}

func (w *waiter) judge(ctx context.Context, t *target) {
	t.status = w.check(t.live)
	if stall(t.live) != t.oldStall {
		t.oldStall = condition{}
	}
	if t.oldStall.found {
		t.status.Failed = false
	}
	if t.status.Ready && isClaim(t.id) && unclaimed(t.live) {
		if reason := w.whyBindNow(ctx, text(t.live, "spec", "storageClassName")); reason != "" {
			t.status = Status{Reason: reason}
		}
	}
}

// whyBindNow says why a claim of this class is not waiting for a consumer. A new
// claim looks the same either way. Those who may not read classes take it on trust.
func (w *waiter) whyBindNow(ctx context.Context, name string) string {
	class, err := w.client.Typed.StorageV1().StorageClasses().Get(ctx, name, metav1.GetOptions{})
	switch {
	case apierrors.IsForbidden(err):
		return ""
	case apierrors.IsNotFound(err):
		return fmt.Sprintf("not bound to a volume: there is no StorageClass %q", name)
	case err == nil && class.VolumeBindingMode != nil && *class.VolumeBindingMode == storagev1.VolumeBindingWaitForFirstConsumer:
		return ""
	}
	return "not bound to a volume"
}

func (w *waiter) review(ctx context.Context, pending []*target) {
	for _, t := range pending {
		switch {
		case t.live.GetResourceVersion() == "":
		case isClaim(t.id):
			w.judge(ctx, t) // its class may have come since
		case t.id.IsJob() && losesPods(t.live):
			if pod := worstPod(ctx, w.client, t.live); pod != nil && crashed(pod) {
				t.lastTrouble = reportPod(ctx, w.client, pod)
			}
		}
	}
}

// losesPods reports whether a Job's pods, and so its logs, can go the moment it fails.
func losesPods(job *unstructured.Unstructured) bool {
	_, expires, _ := unstructured.NestedInt64(job.Object, "spec", "ttlSecondsAfterFinished")
	return expires || text(job, "spec", "template", "spec", "restartPolicy") == "OnFailure"
}

// vanished judges an object that went while no watch saw it. How a Job ended is
// still in its events.
func (w *waiter) vanished(ctx context.Context, t *target) Status {
	if !t.id.IsJob() {
		return Status{Failed: true, Reason: "it was deleted before it was " + w.goal}
	}
	// The event is written a moment after the Job ends.
	const maxAttempts = 8
	var status Status
	err := retry.Do(ctx, retry.Every(250*time.Millisecond), func(attempt int) (again bool, err error) {
		if status = outcomeInEvents(eventsOf(ctx, w.client, t.id, t.live.GetUID())); status.Ready || status.Failed {
			return false, nil
		}
		return attempt < maxAttempts, errors.New("no event")
	})
	if err != nil {
		return Status{Failed: true, Reason: "it is gone, and no event says how it ended; raise its ttlSecondsAfterFinished, and allow listing events"}
	}
	return status
}
