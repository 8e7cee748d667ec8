package engine

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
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
	"github.com/pulumi/pulumi/sdk/v3"
	"github.com/pulumi/pulumi/sdk/v3/go/common/util/cmdutil"
	"github.com/pulumi/pulumi/sdk/v3/go/common/version"
	"github.com/spf13/cobra"
	"gocloud.dev/gcerrors"
	"gocloud.dev/secrets"

	"github.com/kdeploy/kdeploy/internal/state"
)

// This file is what runs in the child process.

const (
	roleVariable = "KDEPLOY_CHILD"
	// requestsFD is a pipe that only the parent holds open, so it also closes when the parent is killed.
	requestsFD = 3
	// replyMarker starts the line of a worker's output that ends a command.
	replyMarker = "\x00reply "
)

// request is one command line for the child.
type request struct {
	Args, Env []string
	// EngineKey travels here, and not in the environment or a file, where it could be read.
	EngineKey []byte
	// UserDir is set for a command that the user typed. It gets the real standard streams, and ends the child.
	UserDir string
}

type reply struct {
	Stdout string
	Code   int
}

// Reexec runs the Pulumi CLI and exits, if this process was started as an engine. Otherwise it returns.
func Reexec() {
	if os.Getenv(roleVariable) == "" {
		return
	}
	keeper := &engineKeeper{}
	secrets.DefaultURLMux().RegisterKeeper(strings.TrimSuffix(state.EngineSecretsProvider, "://"), keeper)
	version.Version = "v" + sdk.Version.String()
	requests := make(chan request, 1)
	go receive(requests)
	for r := range requests {
		keeper.key = r.EngineKey
		if r.UserDir != "" {
			os.Exit(runCLI(r, os.Stdout))
		}
		var stdout bytes.Buffer
		code := runCLI(r, &stdout)
		encoded, _ := json.Marshal(reply{stdout.String(), code}) // a string and a number always encode
		fmt.Printf("\n%s%s\n", replyMarker, encoded)
	}
}

// CheckRole fails in a process that was started as the engine and went on as its program.
func CheckRole() error {
	if os.Getenv(roleVariable) != "" {
		return errors.New("this program must call stacks.Reexec at the start of main")
	}
	return nil
}

// receive ends the process, and removes its folder, as soon as the parent is gone.
func receive(requests chan<- request) {
	folder, _ := os.Getwd()
	for pipe := json.NewDecoder(os.NewFile(requestsFD, "requests")); ; {
		var r request
		if pipe.Decode(&r) != nil {
			break
		}
		requests <- r
	}
	if strings.HasPrefix(filepath.Base(folder), folderPrefix) {
		_ = os.RemoveAll(folder) // a later run sweeps up what is left
	}
	os.Exit(1)
}

func runCLI(r request, stdout io.Writer) int {
	var color string
	root := &cobra.Command{
		Use: "pulumi", Short: "The Pulumi CLI in kdeploy", SilenceErrors: true, SilenceUsage: true,
		PersistentPreRunE: func(cmd *cobra.Command, _ []string) error {
			for _, pair := range r.Env {
				name, value, _ := strings.Cut(pair, "=")
				if err := os.Setenv(name, value); err != nil {
					return err
				}
			}
			return errors.Join(resolveFileFlag(cmd, r.UserDir), cmdutil.SetGlobalColorization(color))
		},
	}
	root.CompletionOptions.DisableDefaultCmd = true
	root.PersistentFlags().BoolVar(&cmdutil.DisableInteractive, "non-interactive", false, "never ask")
	root.PersistentFlags().StringVar(&color, "color", "auto", "colour the output: always, never, raw or auto")
	root.AddCommand(stack.NewStackCmd(), statecmd.NewStateCmd(), versioncmd.NewVersionCmd())
	if r.UserDir == "" {
		root.AddCommand(operations.NewUpCmd())
	}
	root.SetArgs(r.Args)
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
