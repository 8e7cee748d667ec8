package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"syscall"

	"github.com/kdeploy/kdeploy/config"
	"github.com/kdeploy/kdeploy/internal/fault"
	"github.com/kdeploy/kdeploy/internal/secretstore"
	"github.com/kdeploy/kdeploy/internal/ui"
	"github.com/kdeploy/kdeploy/stacks/report"
)

// exitCode is the error of a command that has already printed its output, and only sets the exit code.
type exitCode int

const (
	exitSuccess     exitCode = 0
	exitFailure     exitCode = 1
	exitFindings    exitCode = 2
	exitInterrupted exitCode = 130
)

func (e exitCode) Error() string { return fmt.Sprintf("exit code %d", int(e)) }

// cli is what the commands of one invocation share.
type cli struct {
	stdin, stdout, stderr *os.File
	settings
	// markdown is set by --markdown, whose failures are Markdown too.
	markdown bool
	// loaded is the config, once that is known.
	loaded *config.Config
	// printedJSON is set once standard output has its one JSON document.
	printedJSON bool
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
		c.printError(err)
	}
	if ctx.Err() != nil {
		return exitInterrupted
	}
	return code
}

func (c *cli) execute(ctx context.Context, args []string) error {
	root := newRoot(c)
	root.SetArgs(args)
	return fault.CatchPanic(func() error { return root.ExecuteContext(secretstore.Once(ctx)) })
}

// printError reports an error that came without a report, in the format that was asked for.
func (c *cli) printError(err error) {
	r := headedReport(c.loaded)
	r.Errors = fault.List(err)
	_ = c.printReport(r, nil) // the run has failed either way
}

// printReport prints a report as JSON, as Markdown or through text, and its errors on standard error.
func (c *cli) printReport(r *report.Report, text func(*report.Report) error) error {
	return c.printWithProblems(r, text, r.Errors)
}

func (c *cli) printWithProblems(r *report.Report, text func(*report.Report) error, problems []report.Problem) error {
	var err error
	switch {
	case c.json:
		err = c.printJSON(r)
	case c.markdown:
		err = c.out().Markdown(r)
	case text != nil:
		err = text(r)
	}
	_ = c.log().Problems(problems) // a failure to write to standard error cannot be reported
	if len(r.Errors) > 0 {
		return exitFailure
	}
	return outputError(err)
}

// printResult prints the result of a command that has no report.
func (c *cli) printResult(document any, text string) error {
	if c.json {
		return outputError(c.printJSON(document))
	}
	return outputError(c.out().Message(text))
}

func (c *cli) printJSON(document any) error {
	if c.printedJSON {
		return nil
	}
	c.printedJSON = true
	return ui.JSON(c.stdout, document)
}

// outputError wraps a failure to write the result, such as a full disk. It ignores a
// closed pipe, as in kdeploy render | head.
func outputError(err error) error {
	if err == nil || errors.Is(err, syscall.EPIPE) {
		return nil
	}
	return fmt.Errorf("printing the result: %w", err)
}

func (c *cli) out() *ui.Output { return ui.NewOutput(c.stdout, c.verbose) }

func (c *cli) log() *ui.Output { return ui.NewOutput(c.stderr, c.verbose) }

// isInteractive reports whether a prompt can be shown and answered.
func (c *cli) isInteractive() bool { return ui.IsTerminal(c.stdin) && ui.IsTerminal(c.stderr) }
