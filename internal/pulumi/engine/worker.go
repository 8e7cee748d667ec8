package engine

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"

	"github.com/blang/semver"
	"github.com/pulumi/pulumi/sdk/v3"

	"github.com/kdeploy/kdeploy/internal/object"
)

// worker is the Automation API's way to the embedded CLI: a child process that runs one command after
// another. Starting a process costs more than updating a small stack, and Stack.Up alone is four commands.
type worker struct {
	folder    *Folder
	process   *process
	engineKey []byte
	output    *os.File
	lines     *bufio.Reader

	// update is the present one, and writeFailed says whether one of its writes has failed.
	update      Update
	writeFailed atomic.Bool
	// firstError is the first error that the engine printed in that update.
	firstError, lastLine string
}

func startWorker(project string, engineKey []byte) (*worker, error) {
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
		cmd.Env = append(cmd.Env, "GOGC=400",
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
	return &worker{folder: folder, process: child, engineKey: engineKey, output: output, lines: bufio.NewReader(output)}, nil
}

func (w *worker) kill() { _ = w.process.Process.Kill() } // it may have ended already

func (w *worker) stop() error {
	w.kill()
	_ = w.process.wait() // it reports the kill
	return errors.Join(w.output.Close(), w.folder.Remove())
}

func (*worker) Version() semver.Version { return sdk.Version }

// Run implements auto.PulumiCommand. The end of ctx kills the worker.
func (w *worker) Run(ctx context.Context, _ string, _ io.Reader, _, _ []io.Writer, env []string, args ...string) (stdout, stderr string, code int, err error) {
	defer context.AfterFunc(ctx, w.kill)()
	cmd := &command{Args: append(args, "--non-interactive", "--color=never"), Env: env, EngineKey: w.engineKey}
	if args[0] == "up" {
		for id, action := range w.update.Plan.Actions {
			cmd.Plan = append(cmd.Plan, plannedAction{id, action})
		}
	}
	if err := w.process.send(message{Command: cmd}); err != nil {
		return "", "", -1, err
	}
	r, err := w.serve(ctx)
	if err == nil && r.Code != 0 {
		err = fmt.Errorf("exit code %d", r.Code)
	}
	return r.Stdout, "", r.Code, err
}

// serve follows the child's output, and carries out the writes that it asks for, until the command has ended.
func (w *worker) serve(ctx context.Context) (r reply, _ error) {
	var writing sync.WaitGroup
	defer writing.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	for {
		line, err := w.lines.ReadString('\n')
		if err != nil {
			return r, fmt.Errorf("its process ended: %w", err)
		}
		if encoded, isReply := strings.CutPrefix(line, replyMarker); isReply {
			err := json.Unmarshal([]byte(encoded), &r)
			return r, err
		}
		encoded, isWrite := strings.CutPrefix(line, writeMarker)
		if !isWrite {
			w.record(strings.TrimSpace(line))
			continue
		}
		var id object.ID
		if err := json.Unmarshal([]byte(encoded), &id); err != nil {
			return r, err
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

// explain picks the most telling line about a failed update. The Automation API's errors hold whole logs.
func (w *worker) explain(err error) string {
	first, _, _ := strings.Cut(err.Error(), "\n")
	return cmp.Or(w.firstError, w.lastLine, first)
}
