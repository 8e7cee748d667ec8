// Package apply carries out a plan's steps: in waves, each at most once, and
// with patience for what a cluster needs a moment to provide.
package apply

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/kdeploy/kdeploy/internal/fault"
	"github.com/kdeploy/kdeploy/internal/kube/ready"
	"github.com/kdeploy/kdeploy/internal/object"
	"github.com/kdeploy/kdeploy/internal/plan"
	"github.com/kdeploy/kdeploy/stacks/report"
)

var errSkipped = errors.New("skipped after a failure")

// Writer holds the writes of one plan. It is safe for concurrent use.
type Writer struct {
	*plan.Planner
	tasks map[object.ID]*task
	// slots bounds how many objects are held in their encoded form.
	slots chan struct{}
}

type task struct {
	step  *plan.Step
	start sync.Once
	// through closes once the task is done or stalled. So a dead webhook does not hold back the wave that repairs it.
	through, done chan struct{}
	err           error
}

// NewWriter takes the steps that write.
func NewWriter(planner *plan.Planner, steps []*plan.Step) *Writer {
	w := &Writer{Planner: planner, tasks: map[object.ID]*task{}, slots: make(chan struct{}, planner.Client.Parallel)}
	for _, step := range steps {
		if step.Writes() {
			w.tasks[step.Entry.ID] = &task{step: step, through: make(chan struct{}), done: make(chan struct{})}
		}
	}
	return w
}

// Writes reports whether the plan changes the object.
func (w *Writer) Writes(id object.ID) bool { return w.tasks[id] != nil }

// Failed reports whether a write that has ended did not succeed.
func (w *Writer) Failed(id object.ID) bool { return w.Writes(id) && w.tasks[id].failed() }

func (t *task) failed() bool {
	select {
	case <-t.done:
		return t.err != nil
	default:
		return false
	}
}

// Options tune a Batch.
type Options struct {
	// Timeout is only for the message; the context has the deadline.
	Timeout time.Duration
	// Progress is called concurrently. WaitingFor is set while an object is stalled.
	Progress func(done, total int, waitingFor string)
}

// Batch is the writes of one stack. Batches may share an object.
type Batch struct {
	writer *Writer
	opts   Options
	tasks  []*task
	begin  func(*task)
	// gates start a wave, and report whether it got through.
	gates    [waveCount]func() bool
	finished atomic.Int32
}

// Batch gathers the writes among ids. They run under ctx, once they are asked for.
func (w *Writer) Batch(ctx context.Context, ids []object.ID, opts Options) *Batch {
	b := &Batch{writer: w, opts: opts}
	b.begin = func(t *task) { t.start.Do(func() { go b.run(ctx, t) }) }
	var waves [waveCount][]*task
	for _, id := range ids {
		if t := w.tasks[id]; t != nil {
			b.tasks, waves[WaveOf(id)] = append(b.tasks, t), append(waves[WaveOf(id)], t)
		}
	}
	for wave, tasks := range waves {
		b.gates[wave] = sync.OnceValue(func() bool {
			for _, t := range tasks {
				b.begin(t)
			}
			passed := true
			for _, t := range tasks {
				<-t.through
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
	t := b.writer.tasks[id]
	if t == nil {
		return nil
	}
	if !b.reach(WaveOf(id)) {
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

// ApplyAll writes the whole batch without being asked for each object.
func (b *Batch) ApplyAll() error {
	b.reach(waveCount)
	return b.Finish()
}

func (b *Batch) reach(wave Wave) bool {
	for _, gate := range b.gates[:wave] {
		if !gate() {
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
			close(t.through)
		})
		if <-t.done; t.step.Status == report.Failed {
			errs = append(errs, fault.In(t.step.Entry.Source, t.err))
		}
	}
	return errors.Join(errs...)
}

func (b *Batch) run(ctx context.Context, t *task) {
	id := t.step.Entry.ID
	through := sync.OnceFunc(func() { close(t.through) })
	defer through()
	defer close(t.done)
	// The engine has only so many steps open, and stalled ones may take them all.
	hurry := sync.OnceFunc(func() { go b.reach(waveCount) })
	err := fault.Guard(func() error {
		return b.writer.write(ctx, t.step, func(reason error) {
			through()
			hurry()
			b.opts.Progress(int(b.finished.Load()), b.Len(), fmt.Sprintf("%s: %v", id, reason))
		})
	})
	switch {
	case err == nil:
		t.step.Status = report.Done
		b.opts.Progress(int(b.finished.Add(1)), b.Len(), "")
	case errors.Is(ctx.Err(), context.Canceled) || errors.Is(err, context.DeadlineExceeded):
		t.err = errSkipped
	case ctx.Err() != nil:
		t.step.Status, t.err = report.Failed, fmt.Errorf("%s not applied %s: %w", id, ready.After(b.opts.Timeout), err)
	default:
		t.step.Status, t.err = report.Failed, fmt.Errorf("%s: %w", id, err)
	}
}
