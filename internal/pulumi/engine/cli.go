package engine

import (
	"context"
	"errors"
	"io"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	pulumicmd "github.com/pulumi/pulumi/pkg/v3/cmd/pulumi/cmd"
	"github.com/pulumi/pulumi/pkg/v3/cmd/pulumi/operations"
	"github.com/pulumi/pulumi/pkg/v3/cmd/pulumi/stack"
	statecmd "github.com/pulumi/pulumi/pkg/v3/cmd/pulumi/state"
	versioncmd "github.com/pulumi/pulumi/pkg/v3/cmd/pulumi/version"
	"github.com/pulumi/pulumi/sdk/v3/go/common/util/cmdutil"
	"github.com/spf13/cobra"
	"gocloud.dev/gcerrors"
	"gocloud.dev/secrets"
)

// runCLI runs one command of the embedded Pulumi CLI, and returns its exit code.
func runCLI(c command, stdout io.Writer, more ...*cobra.Command) int {
	var color string
	root := &cobra.Command{
		Use: "pulumi", Short: "The Pulumi CLI in kdeploy", SilenceErrors: true, SilenceUsage: true,
		PersistentPreRunE: func(cmd *cobra.Command, _ []string) error {
			for _, pair := range c.Env {
				name, value, _ := strings.Cut(pair, "=")
				if err := os.Setenv(name, value); err != nil {
					return err
				}
			}
			return errors.Join(resolveFileFlag(cmd, c.UserDir), cmdutil.SetGlobalColorization(color))
		},
	}
	root.CompletionOptions.DisableDefaultCmd = true
	root.PersistentFlags().BoolVar(&cmdutil.DisableInteractive, "non-interactive", false, "never ask")
	root.PersistentFlags().StringVar(&color, "color", "auto", "colour the output: always, never, raw or auto")
	root.AddCommand(stack.NewStackCmd(), statecmd.NewStateCmd(), versioncmd.NewVersionCmd())
	if c.UserDir == "" {
		root.AddCommand(operations.NewUpCmd(nil))
	}
	root.AddCommand(more...)
	root.SetArgs(c.Args)
	root.SetOut(stdout)
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	if err := root.ExecuteContext(ctx); err != nil {
		pulumicmd.DisplayErrorMessage(ctx, err, os.Stderr)
		return pulumicmd.ExitCodeFor(err)
	}
	return 0
}

// resolveFileFlag starts a relative --file at the user's folder, and not at the one that is about to be removed.
func resolveFileFlag(cmd *cobra.Command, userDir string) error {
	file := cmd.Flags().Lookup("file")
	if file == nil || !file.Changed || filepath.IsAbs(file.Value.String()) {
		return nil
	}
	return file.Value.Set(filepath.Join(userDir, file.Value.String()))
}

// engineKeeper is the key service behind state.EngineSecretsProvider. It unwraps anything to the engine key.
type engineKeeper struct{ key []byte }

func (k *engineKeeper) OpenKeeperURL(context.Context, *url.URL) (*secrets.Keeper, error) {
	return secrets.NewKeeper(k), nil
}
func (k *engineKeeper) Decrypt(context.Context, []byte) ([]byte, error) { return k.key, nil }
func (*engineKeeper) Encrypt(context.Context, []byte) ([]byte, error)   { return []byte("engine"), nil }
func (*engineKeeper) Close() error                                      { return nil }
func (*engineKeeper) ErrorAs(error, any) bool                           { return false }
func (*engineKeeper) ErrorCode(error) gcerrors.ErrorCode                { return gcerrors.Unknown }
