package stacks

import (
	"context"
	"errors"
	"io"

	"github.com/kdeploy/kdeploy/config"
	"github.com/kdeploy/kdeploy/internal/pulumi/engine"
	"github.com/kdeploy/kdeploy/internal/pulumi/passthrough"
)

// PulumiCommand is a command of the embedded Pulumi CLI.
type PulumiCommand struct {
	// Args start with stack, state or version.
	Args           []string
	Stdin          io.Reader
	Stdout, Stderr io.Writer
}

// RunPulumi runs the command on the deployment's state, stores what it has changed, and returns its exit code.
func RunPulumi(ctx context.Context, cfg *config.Config, command PulumiCommand, opts Options) (int, error) {
	if len(command.Args) == 0 {
		return 0, errors.New("no command for Pulumi; give one in Args")
	}
	if err := engine.CheckRole(); err != nil {
		return 0, err
	}
	return passthrough.Run(ctx, cfg, opts.Kubeconfig, command.Args, engine.Streams{Stdin: command.Stdin, Stdout: command.Stdout, Stderr: command.Stderr})
}
