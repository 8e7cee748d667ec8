package engine

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"

	"github.com/kdeploy/kdeploy/internal/object"
)

// worker is a child process that updates one stack after another, since a start costs more than a small update.
type worker struct {
	folder  *Folder
	process *process
	output  *os.File
	lines   *bufio.Reader

	// update is the present one, and writeFailed says whether one of its writes has failed.
	update      Update
	writeFailed atomic.Bool
	// firstError is the first error that the engine printed in that update.
	firstError, lastLine string
}

func startWorker(project string) (*worker, error) {
	folder, err := NewFolder(project)
	if err != nil {
		return nil, err
	}
	output, childEnd, err := os.Pipe()
	if err != nil {
		return nil, errors.Join(err, folder.Remove())
	}
	defer childEnd.Close()
	child, err := folder.start(context.Background(), func(cmd *exec.Cmd) {
		cmd.Env = append(cmd.Env,
			// The checkpoint is written once, at the end. The inventory is what survives a crash.
			"PULUMI_SKIP_CHECKPOINTS=true",
			// Otherwise the program fetches each of a component's children again, one call apiece.
			"PULUMI_DISABLE_RESOURCE_REFERENCES=true")
		cmd.Stdout, cmd.Stderr = childEnd, childEnd
		// Ctrl-C reaches only kdeploy, which decides how to stop.
		cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	})
	if err != nil {
		return nil, errors.Join(fmt.Errorf("start the embedded Pulumi engine: %w", err), output.Close(), folder.Remove())
	}
	return &worker{folder: folder, process: child, output: output, lines: bufio.NewReader(output)}, nil
}

func (w *worker) kill() { _ = w.process.Process.Kill() } // it may have ended already

func (w *worker) stop() error {
	w.kill()
	_ = w.process.wait() // it reports the kill
	return errors.Join(w.output.Close(), w.folder.Remove())
}

// run has the child carry out the present update. The end of ctx kills it.
func (w *worker) run(ctx context.Context) error {
	defer context.AfterFunc(ctx, w.kill)()
	request := &upRequest{Stack: w.update.Stack, Program: w.update.Program, Exclude: w.update.From.URNs(w.update.Retain)}
	for id, action := range w.update.Plan.Actions {
		request.Plan = append(request.Plan, plannedAction{id, action})
	}
	if err := w.process.send(message{Up: request, EngineKey: w.update.Key}); err != nil {
		return err
	}
	return w.serve(ctx)
}

// serve follows the child's output, and carries out the writes that it asks for, until the update has ended.
func (w *worker) serve(ctx context.Context) error {
	var writing sync.WaitGroup
	defer writing.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	for {
		line, err := w.lines.ReadString('\n')
		if err != nil {
			return fmt.Errorf("its process ended: %w", err)
		}
		if failure, ended := strings.CutPrefix(line, endMarker); ended {
			if failure = strings.TrimSpace(failure); failure != "" {
				return errors.New(failure)
			}
			return nil
		}
		encoded, isWrite := strings.CutPrefix(line, writeMarker)
		if !isWrite {
			w.record(strings.TrimSpace(line))
			continue
		}
		var id object.ID
		if err := json.Unmarshal([]byte(encoded), &id); err != nil {
			return err
		}
		writing.Go(func() {
			failed := w.update.Plan.Apply(ctx, id) != nil
			if failed && ctx.Err() == nil {
				w.writeFailed.Store(true)
			}
			_ = w.process.send(message{Written: &written{id, failed}}) // if the child has ended, the loop finds out
		})
	}
}

func (w *worker) record(line string) {
	if line == "" {
		return
	}
	w.update.Log(line)
	w.lastLine = line
	for _, marker := range []string{"error: ", "panic: "} {
		if _, text, found := strings.Cut(line, marker); found {
			w.firstError = cmp.Or(w.firstError, text)
		}
	}
}
