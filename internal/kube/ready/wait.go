package ready

import (
	"cmp"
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
	"github.com/kdeploy/kdeploy/internal/fault"
	"github.com/kdeploy/kdeploy/internal/kube"
	"github.com/kdeploy/kdeploy/internal/object"
	"github.com/kdeploy/kdeploy/internal/redact"
	"github.com/kdeploy/kdeploy/internal/retry"
)

// pollInterval is how often to check what is not watched: a claim's StorageClass and a Job's pods.
const pollInterval = 2 * time.Second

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
	// Mask hides secrets in text from the cluster before that is cut. It may be nil.
	Mask *redact.Mask
	// Progress is called on Wait's own goroutine, whenever one of its values changes.
	Progress func(done, total int, waitingFor string)
	// OnReady is called at the end for each object that became ready, even if Wait fails.
	OnReady func(object.ID)
	// OnPending is called every few seconds for each object that is not ready. What it returns is added to the reason.
	OnPending func(ctx context.Context, live *unstructured.Unstructured) string
}

// Note is what a user should know about a ready object.
type Note struct {
	ID   object.ID
	Text string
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
// read first.
//
// After a failure or at ctx's deadline, the error joins a *NotReadyError for each
// of the first ten objects at fault, and a plain error that counts the rest.
func Wait(ctx context.Context, client *kube.Client, objects []*unstructured.Unstructured, opts Options) (notes []Note, err error) {
	w := &waiter{client: client, opts: opts, goal: goalReady, check: func(live *unstructured.Unstructured) Status {
		return Check(live, opts.Conditions)
	}}
	err = w.run(ctx, objects)
	for _, t := range w.targets {
		if t.status.Ready && opts.OnReady != nil {
			opts.OnReady(t.id)
		}
		if t.status.Ready && t.status.Note != "" {
			notes = append(notes, Note{t.id, t.status.Note})
		}
	}
	return notes, err
}

// Pending describes the first object that is not ready, without waiting. It returns "" if all are ready.
// The text is neither masked nor cut.
func Pending(ctx context.Context, client *kube.Client, objects []*unstructured.Unstructured, conditions []config.Condition) string {
	w := &waiter{client: client, check: func(live *unstructured.Unstructured) Status { return Check(live, conditions) }}
	for _, live := range objects {
		t := &target{id: object.IDOf(live), live: live}
		w.updateStatus(ctx, t)
		if !t.status.Ready {
			return fmt.Sprintf("%s: %s", t.id, t.status.Reason)
		}
	}
	return ""
}

// WaitForCompletion waits until a Job or a Pod has run to its end, which is more than being
// ready. It returns at once for other kinds.
func WaitForCompletion(ctx context.Context, client *kube.Client, live *unstructured.Unstructured, opts Options) error {
	if id := object.IDOf(live); !id.IsJob() && !isPod(id) {
		return nil
	}
	w := &waiter{client: client, opts: opts, goal: goalFinished, check: outcome}
	return w.run(ctx, []*unstructured.Unstructured{live})
}

// target is an object that is waited for.
type target struct {
	id     object.ID
	live   *unstructured.Unstructured
	status Status
	// oldStall is a failure condition from before the wait. It does not count, because the controller may still clear it.
	oldStall condition
	// lastCrash keeps a crashed pod's reason and log, for a Job that deletes its pods when it fails.
	lastCrash podReport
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
			w.updateStatus(ctx, t)
		}
		w.targets = append(w.targets, t)
	}

	var watches sync.WaitGroup
	defer watches.Wait()
	watchCtx, stop := context.WithCancel(ctx)
	defer stop()
	events := make(chan watchEvent)
	ticker := time.NewTicker(pollInterval)
	defer ticker.Stop()

	var watchers map[scope]*watcher
	for {
		pending, failed := w.tally()
		switch {
		case len(pending) == 0:
			return nil
		case errors.Is(ctx.Err(), context.Canceled):
			return ctx.Err()
		case len(failed) > 0:
			return w.describe(ctx, failed, "failed")
		case ctx.Err() != nil:
			watches.Wait()
			for _, each := range watchers {
				for _, t := range each.targets {
					t.watchErr = cmp.Or(each.errAtDeadline, t.watchErr)
				}
			}
			return w.describe(ctx, pending, "not "+w.goal+" "+AfterTimeout(w.opts.Timeout))
		case watchers == nil:
			watchers = newWatchers(w.client, pending, events)
			for _, each := range watchers {
				watches.Go(func() {
					if err := fault.CatchPanic(func() error { return each.run(watchCtx) }); err != nil {
						each.sendToAll(watchCtx, watchEvent{err: err, fatal: true})
					}
				})
			}
		}
		select {
		case <-ctx.Done():
		case <-ticker.C:
			w.poll(ctx, pending)
		case event := <-events:
			if event.fatal {
				return fmt.Errorf("cannot wait for %s: %w", event.target.id, event.err)
			}
			w.handleEvent(ctx, event)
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
		now.waitingFor = w.oneLine(fmt.Sprintf("%s: %s", pending[0].id, pending[0].status.Reason))
	}
	if w.opts.Progress != nil && now != w.shown {
		w.shown = now
		w.opts.Progress(now.done, len(w.targets), now.waitingFor)
	}
	return pending, failed
}

func (w *waiter) handleEvent(ctx context.Context, event watchEvent) {
	t := event.target
	t.watchErr = event.err
	switch {
	case t.status.Ready, event.live == nil && !event.gone:
		return
	case event.live == nil:
		t.status = w.statusOfDeleted(ctx, t)
		return
	case !newer(event.live.GetResourceVersion(), t.live.GetResourceVersion()):
		// A watch starts at the oldest resourceVersion of its targets, so it replays old events of the others.
		return
	case t.live.GetUID() != "" && t.live.GetUID() != event.live.GetUID():
		t.status = w.statusOfDeleted(ctx, t)
		return
	}
	if t.live.GetResourceVersion() == "" {
		t.oldStall = stall(event.live)
	}
	t.live = event.live
	if !event.gone {
		w.updateStatus(ctx, t)
		return
	}
	t.status = outcome(t.live)
	if !t.status.Ready && !t.status.Failed {
		t.status = w.deletedTooSoon(t)
	}
}

func (w *waiter) deletedTooSoon(t *target) Status {
	reason := "it was deleted before it was " + w.goal
	if account, isToken := object.TokenAccount(t.live); isToken {
		reason += fmt.Sprintf("; check that %s exists", account)
	}
	return Status{Failed: true, Reason: reason}
}

func (w *waiter) updateStatus(ctx context.Context, t *target) {
	t.status = w.check(t.live)
	if stall(t.live) != t.oldStall {
		t.oldStall = condition{}
	}
	if t.oldStall.found {
		t.status.Failed = false
	}
	if t.status.Ready && isClaim(t.id) && unprovisioned(t.live) {
		if reason := w.unboundReason(ctx, text(t.live, "spec", "storageClassName")); reason != "" {
			t.status = Status{Reason: reason}
		}
	}
}

// unboundReason says why an unbound claim of the named StorageClass is not ready. It
// returns "" if the class is WaitForFirstConsumer, which a new claim does not show.
// That is also assumed if the user may not read StorageClasses.
func (w *waiter) unboundReason(ctx context.Context, name string) string {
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

func (w *waiter) poll(ctx context.Context, pending []*target) {
	for _, t := range pending {
		switch {
		case t.live.GetResourceVersion() == "":
		case isClaim(t.id):
			w.updateStatus(ctx, t) // its StorageClass may have been created since
		case t.id.IsJob() && losesPods(t.live):
			if pod := worstPod(ctx, w.client, t.live); pod != nil && crashed(pod) {
				t.lastCrash = w.reportPod(ctx, pod)
			}
		case w.opts.OnPending != nil:
			if advice := w.opts.OnPending(ctx, t.live); advice != "" {
				t.status.Reason = w.check(t.live).Reason + "; " + advice
			}
		}
	}
}

// losesPods reports whether a Job's pods, and so its logs, can be deleted as soon as it fails.
func losesPods(job *unstructured.Unstructured) bool {
	_, expires := object.JobTTL(job)
	return expires || text(job, "spec", "template", "spec", "restartPolicy") == "OnFailure"
}

// statusOfDeleted returns the status of an object whose deletion the watch missed.
// A Job's events still say how it ended.
func (w *waiter) statusOfDeleted(ctx context.Context, t *target) Status {
	if !t.id.IsJob() {
		return w.deletedTooSoon(t)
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
