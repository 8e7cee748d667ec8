// Package engine updates Pulumi stacks through the Automation API, with the engine that is linked into this binary.
package engine

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"sync"

	"github.com/kdeploy/kdeploy/internal/object"
	"github.com/kdeploy/kdeploy/internal/pulumi/checkpoint"
	"github.com/kdeploy/kdeploy/internal/pulumi/provider"
	"github.com/kdeploy/kdeploy/internal/state"
)

var urnPrefix = regexp.MustCompile(`urn:pulumi:(\S+?::){3}`)

// ShortenURNs keeps only the resource's name of each URN in a message for the user.
func ShortenURNs(message string) string { return urnPrefix.ReplaceAllString(message, "") }

// Pool runs one project's updates. It starts an engine process when none is idle, and is safe for concurrent use.
type Pool struct {
	project string

	mu   sync.Mutex
	idle []*worker
}

// NewPool starts nothing yet.
func NewPool(project string) *Pool { return &Pool{project: project} }

// Prestart starts a process unless one is idle, and does not wait for it. If that fails, the next update tries again.
func (p *Pool) Prestart() {
	if w, err := p.take(); err == nil {
		p.put(w)
	}
}

// Close ends the processes, and removes their folders. No update may be running.
func (p *Pool) Close() error {
	var errs []error
	for _, w := range p.idle {
		errs = append(errs, w.stop())
	}
	p.idle = nil
	return errors.Join(errs...)
}

// Update is one `pulumi up` of one stack.
type Update struct {
	Stack string
	// From is the stack's last checkpoint, encrypted with Key.
	From    *checkpoint.Checkpoint
	Key     []byte
	Program Program
	Plan    provider.Plan
	// Retain are objects that stay in the stack although the program no longer has them.
	Retain []object.ID
	// Log takes the engine's output, a line at a time.
	Log func(string)
}

// Result is the stack after an update.
type Result struct {
	Checkpoint *checkpoint.Checkpoint
	// History is Pulumi's record of the update.
	History state.Update
	// WriteFailed says that the update failed because Plan.Apply did.
	WriteFailed bool
}

// Up returns an error only if the engine itself failed. The end of ctx kills the engine.
func (p *Pool) Up(ctx context.Context, update Update) (*Result, error) {
	w, err := p.take()
	if err != nil {
		return nil, err
	}
	result, err := w.up(ctx, update)
	// After any failure the process may still be at work, so it is not used again.
	if err != nil || result.WriteFailed || ctx.Err() != nil {
		return result, errors.Join(err, w.stop())
	}
	p.put(w)
	return result, nil
}

func (p *Pool) put(w *worker) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.idle = append(p.idle, w)
}

func (p *Pool) take() (*worker, error) {
	p.mu.Lock()
	if last := len(p.idle) - 1; last >= 0 {
		defer p.mu.Unlock()
		w := p.idle[last]
		p.idle = p.idle[:last]
		return w, nil
	}
	p.mu.Unlock()
	return startWorker(p.project)
}

func (w *worker) up(ctx context.Context, update Update) (*Result, error) {
	w.update, w.firstError, w.lastLine = update, "", ""
	from, err := json.Marshal(update.From)
	if err != nil {
		return nil, err
	}
	if err := w.folder.PutStack(update.Stack, from, nil); err != nil {
		return nil, err
	}
	err = w.run(ctx)
	switch {
	case err != nil && ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case err != nil && !w.writeFailed.Load():
		reason := ShortenURNs(cmp.Or(w.firstError, w.lastLine, err.Error()))
		return nil, fmt.Errorf("the embedded Pulumi engine failed: %s; run again with -v to see its output", reason)
	}
	result := &Result{WriteFailed: w.writeFailed.Load()}
	result.Checkpoint, result.History, err = w.folder.takeStack(update.Stack)
	return result, err
}
