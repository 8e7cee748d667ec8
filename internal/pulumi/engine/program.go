package engine

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/blang/semver"
	"github.com/pulumi/pulumi/sdk/v3"
	"github.com/pulumi/pulumi/sdk/v3/go/auto"
	"github.com/pulumi/pulumi/sdk/v3/go/auto/optup"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"github.com/kdeploy/kdeploy/config"
	"github.com/kdeploy/kdeploy/internal/object"
	"github.com/kdeploy/kdeploy/internal/pulumi/provider"
	"github.com/kdeploy/kdeploy/programs"
	"github.com/kdeploy/kdeploy/stacks/report"
)

// parallelSteps limits the engine's steps in flight. They wait for kdeploy's client, which has its own limit.
const parallelSteps = 128

// Program describes a stack's inline program, which runs in the engine's process.
type Program struct {
	// Source, Chart and Kustomize are those of the source's config. Source is empty for a CRD shard.
	Source, Chart, Kustomize string
	Objects                  []programs.Object
	// CRDs are a shard's digests, by name.
	CRDs map[string]string
	// Outputs are all that the deployment's stack of outputs has.
	Outputs map[string]Output
}

// Output is one of the deployment's outputs.
type Output struct {
	Value  any
	Secret bool
}

func exportOutputs(outputs map[string]Output) pulumi.RunFunc {
	return func(ctx *pulumi.Context) error {
		for name, output := range outputs {
			value := pulumi.Output(pulumi.Any(output.Value))
			if output.Secret {
				value = pulumi.ToSecret(value)
			}
			ctx.Export(name, value)
		}
		return nil
	}
}

func (p Program) runFunc(dir string) pulumi.RunFunc {
	if p.Outputs != nil {
		return exportOutputs(p.Outputs)
	}
	if p.Source == "" {
		return programs.CRDShard(p.CRDs)
	}
	return programs.Source(config.Source{Name: p.Source, Chart: p.Chart, Kustomize: p.Kustomize}, p.Objects, dir)
}

// up updates a stack of the child's folder through the Automation API.
func (c *child) up(ctx context.Context, request *upRequest) error {
	plan := provider.Plan{Actions: map[object.ID]report.Action{}, Apply: c.write}
	for _, planned := range request.Plan {
		plan.Actions[planned.ID] = planned.Action
	}
	server, err := provider.Serve(plan)
	if err != nil {
		return err
	}
	defer server.Stop()
	dir, err := os.Getwd()
	if err != nil {
		return err
	}
	workspace, err := auto.NewLocalWorkspace(ctx, auto.WorkDir(dir), auto.Pulumi(embeddedCLI{server.Env()}),
		auto.Program(request.Program.runFunc(filepath.Join(dir, sourceDir))))
	if err != nil {
		return err
	}
	stack, err := auto.SelectStack(ctx, request.Stack, workspace)
	if err == nil {
		_, err = stack.Up(ctx, optup.Parallel(parallelSteps), optup.ContinueOnError(), optup.SuppressOutputs(),
			optup.Exclude(request.Exclude), optup.UserAgent("kdeploy"))
	}
	return err
}

// embeddedCLI is the Automation API's way to the CLI in this process. Starting a process costs more than updating
// a small stack.
type embeddedCLI struct{ providerEnv string }

func (embeddedCLI) Version() semver.Version { return sdk.Version }

// Run implements auto.PulumiCommand.
func (e embeddedCLI) Run(_ context.Context, _ string, _ io.Reader, _, _ []io.Writer, env []string, args ...string) (stdout, stderr string, code int, err error) {
	if reply, isUnused := unusedReply(args); isUnused {
		return reply, "", 0, nil
	}
	args = append(args, "--non-interactive", "--color=never")
	if args[0] == "up" {
		// The provider is here, so the plugins that the checkpoint names must not be downloaded.
		args = append(args, "--skip-plugin-pre-install")
	}
	var output strings.Builder
	if code = runCLI(command{Args: args, Env: append(env, e.providerEnv)}, &output); code != 0 {
		err = fmt.Errorf("exit code %d", code)
	}
	return output.String(), "", code, err
}

// unusedReply answers the commands with which Stack.Up fills in its result. Each would decode the stack again,
// and kdeploy reads the checkpoint and the history from the folder.
func unusedReply(args []string) (reply string, isUnused bool) {
	switch strings.Join(args[:min(len(args), 2)], " ") {
	case "stack output":
		return "{}", true
	case "stack history":
		return "[]", true
	default:
		return "", false
	}
}
