// Package worker runs jobs in a child process, where their time and memory can be limited. A goroutine can be
// neither stopped nor held to an amount of memory.
package worker

import (
	"cmp"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"
)

// maxTraffic limits a job's questions, answers and result together, since the parent has to hold them.
const maxTraffic = 64 << 20

var (
	errMemory  = errors.New("rendering needs more than the limit of 1 GiB of memory; look for a loop, a recursion or a value that grows without end")
	errTraffic = fmt.Errorf("what it prints and looks up is larger than the limit of %d MiB; split it into several sources", maxTraffic>>20)
)

// JobError is an error that the job itself returned.
type JobError string

func (e JobError) Error() string { return string(e) }

// Budget is the time that several jobs may take together. Waiting for the worker does not count.
type Budget struct {
	// Timeout is unlimited if zero.
	Timeout time.Duration
	used    time.Duration
}

// Answer replies to a job's question. An error ends the job, and Run returns it.
type Answer func(ctx context.Context, question []byte) ([]byte, error)

// request goes to the child: a job, or the answer to its question.
type request[Job any] struct {
	Job    *Job
	Answer []byte
}

// reply comes from the child. The first is empty, and says that it has started.
type reply[Result any] struct {
	Done     bool
	Question []byte
	Result   Result
	Error    string
}

// Worker runs one job at a time, in a process that starts with the first job. That process is this
// binary again, which must call Serve with the same types.
type Worker[Job, Result any] struct {
	// idle holds the process while no job runs, or nil if there is none.
	idle chan *process
}

// New returns a worker without starting its process.
func New[Job, Result any]() *Worker[Job, Result] {
	w := &Worker[Job, Result]{idle: make(chan *process, 1)}
	w.idle <- nil
	return w
}

// Close ends the process.
func (w *Worker[Job, Result]) Close() {
	if p := <-w.idle; p != nil {
		p.stop()
	}
	w.idle <- nil
}

// Run runs a job. If that exceeds a limit or ctx ends, the process is killed, and the next job starts another.
func (w *Worker[Job, Result]) Run(ctx context.Context, budget *Budget, job Job, answer Answer) (result Result, err error) {
	var p *process
	select {
	case p = <-w.idle:
		defer func() { w.idle <- p }()
	case <-ctx.Done():
		return result, ctx.Err()
	}
	if p == nil {
		if p, err = start(); err != nil {
			return result, fmt.Errorf("start the process that renders: %w", err)
		}
	}
	last, err := w.exchange(ctx, p, budget, job, answer)
	if err != nil {
		p.stop()
		p = nil
		return result, err
	}
	if last.Error != "" {
		return result, JobError(last.Error)
	}
	return last.Result, nil
}

func (w *Worker[Job, Result]) exchange(ctx context.Context, p *process, budget *Budget, job Job, answer Answer) (last reply[Result], err error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	keepAlive := context.AfterFunc(ctx, p.kill)
	defer func() {
		if !keepAlive() {
			err = context.Cause(ctx)
		}
	}()
	p.traffic.N = maxTraffic
	if !p.started {
		if p.started = true; p.decoder.Decode(&last) != nil {
			return last, p.failure()
		}
	}
	if budget.Timeout > 0 {
		defer func(start time.Time) { budget.used += time.Since(start) }(time.Now())
		timer := time.AfterFunc(budget.Timeout-budget.used, func() {
			cancel(fmt.Errorf("not rendered after %s; look for a loop without end, or raise the source's timeout", budget.Timeout))
		})
		defer timer.Stop()
	}
	for next := (request[Job]{Job: &job}); ; {
		last = reply[Result]{}
		if p.encoder.Encode(next) != nil || p.decoder.Decode(&last) != nil {
			return last, p.failure()
		}
		if last.Done {
			return last, nil
		}
		next.Job = nil
		if next.Answer, err = answer(ctx, last.Question); err != nil {
			return last, err
		}
		if p.traffic.N -= int64(len(next.Answer)); p.traffic.N <= 0 {
			return last, errTraffic
		}
	}
}

type process struct {
	cmd               *exec.Cmd
	requests, replies *os.File
	encoder           *gob.Encoder
	decoder           *gob.Decoder
	traffic           io.LimitedReader
	stderr            tail
	started           bool
}

// start uses pipes of its own, because a host program may print while its packages are initialized.
func start() (*process, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	childIn, requests, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer childIn.Close()
	replies, childOut, err := os.Pipe()
	if err != nil {
		return nil, errors.Join(err, requests.Close())
	}
	defer childOut.Close()
	p := &process{cmd: exec.Command(self), requests: requests, replies: replies, traffic: io.LimitedReader{R: replies}}
	p.encoder, p.decoder = gob.NewEncoder(requests), gob.NewDecoder(&p.traffic)
	// With cgo, each thread would otherwise reserve 64 MiB of the limited address space.
	p.cmd.Env = append(os.Environ(), roleVariable+"=1", "GOTRACEBACK=none", "MALLOC_ARENA_MAX=1")
	p.cmd.ExtraFiles, p.cmd.Stderr = []*os.File{childIn, childOut}, &p.stderr
	// In a process group of its own it does not get the terminal's Ctrl-C, which would look like a crash.
	p.cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := p.cmd.Start(); err != nil {
		return nil, errors.Join(err, requests.Close(), replies.Close())
	}
	return p, nil
}

// kill fails only if the process has ended already.
func (p *process) kill() { _ = p.cmd.Process.Kill() }

// stop can be called twice. How the process ended is left in cmd.ProcessState.
func (p *process) stop() {
	p.kill()
	_, _, _ = p.cmd.Wait(), p.requests.Close(), p.replies.Close()
}

// failure says why a pipe broke.
func (p *process) failure() error {
	if p.traffic.N <= 0 {
		return errTraffic
	}
	p.stop()
	printed := strings.TrimSpace(string(p.stderr))
	for _, sign := range []string{outOfMemory, "cannot allocate memory", "stack overflow", "pthread_create failed"} {
		if strings.Contains(printed, sign) {
			return errMemory
		}
	}
	firstLine, _, _ := strings.Cut(printed, "\n")
	return fmt.Errorf("the process that renders has ended: %s", cmp.Or(firstLine, p.cmd.ProcessState.String()))
}

// tail keeps the end of what is written to it.
type tail []byte

func (t *tail) Write(data []byte) (int, error) {
	const size = 64 << 10
	*t = append(*t, data...)
	*t = (*t)[max(0, len(*t)-size):]
	return len(data), nil
}
