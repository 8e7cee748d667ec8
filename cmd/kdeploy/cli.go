package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"syscall"

	"github.com/kdeploy/kdeploy/config"
	"github.com/kdeploy/kdeploy/internal/fault"
	"github.com/kdeploy/kdeploy/internal/ui"
	"github.com/kdeploy/kdeploy/stacks/report"
)

// exitCode is the error of a command that has said all that there is to say.
type exitCode int

const (
	exitSuccess     exitCode = 0
	exitFailure     exitCode = 1
	exitChanges     exitCode = 2
	exitInterrupted exitCode = 130
)

func (e exitCode) Error() string { return fmt.Sprintf("exit code %d", int(e)) }

// cli is what the commands of one invocation share.
type cli struct {
	stdin, stdout, stderr *os.File
	settings
	// markdown is set by preview --markdown, whose failures are Markdown too.
	markdown bool
	// deployment is the config's name, once that is known.
	deployment string
	// documented is set once standard output has its one JSON document.
	documented bool
}

func (c *cli) run(ctx context.Context, args []string) exitCode {
	c.json = asksForJSON(args)
	err := c.execute(ctx, args)
	code := exitSuccess
	if err != nil && !errors.As(err, &code) {
		code = exitFailure
		if ctx.Err() != nil && errors.Is(err, context.Canceled) {
			err = errors.New("interrupted")
		}
		c.fail(err)
	}
	if ctx.Err() != nil {
		return exitInterrupted
	}
	return code
}

func (c *cli) execute(ctx context.Context, args []string) error {
	root := newRoot(c)
	root.SetArgs(args)
	return fault.Guard(func() error { return root.ExecuteContext(ctx) })
}

// fail reports an error that came without a report, in the format that was asked for.
func (c *cli) fail(err error) {
	r := report.New(c.deployment)
	r.Errors = fault.List(err)
	_ = c.conclude(r, nil) // the run has failed either way
}

// conclude prints a report as JSON, as Markdown or through text, and its errors on standard error.
func (c *cli) conclude(r *report.Report, text func(*report.Report) error) error {
	var err error
	switch {
	case c.json:
		err = c.document(r)
	case c.markdown:
		err = c.out().Markdown(r)
	case text != nil:
		err = text(r)
	}
	_ = c.log().Problems(r.Errors) // there is nowhere left to complain
	if len(r.Errors) > 0 {
		return exitFailure
	}
	return written(err)
}

// answer prints the result of a command that has no report.
func (c *cli) answer(document any, text string) error {
	if c.json {
		return written(c.document(document))
	}
	return written(c.out().Say(text))
}

func (c *cli) document(document any) error {
	if c.documented {
		return nil
	}
	c.documented = true
	return ui.JSON(c.stdout, document)
}

// written passes on a failure to write the result, such as a full disk.
// A reader that has seen enough, such as head, is none.
func written(err error) error {
	if err == nil || errors.Is(err, syscall.EPIPE) {
		return nil
	}
	return fmt.Errorf("printing the result: %w", err)
}

func (c *cli) out() *ui.Output { return ui.NewOutput(c.stdout, c.verbose) }

func (c *cli) log() *ui.Output { return ui.NewOutput(c.stderr, c.verbose) }

// canAsk reports whether someone is there to see a question and answer it.
func (c *cli) canAsk() bool { return ui.IsTerminal(c.stdin) && ui.IsTerminal(c.stderr) }

// loader is config.Load or config.LoadIdentity.
type loader func(context.Context, []string, config.LoadOptions) (*config.Config, error)

// load reads the config, and puts the settings over it.
func (c *cli) load(ctx context.Context, load loader) (*config.Config, error) {
	cfg, err := load(ctx, c.configs, config.LoadOptions{Vars: c.vars, Timeout: c.timeout})
	if err != nil {
		return nil, err
	}
	c.deployment = cfg.Name
	if c.context != "" {
		cfg.Cluster.Context = c.context
	}
	if c.backend != "" {
		cfg.State.Backend = c.backend
	}
	return cfg, nil
}
