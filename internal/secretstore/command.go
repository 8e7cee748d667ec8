package secretstore

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os/exec"
	"strings"
	"time"

	"github.com/kdeploy/kdeploy/internal/sandbox"
)

const (
	// commandTimeout leaves time to unlock a password manager.
	commandTimeout = 2 * time.Minute
	// pipeTimeout is how long the output is read after the command's end. An agent that it started may never close it.
	pipeTimeout = 5 * time.Second
	// stderrLines is how much of a failed command's stderr is shown.
	stderrLines = 5
)

// Run runs a command in dir, without a shell or input, and returns its output less the final line break.
// An error shows neither the output nor the arguments.
func Run(ctx context.Context, command []string, dir string) (string, error) {
	if len(command) == 0 || command[0] == "" {
		return "", errors.New("the command is empty; write it as [PROGRAM, ARGUMENT]")
	}
	if sandbox.From(ctx) != nil {
		return "", sandbox.Denied("it needs a command")
	}
	timed, cancel := context.WithTimeout(ctx, commandTimeout)
	defer cancel()
	stdout, stderr := &capture{stop: cancel}, &capture{stop: cancel}
	cmd := exec.CommandContext(timed, command[0], command[1:]...)
	cmd.Dir, cmd.Stdout, cmd.Stderr, cmd.WaitDelay = dir, stdout, stderr, pipeTimeout
	err := cmd.Run()

	program, _, hasSpace := strings.Cut(command[0], " ")
	isMissing := errors.Is(err, exec.ErrNotFound) || errors.Is(err, fs.ErrNotExist)
	tooLarge := cmp.Or(stdout.err, stderr.err)
	output := stdout.data
	if line, found := bytes.CutSuffix(output, []byte("\n")); found {
		output = bytes.TrimSuffix(line, []byte("\r"))
	}
	switch {
	case ctx.Err() != nil:
		return "", ctx.Err()
	case isMissing && hasSpace:
		return "", fmt.Errorf("no shell splits the command; write each word as an item: [%s, ARGUMENT]", program)
	case isMissing:
		return "", fmt.Errorf("the program %s was not found; install it, or give its path", program)
	case tooLarge != nil:
		return "", fmt.Errorf("the output of %s is %w", command[0], tooLarge)
	case err != nil && timed.Err() != nil:
		return "", fmt.Errorf("%s did not end within %s; if it asks for a login, log in first%s", command[0], commandTimeout, tail(stderr.data, output))
	case err != nil && !errors.Is(err, exec.ErrWaitDelay):
		return "", fmt.Errorf("%s failed with %w%s", command[0], err, tail(stderr.data, output))
	}
	if err := checkText(output); err != nil {
		return "", err
	}
	return string(output), nil
}

// capture keeps a stream, and stops the command at the size limit.
type capture struct {
	data []byte
	err  error
	stop func()
}

func (c *capture) Write(more []byte) (int, error) {
	if c.err = sizeLimit.Check(int64(len(c.data) + len(more))); c.err != nil {
		c.stop()
		return 0, c.err
	}
	c.data = append(c.data, more...)
	return len(more), nil
}

// tail returns the last lines of stderr. It masks the lines of stdout in them, which a script's trace would repeat.
func tail(stderr, stdout []byte) string {
	const maxBytes = 1000
	lines := strings.Split(strings.TrimSpace(string(stderr)), "\n")
	text := strings.Join(lines[max(0, len(lines)-stderrLines):], "\n")
	for line := range strings.Lines(string(stdout)) {
		if line = strings.TrimSpace(line); line != "" {
			text = strings.ReplaceAll(text, line, "***")
		}
	}
	if text == "" {
		return ""
	}
	return ": " + strings.ToValidUTF8(text[max(0, len(text)-maxBytes):], "")
}
