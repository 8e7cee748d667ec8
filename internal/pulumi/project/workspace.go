package project

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/pulumi/pulumi/pkg/v3/backend/diy"
	"github.com/pulumi/pulumi/sdk/v3/go/auto"
	"github.com/pulumi/pulumi/sdk/v3/go/common/diag"
	"github.com/pulumi/pulumi/sdk/v3/go/common/diag/colors"
	"github.com/pulumi/pulumi/sdk/v3/go/common/tokens"
	pulumiworkspace "github.com/pulumi/pulumi/sdk/v3/go/common/workspace"

	"github.com/kdeploy/kdeploy/internal/fault"
	"github.com/kdeploy/kdeploy/internal/pulumi/engine"
	"github.com/kdeploy/kdeploy/internal/redact"
	"github.com/kdeploy/kdeploy/internal/state"
)

// workspace is one operation's place. Pulumi writes to a stack's settings file, so it gets a copy in a
// scratch folder. Every command runs there, except those that need the project's own files.
type workspace struct {
	*Stack
	opts    Options
	cli     *cli
	scratch *engine.Folder
	// configFile is the settings file for the engine. It is empty where Pulumi Cloud stores the stack's config.
	configFile string
	// mask has the secrets that the stack's messages may quote.
	mask *redact.Mask
}

func (s *Stack) newWorkspace(opts Options) (*workspace, error) {
	c, err := s.newCLI()
	if err != nil {
		return nil, err
	}
	scratch, err := engine.NewFolder(s.project)
	if err != nil {
		return nil, err
	}
	c.scratch = scratch
	w := &workspace{Stack: s, opts: opts, cli: c, scratch: scratch, mask: &redact.Mask{}}
	w.mask.Add(opts.Secrets...)
	return w, nil
}

func (w *workspace) close() { _ = w.scratch.Remove() } // a later run sweeps up what is left

func (w *workspace) settingsFile() string {
	return filepath.Join(w.scratch.Dir(), "Pulumi."+w.shortName()+".yaml")
}

// command runs the CLI on the stack, in the scratch folder.
func (w *workspace) command(ctx context.Context, stdin io.Reader, args ...string) (string, error) {
	stdout, _, _, err := w.cli.Run(ctx, w.scratch.Dir(), stdin, nil, nil, nil, slices.Insert(args, 2, "--stack", w.name)...)
	return stdout, w.explain(ctx, err)
}

// explain turns the failure of a command that ran no engine into a message.
func (w *workspace) explain(ctx context.Context, err error) error {
	if err == nil || ctx.Err() != nil {
		return cmp.Or(ctx.Err(), err)
	}
	return errors.New(w.mask.Text(w.cli.complaint(err)))
}

// prepare writes the stack's settings, and creates the stack in the CLI's backend if it is missing.
func (w *workspace) prepare(ctx context.Context, snapshot *Snapshot) error {
	settings, _, err := w.ownSettings()
	if err != nil {
		return err
	}
	if err := keepSecretsProvider(settings, snapshot); err != nil {
		return err
	}
	// A stack that was made and never updated has no provider either.
	if snapshot.deployment.SecretsProviders == nil && snapshot.IsEmpty() {
		if settings.SecretsProvider, err = w.providerForNew(settings); err != nil {
			return err
		}
	}
	if snapshot.Exists && w.inCloud() {
		switch inService, err := w.hasConfigInService(ctx, *settings); {
		case inService && err == nil && len(w.opts.Config) > 0:
			return fmt.Errorf("the config of the stack %s is stored in Pulumi Cloud, and nothing can be laid over it; move the source's config there", w.Key())
		case inService || err != nil:
			return err
		}
	}
	w.configFile = w.settingsFile()
	if err := settings.Save(w.configFile); err != nil {
		return err
	}
	if !snapshot.Exists {
		if err := w.create(ctx, settings.SecretsProvider); err != nil {
			return fault.Prefix("create the stack "+w.Key()+": ", err)
		}
		if _, err := w.takeKeyFromScratch(settings); err != nil {
			return err
		}
	}
	writer := configWriter{w.Stack, w.mask, func(plaintext string) (string, error) { return w.encrypt(ctx, settings, plaintext) }}
	if err := writer.layOver(settings.Config, w.opts.Config); err != nil {
		return err
	}
	return settings.Save(w.configFile)
}

func (w *workspace) create(ctx context.Context, provider string) error {
	if w.inCloud() && w.cli.backend == w.backend {
		local, err := auto.NewLocalWorkspace(ctx, auto.WorkDir(w.scratch.Dir()), auto.Pulumi(w.cli), auto.SecretsProvider(provider))
		if err == nil {
			err = local.CreateStack(ctx, w.name)
		}
		return w.explain(ctx, err)
	}
	// `pulumi stack init` does no more than this, and accepts fewer key services than an update does.
	if folder, _ := state.Folder(w.cli.backend, ""); folder != "" {
		if err := os.MkdirAll(folder, 0o700); err != nil {
			return err
		}
	}
	quiet := diag.DefaultSink(io.Discard, io.Discard, diag.FormatOptions{Color: colors.Never})
	backend, err := diy.New(ctx, quiet, w.cli.backend, &pulumiworkspace.Project{Name: tokens.PackageName(w.project)})
	if err != nil {
		return err
	}
	reference, err := backend.ParseStackReference(w.name)
	if err == nil {
		_, err = backend.CreateStack(context.WithoutCancel(ctx), reference, "", nil, nil)
	}
	return err
}

// open returns the Automation API's stack, in the project's folder if it has one.
func (w *workspace) open(ctx context.Context) (auto.Stack, error) {
	local, err := auto.NewLocalWorkspace(ctx, auto.WorkDir(cmp.Or(w.dir, w.scratch.Dir())), auto.Pulumi(w.cli), auto.Program(w.program))
	if err != nil {
		return auto.Stack{}, err
	}
	return auto.SelectStack(ctx, w.name, local)
}
