package ready

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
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

// pollInterval is how often to check what is not watched: a claim's StorageClass and a workload's pods.
const pollInterval = 2 * time.Second

// What a wait is for, as its messages put it.
const (
	goalReady    = "ready"
	goalFinished = "finished"
)

// Options tunes a Waiter.
type Options struct {
	Conditions []config.Condition
	// Timeout is only for the message; the context has the deadline.
	Timeout time.Duration
	// Changed holds the objects that the run has created, or given a new generation.
	Changed map[object.ID]bool
	// Settle is how long a changed workload without a probe must run, and how long a controller has to answer.
	Settle time.Duration
	// SkipWindows leaves the workloads out of that.
	SkipWindows bool
	// SkipHealth waits only for the controllers of custom resources to see a change, whatever they make of it.
	SkipHealth bool
	// Mask hides secrets in text from the cluster before that is cut. It may be nil.
	Mask *redact.Mask
	// Progress is called on the caller's goroutine, whenever one of its values changes. Settling is that for UntilSettled.
	Progress, Settling func(done, total int, waitingFor string)
	// Explain gets the reason, the events and the last log lines of a workload that is slow to become ready, and again if it gets worse.
	Explain func(text string)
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

// Waiter waits for a set of objects. It is not safe for concurrent use.
type Waiter struct {
	client  *kube.Client
	opts    Options
	rules   rules
	goal    string
	targets []*target
	started time.Time
	shown   progress
}

// target is an object that is waited for.
type target struct {
	id     object.ID
	live   *unstructured.Unstructured
	status Status
	// oldStall is a failure condition from before the wait. It does not count, because the controller may still clear it.
	oldStall condition
	// answer is nil unless a controller has yet to answer a change.
	answer *answer
	// window is nil unless the workload has begun to settle, and note is what a user should know about that.
	window *window
	note   string
	// cause is the worst problem of a workload's pods at the last look, and explained the worst severity that the caller was told of.
	cause     podReport
	explained int
	// lastCrash keeps a crashed pod's reason and log, since a Job may delete the pod, and a container may be up again.
	lastCrash podReport
	// watchErr is set while the object cannot be watched.
	watchErr error
}

func isPending(t *target) bool { return !t.status.Ready }

func (t *target) noteCrash(crash podReport) {
	if t.cause = crash; len(crash.log) > 0 || len(t.lastCrash.log) == 0 {
		t.lastCrash = crash
	}
}

type progress struct {
	done       int
	waitingFor string
}

// NewWaiter takes the latest known live copies. One without a resourceVersion is read when the wait begins.
func NewWaiter(ctx context.Context, client *kube.Client, objects []*unstructured.Unstructured, opts Options) *Waiter {
	return newWaiter(ctx, client, objects, opts, goalReady)
}

func newWaiter(ctx context.Context, client *kube.Client, objects []*unstructured.Unstructured, opts Options, goal string) *Waiter {
	w := &Waiter{client: client, opts: opts, rules: compile(opts.Conditions), goal: goal, started: time.Now()}
	for _, live := range objects {
		w.targets = append(w.targets, &target{id: object.IDOf(live), live: live, oldStall: stall(live), status: Status{Reason: "not read yet"}})
	}
	w.expectAnswers(ctx)
	for _, t := range w.targets {
		if t.live.GetResourceVersion() != "" {
			w.updateStatus(ctx, t)
		}
	}
	return w
}

// WaitForCompletion waits until a Job or a Pod has run to its end, which is more than being
// ready. It returns at once for other kinds.
func WaitForCompletion(ctx context.Context, client *kube.Client, live *unstructured.Unstructured, opts Options) error {
	if !object.IDOf(live).RunsOnce() {
		return nil
	}
	return newWaiter(ctx, client, []*unstructured.Unstructured{live}, opts, goalFinished).UntilReady(ctx)
}

// UntilReady returns once every object has been ready, one has failed, or ctx ends. It does not wait for an answer; see UntilAnswered.
//
// After a failure or at ctx's deadline, the error joins a *NotReadyError for each
// of the first ten objects at fault, and a plain error that counts the rest.
func (w *Waiter) UntilReady(ctx context.Context) error {
	late, err := w.watchWhile(ctx, func(t *target) bool { return isPending(t) && !t.awaitsAnswer() })
	if len(late) > 0 {
		return w.describe(ctx, late, "not "+w.goal+" "+AfterTimeout(w.opts.Timeout))
	}
	if err == nil {
		w.openWindows(ctx)
	}
	return err
}

// Ready lists the objects that have been seen ready.
func (w *Waiter) Ready() map[object.ID]bool {
	seen := map[object.ID]bool{}
	for _, t := range w.targets {
		seen[t.id] = t.status.Ready
	}
	return seen
}

// Notes returns those of the objects that have been seen ready.
func (w *Waiter) Notes() (notes []Note) {
	for _, t := range w.targets {
		if text := cmp.Or(t.status.Note, t.note); t.status.Ready && text != "" {
			notes = append(notes, Note{t.id, text})
		}
	}
	return notes
}

// watchWhile follows all objects that are not ready, for as long as one of them holds the wait up.
// At ctx's deadline it returns those. If an object fails, it returns the error.
func (w *Waiter) watchWhile(ctx context.Context, holdsUp func(*target) bool) (late []*target, _ error) {
	var watches sync.WaitGroup
	defer watches.Wait()
	watchCtx, stop := context.WithCancel(ctx)
	defer stop()
	events := make(chan watchEvent)
	ticker := time.NewTicker(pollInterval)
	defer ticker.Stop()

	var watchers map[scope]*watcher
	for {
		pending := w.those(isPending)
		w.show(w.opts.Progress, pending, len(w.targets))
		failed := slices.DeleteFunc(slices.Clone(pending), func(t *target) bool { return !t.status.Failed })
		switch {
		case len(failed) == 0 && !slices.ContainsFunc(pending, holdsUp):
			return nil, nil
		case errors.Is(ctx.Err(), context.Canceled):
			return nil, ctx.Err()
		case len(failed) > 0:
			return nil, w.describe(ctx, failed, "failed")
		case ctx.Err() != nil:
			watches.Wait()
			for _, each := range watchers {
				for _, t := range each.targets {
					t.watchErr = cmp.Or(each.errAtDeadline, t.watchErr)
				}
			}
			return w.those(holdsUp), nil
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
				return nil, fmt.Errorf("cannot wait for %s: %w", event.target.id, event.err)
			}
			w.handleEvent(ctx, event)
		}
	}
}

func (w *Waiter) those(chosen func(*target) bool) (targets []*target) {
	for _, t := range w.targets {
		if chosen(t) {
			targets = append(targets, t)
		}
	}
	return targets
}

// forEach works on several targets at once. A panic comes back on the caller's goroutine.
func (w *Waiter) forEach(targets []*target, work func(*target)) {
	var group errgroup.Group
	group.SetLimit(w.client.Parallel)
	for _, t := range targets {
		group.Go(func() error { return fault.CatchPanic(func() error { work(t); return nil }) })
	}
	if err := group.Wait(); err != nil {
		panic(err)
	}
}

// show reports progress, with the first of the pending targets that has the worst problem.
func (w *Waiter) show(report func(done, total int, waitingFor string), pending []*target, total int) {
	now := progress{done: total - len(pending)}
	if len(pending) > 0 {
		t := slices.MaxFunc(pending, func(a, b *target) int { return a.cause.severity - b.cause.severity })
		now.waitingFor = w.oneLine(fmt.Sprintf("%s: %s%s", t.id, t.status.Reason, t.because(t.cause)))
	}
	if report != nil && now != w.shown {
		w.shown = now
		report(now.done, total, now.waitingFor)
	}
}

func (w *Waiter) handleEvent(ctx context.Context, event watchEvent) {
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

func (w *Waiter) deletedTooSoon(t *target) Status {
	reason := "it was deleted before it was " + w.goal
	if account, isToken := object.TokenAccount(t.live); isToken {
		reason += fmt.Sprintf("; check that %s exists", account)
	}
	return Status{Failed: true, Reason: reason}
}

func (w *Waiter) check(live *unstructured.Unstructured) Status {
	switch id := object.IDOf(live); {
	case w.goal == goalFinished:
		return outcome(live)
	case !w.opts.SkipHealth:
		return w.rules.check(live)
	case w.opts.Changed[id] && isCustom(id.GroupKind()) && !w.rules.optOut(id):
		return observedByController(live)
	}
	return Status{Ready: true}
}

func (w *Waiter) updateStatus(ctx context.Context, t *target) {
	if t.noteAnswer(); t.awaitsAnswer() {
		t.status = Status{Reason: "its controller has not answered yet"}
		return
	}
	t.status = w.check(t.live)
	if stall(t.live) != t.oldStall {
		t.oldStall = condition{}
	}
	if t.oldStall.found && health(t.live).Reason == t.status.Reason {
		t.status.Failed = false
	}
	if t.status.Note != "" && isClaim(t.id) {
		if reason := w.unboundReason(ctx, text(t.live, "spec", "storageClassName")); reason != "" {
			t.status = Status{Reason: reason}
		}
	}
}

// unboundReason says why an unbound claim of the named StorageClass is not ready. It
// returns "" if the class is WaitForFirstConsumer, which a new claim does not show.
// That is also assumed if the user may not read StorageClasses.
func (w *Waiter) unboundReason(ctx context.Context, name string) string {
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

func (w *Waiter) poll(ctx context.Context, pending []*target) {
	for _, t := range pending {
		switch {
		case t.live.GetResourceVersion() == "":
		case isClaim(t.id):
			w.updateStatus(ctx, t) // its StorageClass may have been created since
		case t.id.IsJob() && losesPods(t.live):
			if pod := worstPod(ctx, w.client, t.live); pod != nil && crashed(pod) {
				t.noteCrash(w.reportPod(ctx, pod, problemOf(pod)))
			}
		case w.opts.OnPending != nil:
			if advice := w.opts.OnPending(ctx, t.live); advice != "" {
				t.status.Reason = w.check(t.live).Reason + "; " + advice
			}
		}
	}
	w.findCauses(ctx)
	w.openWindows(ctx)
}

// losesPods reports whether a Job's pods, and so its logs, can be deleted as soon as it fails.
func losesPods(job *unstructured.Unstructured) bool {
	_, expires := object.JobTTL(job)
	return expires || text(job, "spec", "template", "spec", "restartPolicy") == "OnFailure"
}

// statusOfDeleted returns the status of an object whose deletion the watch missed.
// A Job's events still say how it ended.
func (w *Waiter) statusOfDeleted(ctx context.Context, t *target) Status {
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
