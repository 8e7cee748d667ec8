package project

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/blang/semver"
	"github.com/pulumi/pulumi/sdk/v3"
	"github.com/pulumi/pulumi/sdk/v3/go/common/apitype"

	"github.com/kdeploy/kdeploy/internal/limited"
	"github.com/kdeploy/kdeploy/internal/pulumi/engine"
)

// cli is the Automation API's way to Pulumi: this binary, or the pulumi on PATH. The API's own way kills
// an engine ten seconds after an interrupt, in the middle of a step.
type cli struct {
	stack   *Stack
	scratch *engine.Folder
	// backend is the stack's, or a scratch one.
	backend string
	env     []string
	// path is empty for the embedded CLI.
	path    string
	version semver.Version
	// stdout and stderr are those of the last command that ran the engine or failed.
	stdout, stderr string
	// plan is that of the last preview.
	plan apitype.DeploymentPlanV1
}

// findCLI returns "" where the embedded one will do.
func (s *Stack) findCLI() (path string, _ error) {
	needs := "Pulumi Cloud"
	switch {
	case s.inCloud():
	case s.runtime != "" && s.runtime != yamlRuntime:
		needs = "the runtime " + s.runtime
	default:
		return "", nil
	}
	path, err := exec.LookPath("pulumi")
	if err != nil {
		return "", fmt.Errorf("%s needs the Pulumi CLI, and there is no pulumi on PATH; install it. Only YAML projects and inline programs run without", needs)
	}
	return path, nil
}

func (s *Stack) newCLI() (*cli, error) {
	path, err := s.findCLI()
	c := &cli{stack: s, backend: s.backend, path: path, version: sdk.Version}
	if path == "" {
		return c, err
	}
	version := exec.Command(c.path, "version")
	version.Env = append(os.Environ(), skipUpdateCheck)
	text, err := version.Output()
	if err == nil {
		c.version, err = semver.ParseTolerant(string(text))
	}
	if err != nil {
		return nil, fmt.Errorf("%s version: %w; install the Pulumi CLI again", c.path, err)
	}
	return c, nil
}

const (
	skipUpdateCheck        = "PULUMI_SKIP_UPDATE_CHECK=true"
	passphraseVariable     = "PULUMI_CONFIG_PASSPHRASE"
	passphraseFileVariable = passphraseVariable + "_FILE"
)

// Version implements auto.PulumiCommand.
func (c *cli) Version() semver.Version { return c.version }

// Run implements auto.PulumiCommand. The end of ctx interrupts the command once, and Run waits for as long as it then takes.
func (c *cli) Run(ctx context.Context, dir string, stdin io.Reader, _, _ []io.Writer, env []string, args ...string) (stdout, stderr string, code int, err error) {
	verb := args[0]
	if verb == "stack" {
		verb += " " + args[1]
	}
	flags := []string{"--non-interactive", "--color=never"}
	switch verb {
	case "stack select":
		return "", "", 0, nil // every command names its stack, and the user's own choice must stay
	case "stack init":
		flags = append(flags, "--no-select")
	case "preview":
		// Events hide secrets, so only the plan shows that one has changed. It comes through a pipe, and is never in a file.
		flags = append(flags, "--save-plan=/dev/fd/3", "--show-secrets")
	}
	if ctx.Err() != nil {
		return "", "", -1, ctx.Err()
	}
	cmd, err := c.command(slices.Concat(flags[:2], args, flags[2:]))
	if err != nil {
		return "", "", -1, err
	}
	var out, errOut strings.Builder
	cmd.Dir, cmd.Stdin, cmd.Stdout, cmd.Stderr = dir, stdin, &out, &errOut
	exported := &limitedWriter{to: &out, room: limited.Record}
	if verb == "stack export" {
		cmd.Stdout = exported
	}
	cmd.Env = slices.Concat(inherited(cmd.Env), env, c.env, []string{"PULUMI_BACKEND_URL=" + c.backend, "PULUMI_SKIP_CHECKPOINTS=false", "PULUMI_AUTOMATION_API=true", skipUpdateCheck})
	if verb == "preview" {
		err = c.waitForPlan(ctx, cmd)
	} else {
		err = c.wait(ctx, cmd, (verb == "up" || verb == "destroy") && !c.stack.inCloud())
	}
	if exported.room < 0 {
		c.stdout, c.stderr = "", ""
		return "", "", -1, tooLarge("checkpoint")
	}
	if err != nil || slices.Contains([]string{"preview", "up", "destroy"}, verb) {
		c.stdout, c.stderr = out.String(), errOut.String()
	}
	return out.String(), errOut.String(), cmd.ProcessState.ExitCode(), err
}

// inherited returns the user's environment as Pulumi must have it.
func inherited(env []string) (kept []string) {
	for _, pair := range env {
		switch name, value, _ := strings.Cut(pair, "="); {
		case name == "PULUMI_CONFIG", name == "PULUMI_CONFIG_SECRET_KEYS":
			// This is the config of a Pulumi program that runs kdeploy.
		case name == passphraseVariable && value == "" && os.Getenv(passphraseFileVariable) != "":
			// Pulumi would prefer the empty passphrase, which is what a CI system makes of a secret that it lacks.
		case name == passphraseFileVariable && value != "":
			// Pulumi runs in another folder.
			path, _ := filepath.Abs(value)
			kept = append(kept, name+"="+cmp.Or(path, value))
		default:
			kept = append(kept, pair)
		}
	}
	return kept
}

func (c *cli) command(args []string) (*exec.Cmd, error) {
	if c.path == "" {
		return c.scratch.ProjectCommand(args...)
	}
	cmd := exec.Command(c.path, args...)
	cmd.Env = os.Environ()
	return cmd, nil
}

func (c *cli) waitForPlan(ctx context.Context, cmd *exec.Cmd) error {
	pipe, childEnd, err := os.Pipe()
	if err != nil {
		return err
	}
	defer pipe.Close()
	cmd.ExtraFiles, c.plan = []*os.File{childEnd}, apitype.DeploymentPlanV1{}
	decoded := make(chan error, 1)
	go func() {
		plan := &io.LimitedReader{R: pipe, N: int64(limited.Record)}
		err := json.NewDecoder(plan).Decode(&c.plan)
		if plan.N == 0 {
			err = tooLarge("preview")
			_, _ = io.Copy(io.Discard, pipe) // lets the engine end
		}
		decoded <- err
	}()
	err = c.wait(ctx, cmd, false)
	// A plugin that is left behind holds the pipe open.
	return cmp.Or(err, childEnd.Close(), pipe.SetReadDeadline(time.Now().Add(time.Second)), <-decoded)
}

func (c *cli) wait(ctx context.Context, cmd *exec.Cmd, locks bool) error {
	// The child is killed when the thread that started it ends.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	// WaitDelay is for a process that a program left behind, with the output still open.
	cmd.SysProcAttr, cmd.WaitDelay = processAttributes(), time.Second
	started := time.Now()
	if err := cmd.Start(); err != nil {
		return err
	}
	defer context.AfterFunc(ctx, func() { _ = cmd.Process.Signal(os.Interrupt) })() // it may have ended already
	var unmark func() error
	if locks {
		// Without a marker, a lock that is left behind takes `pulumi cancel`. That is no reason to stop an engine.
		unmark, _ = c.stack.mark(ctx, cmd.Process.Pid, started)
	}
	err := cmd.Wait()
	if errors.Is(err, exec.ErrWaitDelay) {
		err = nil
	}
	if unmark != nil && cmd.ProcessState.Exited() {
		_ = unmark() // a marker without a lock does no harm
	}
	return err
}

// complaint is what the last command said about its failure.
func (c *cli) complaint(err error) string {
	first, _, _ := strings.Cut(err.Error(), "\n") // the Automation API's errors hold whole logs
	return cmp.Or(strings.TrimPrefix(strings.TrimSpace(c.stderr), "error: "), first)
}
