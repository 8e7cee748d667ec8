// Package apply carries out a plan's steps in waves, each at most once. It retries a write while the
// cluster is not ready for it, as when a webhook is still starting.
package apply

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kdeploy/kdeploy/internal/fault"
	"github.com/kdeploy/kdeploy/internal/kube"
	"github.com/kdeploy/kdeploy/internal/kube/ready"
	"github.com/kdeploy/kdeploy/internal/object"
	"github.com/kdeploy/kdeploy/internal/plan"
	"github.com/kdeploy/kdeploy/stacks/report"
)

var errSkipped = errors.New("skipped after a failure")

// Planner is the part of plan.Planner that a write needs.
type Planner interface {
	// Replan reads the object again and decides afresh.
	Replan(context.Context, *plan.Step) error
	// MarkApplied records the result of a write in the step.
	MarkApplied(step *plan.Step, live *unstructured.Unstructured)
}

// Writer holds the writes of one plan. It is safe for concurrent use.
type Writer struct {
	client    *kube.Client
	planner   Planner
	recreator Recreator
	// slots limits how many encoded request bodies are in memory at once.
	slots chan struct{}
	// changesAdmission is set if the plan writes a quota, an account, a class or the like.
	changesAdmission atomic.Bool

	mu    sync.RWMutex
	tasks map[object.ID]*task
	// journal holds the writes that have been attempted.
	journal map[object.ID]Write
}

// Write is a step that may have reached the server, with what was there before.
type Write struct {
	Step *plan.Step
	// Before is nil if the object did not exist.
	Before *unstructured.Unstructured
	// Adopts is true if the object was another tool's, or a hook.
	Adopts bool
	// Destroys is true if the object was deleted, to be made again.
	Destroys bool
	// Recreates is true if a copy may have taken the place of a StatefulSet.
	Recreates bool
}

// Journal returns the writes that have been attempted, in no order.
func (w *Writer) Journal() []Write {
	w.mu.RLock()
	defer w.mu.RUnlock()
	return slices.Collect(maps.Values(w.journal))
}

// Before returns an object as it was before the run first tried to write it, and nil if it did not exist.
func (w *Writer) Before(id object.ID) (live *unstructured.Unstructured, written bool) {
	w.mu.RLock()
	defer w.mu.RUnlock()
	write, written := w.journal[id]
	return write.Before, written
}

// note comes before each request that changes an object. Only the first one for an object has the state to go back to.
func (w *Writer) note(step *plan.Step) {
	w.mu.Lock()
	defer w.mu.Unlock()
	write, noted := w.journal[step.Entry.ID]
	// A creation that found the name taken has written nothing.
	if !noted || write.Before == nil && step.Entry.Adopting {
		write.Before = step.Live
		write.Adopts = step.Live != nil && (step.Entry.Adopting || step.Live.GetLabels()[kube.HookLabel] != "")
	}
	write.Step, write.Destroys = step, write.Destroys || step.Action == report.Replace
	w.journal[step.Entry.ID] = write
}

// noteRecreation follows note.
func (w *Writer) noteRecreation(step *plan.Step) {
	w.mu.Lock()
	defer w.mu.Unlock()
	write := w.journal[step.Entry.ID]
	write.Recreates = true
	w.journal[step.Entry.ID] = write
}

type task struct {
	step  *plan.Step
	start sync.Once
	// unblocked closes once the task is done or has to wait, so that a dead webhook does not hold back the wave that repairs it.
	unblocked, done chan struct{}
	err             error
}

// NewWriter takes the steps that write.
func NewWriter(client *kube.Client, planner Planner, recreator Recreator, steps []*plan.Step) *Writer {
	w := &Writer{
		client: client, planner: planner, recreator: recreator,
		tasks: map[object.ID]*task{}, journal: map[object.ID]Write{}, slots: make(chan struct{}, client.Parallel),
	}
	w.Add(steps)
	return w
}

// Add takes the steps of a later plan. They replace those for the same objects.
func (w *Writer) Add(steps []*plan.Step) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, step := range steps {
		if step.Writes() {
			w.tasks[step.Entry.ID] = &task{step: step, unblocked: make(chan struct{}), done: make(chan struct{})}
			if wave := WaveOf(step.Entry.ID); wave == Limits || wave == Accounts {
				w.changesAdmission.Store(true)
			}
		}
	}
}

// task is nil for an object that is not written.
func (w *Writer) task(id object.ID) *task {
	w.mu.RLock()
	defer w.mu.RUnlock()
	return w.tasks[id]
}

// Writes reports whether the plan changes the object.
func (w *Writer) Writes(id object.ID) bool { return w.task(id) != nil }

// Failed reports whether a write that has ended did not succeed.
func (w *Writer) Failed(id object.ID) bool { return w.Writes(id) && w.task(id).failed() }

// Wrote reports whether a write has succeeded.
func (w *Writer) Wrote(id object.ID) bool { return w.Writes(id) && w.task(id).succeeded() }

func (t *task) succeeded() bool { return t.ended() && t.err == nil }

func (t *task) failed() bool { return t.ended() && t.err != nil }

func (t *task) ended() bool {
	select {
	case <-t.done:
		return true
	default:
		return false
	}
}

// Options tune a Batch.
type Options struct {
	// Timeout is only for the message; the context has the deadline.
	Timeout time.Duration
	// Progress is called concurrently. WaitingFor is set while an object has to wait.
	Progress func(done, total int, waitingFor string)
}

// Batch is the writes of one stack. Batches may share an object.
type Batch struct {
	writer *Writer
	opts   Options
	tasks  []*task
	begin  func(*task)
	// waves each start their writes, once, and report whether none of them failed.
	waves    [waveCount]func() bool
	finished atomic.Int32
}

// Batch gathers the writes among ids. They run under ctx, when Apply or ApplyAll is called.
func (w *Writer) Batch(ctx context.Context, ids []object.ID, opts Options) *Batch {
	b := &Batch{writer: w, opts: opts}
	b.begin = func(t *task) { t.start.Do(func() { go b.run(ctx, t) }) }
	var waves [waveCount][]*task
	for _, id := range ids {
		if t := w.task(id); t != nil {
			b.tasks, waves[WaveOf(id)] = append(b.tasks, t), append(waves[WaveOf(id)], t)
		}
	}
	for wave, tasks := range waves {
		b.waves[wave] = sync.OnceValue(func() bool {
			for _, t := range tasks {
				b.begin(t)
			}
			passed := true
			for _, t := range tasks {
				<-t.unblocked
				passed = passed && !t.failed()
			}
			return passed
		})
	}
	return b
}

// Len is the number of writes.
func (b *Batch) Len() int { return len(b.tasks) }

// Apply writes one object, after all those of earlier waves. An object that the plan leaves alone is done at once.
func (b *Batch) Apply(ctx context.Context, id object.ID) error {
	t := b.writer.task(id)
	if t == nil {
		return nil
	}
	if !b.runWavesBefore(WaveOf(id)) {
		return errSkipped
	}
	b.begin(t)
	select {
	case <-t.done:
		return t.err
	case <-ctx.Done():
		return ctx.Err()
	}
}

// ApplyAll writes the whole batch.
func (b *Batch) ApplyAll() error {
	b.runWavesBefore(waveCount)
	return b.Finish()
}

func (b *Batch) runWavesBefore(wave Wave) bool {
	for _, run := range b.waves[:wave] {
		if !run() {
			return false
		}
	}
	return true
}

// Finish waits for the writes under way, skips the rest, and returns the failures.
func (b *Batch) Finish() error {
	var errs []error
	for _, t := range b.tasks {
		t.start.Do(func() {
			t.err = errSkipped
			close(t.done)
			close(t.unblocked)
		})
		if <-t.done; t.step.Status == report.Failed {
			errs = append(errs, fault.WithSource(t.step.Entry.Source, t.err))
		}
	}
	return fault.Join(errs...)
}

func (b *Batch) run(ctx context.Context, t *task) {
	id := t.step.Entry.ID
	unblock := sync.OnceFunc(func() { close(t.unblocked) })
	defer unblock()
	defer close(t.done)
	// Waiting writes could use up the engine's parallel steps, so the later waves start without the engine asking.
	startLaterWaves := sync.OnceFunc(func() { go b.runWavesBefore(waveCount) })
	show := func(reason error) {
		b.opts.Progress(int(b.finished.Load()), b.Len(), fmt.Sprintf("%s: %v", id, reason))
	}
	onWait := func(reason error) {
		unblock()
		startLaterWaves()
		show(reason)
	}
	err := fault.CatchPanic(func() error {
		if err := b.writer.awaitAccount(ctx, t.step, onWait); err != nil {
			return err
		}
		if err := b.writer.awaitConfigs(ctx, t.step, onWait); err != nil {
			return err
		}
		if err := b.writer.claimHookFields(ctx, t.step); err != nil {
			return err
		}
		if err := b.writer.writeWhenAdmitted(ctx, t.step, onWait, show); err != nil {
			return err
		}
		b.opts.Progress(int(b.finished.Add(1)), b.Len(), "")
		return nil
	})
	switch {
	case err == nil:
		t.step.Status = report.Done
	case errors.Is(ctx.Err(), context.Canceled) || errors.Is(err, context.DeadlineExceeded):
		t.err = errSkipped
	case ctx.Err() != nil:
		t.step.Status, t.err = report.Failed, fmt.Errorf("%s not applied %s: %w", id, ready.AfterTimeout(b.opts.Timeout), err)
	default:
		t.step.Status, t.err = report.Failed, fmt.Errorf("%s: %w", id, err)
	}
}
