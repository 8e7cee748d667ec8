package engine

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	yamlhost "github.com/pulumi/pulumi-yaml/pkg/server"
	configcmd "github.com/pulumi/pulumi/pkg/v3/cmd/pulumi/config"
	"github.com/pulumi/pulumi/pkg/v3/cmd/pulumi/operations"
	"github.com/pulumi/pulumi/pkg/v3/workspace"
	"github.com/pulumi/pulumi/sdk/v3/go/common/util/rpcutil"
	pulumirpc "github.com/pulumi/pulumi/sdk/v3/proto/go"
	"google.golang.org/grpc"
)

const projectRole = "project"

// ProjectCommand is this binary as the Pulumi CLI for a user's project, with Pulumi YAML built in.
// Unlike the engine of kdeploy's own stacks it has the user's environment, and so their credentials and plugins.
func (f *Folder) ProjectCommand(args ...string) (*exec.Cmd, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	// Pulumi downloads the YAML host unless it finds a program of that name, even if it then attaches to the built-in one.
	bin := filepath.Join(f.dir, "bin")
	if err := os.MkdirAll(bin, 0o700); err != nil {
		return nil, err
	}
	if err := os.Symlink(self, filepath.Join(bin, "pulumi-language-yaml")); err != nil && !errors.Is(err, fs.ErrExist) {
		return nil, err
	}
	path := strings.Join(append(filepath.SplitList(os.Getenv("PATH")), bin), string(filepath.ListSeparator))
	cmd := exec.Command(self, args...)
	cmd.Env = append(os.Environ(), roleVariable+"="+projectRole, "PATH="+path)
	return cmd, nil
}

func runProjectCLI(args []string) int {
	// The project's plugins and programs inherit the environment, and may run kdeploy themselves.
	err := os.Unsetenv(roleVariable)
	var host rpcutil.ServeHandle
	if err == nil {
		host, err = rpcutil.ServeWithOptions(rpcutil.ServeOptions{Init: func(server *grpc.Server) error {
			pulumirpc.RegisterLanguageRuntimeServer(server, &yamlHost{yamlhost.NewLanguageHost("", "")})
			return nil
		}})
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "error:", err)
		return 1
	}
	c := command{Args: args, Env: []string{fmt.Sprint("PULUMI_DEBUG_LANGUAGES=yaml:", host.Port)}}
	return runCLI(c, os.Stdout, operations.NewPreviewCmd(nil), operations.NewDestroyCmd(nil), configcmd.NewConfigCmd(workspace.Instance))
}

// yamlHost lets the engine attach to the language host of Pulumi YAML, which expects to be started with the engine's address.
type yamlHost struct {
	pulumirpc.LanguageRuntimeServer
}

func (h *yamlHost) Handshake(_ context.Context, request *pulumirpc.LanguageHandshakeRequest) (*pulumirpc.LanguageHandshakeResponse, error) {
	h.LanguageRuntimeServer = yamlhost.NewLanguageHost(request.EngineAddress, "")
	return &pulumirpc.LanguageHandshakeResponse{}, nil
}
