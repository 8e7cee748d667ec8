package engine

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/pulumi/pulumi-kubernetes/provider/v4/pkg/provider"
	pulumicmd "github.com/pulumi/pulumi/pkg/v3/cmd/pulumi/cmd"
	"github.com/pulumi/pulumi/pkg/v3/cmd/pulumi/operations"
	"github.com/pulumi/pulumi/pkg/v3/cmd/pulumi/stack"
	"github.com/pulumi/pulumi/pkg/v3/cmd/pulumi/state"
	versioncmd "github.com/pulumi/pulumi/pkg/v3/cmd/pulumi/version"
	"github.com/pulumi/pulumi/sdk/v3"
	"github.com/pulumi/pulumi/sdk/v3/go/common/util/cmdutil"
	"github.com/pulumi/pulumi/sdk/v3/go/common/version"
	"github.com/spf13/cobra"
	_ "gocloud.dev/secrets/localsecrets" // for base64key://
)

const (
	roleVariable = "KDEPLOY_CHILD"
	// engineRole is the CLI as a child of kdeploy, with the Kubernetes provider in the same process.
	engineRole = "engine"
	// stockRole is the CLI with nothing added, which the benchmark compares with.
	stockRole = "pulumi"

	userDirVariable   = "KDEPLOY_USER_DIR"
	providersVariable = "PULUMI_DEBUG_PROVIDERS"
	lifelineFD        = 3
	// providerVersion is the one that the linked SDK asks for.
	providerVersion = "4.32.0"
)

// Reexec takes on the role that this process was started in, and exits. It returns if there is none.
func Reexec() {
	role := os.Getenv(roleVariable)
	switch {
	case role == stockRole && filepath.Base(os.Args[0]) == "pulumi-resource-kubernetes":
		provider.Serve("kubernetes", providerVersion, nil, nil)
		os.Exit(0)
	case role == stockRole:
		os.Exit(runCLI(os.Args[1:]))
	case role == engineRole:
		args := os.Args[1:]
		folder, _ := os.Getwd()
		go dieWithParent(folder)
		if os.Getenv("KUBECONFIG") != "" {
			if err := attachProvider(); err != nil {
				fmt.Fprintln(os.Stderr, "error: start the Kubernetes provider:", err)
				os.Exit(1)
			}
		}
		os.Exit(runCLI(args))
	}
}

// CheckRole fails in a process that was started as the engine and went on as its program.
func CheckRole() error {
	if os.Getenv(roleVariable) != "" {
		return errors.New("this program must call stacks.Reexec at the start of main")
	}
	return nil
}

// dieWithParent waits for the end of a pipe that only the parent holds open, which kill -9 closes too.
func dieWithParent(folder string) {
	if _, err := io.Copy(io.Discard, os.NewFile(lifelineFD, "lifeline")); err != nil {
		return
	}
	if strings.HasPrefix(filepath.Base(folder), folderPrefix) {
		_ = os.RemoveAll(folder) // a later run sweeps up what is left
	}
	os.Exit(1)
}

// attachProvider saves a second process start. Serve takes its arguments from
// os.Args, and tells its port only on standard output.
func attachProvider() error {
	reader, writer, err := os.Pipe()
	if err != nil {
		return err
	}
	stdout := os.Stdout
	os.Args, os.Stdout = os.Args[:1], writer
	defer func() { os.Stdout = stdout }()
	go provider.Serve("kubernetes", providerVersion, nil, nil)
	var port int
	if _, err := fmt.Fscanln(reader, &port); err != nil {
		return err
	}
	return os.Setenv(providersVariable, fmt.Sprintf("kubernetes:%d", port))
}

func runCLI(args []string) int {
	version.Version = "v" + sdk.Version.String()
	var color string
	root := &cobra.Command{
		Use: "pulumi", Short: "The Pulumi CLI in kdeploy", SilenceErrors: true, SilenceUsage: true,
		PersistentPreRunE: func(cmd *cobra.Command, _ []string) error {
			if err := resolveFileFlag(cmd); err != nil {
				return err
			}
			return cmdutil.SetGlobalColorization(color)
		},
	}
	root.CompletionOptions.DisableDefaultCmd = true
	root.PersistentFlags().BoolVar(&cmdutil.DisableInteractive, "non-interactive", false, "never ask")
	root.PersistentFlags().StringVar(&color, "color", "auto", "colour the output: always, never, raw or auto")
	root.AddCommand(stack.NewStackCmd(), state.NewStateCmd(), versioncmd.NewVersionCmd())
	if os.Getenv(userDirVariable) == "" {
		root.AddCommand(operations.NewUpCmd())
	}
	root.SetArgs(args)
	ctx := context.Background()
	err := root.ExecuteContext(ctx)
	if err != nil {
		pulumicmd.DisplayErrorMessage(ctx, err, os.Stderr)
		return pulumicmd.ExitCodeFor(err)
	}
	return 0
}

// resolveFileFlag starts a relative --file at the user's folder, and not at the one that is about to be removed.
func resolveFileFlag(cmd *cobra.Command) error {
	file := cmd.Flags().Lookup("file")
	if file == nil || !file.Changed || filepath.IsAbs(file.Value.String()) {
		return nil
	}
	return file.Value.Set(filepath.Join(os.Getenv(userDirVariable), file.Value.String()))
}
