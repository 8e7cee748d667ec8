package main

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"

	"github.com/blang/semver"
	kustomize "github.com/pulumi/pulumi-kubernetes/sdk/v4/go/kubernetes/kustomize/v2"
	yaml "github.com/pulumi/pulumi-kubernetes/sdk/v4/go/kubernetes/yaml/v2"
	"github.com/pulumi/pulumi/sdk/v3"
	"github.com/pulumi/pulumi/sdk/v3/go/auto"
	"github.com/pulumi/pulumi/sdk/v3/go/common/workspace"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"github.com/kdeploy/kdeploy/programs"
)

const providerName = "pulumi-resource-kubernetes"

// plainPulumi is one inline program with one component and a file backend.
func plainPulumi(ctx context.Context, l *lab, t trial) (func(step) error, error) {
	return inPulumi(ctx, l, component(l.dir, t.work))
}

// asResource is the same program with a kdeploy Deployment in place of the component.
func asResource(ctx context.Context, l *lab, t trial) (func(step) error, error) {
	if _, err := kdeploy(ctx, l, t); err != nil { // for its cluster.yaml
		return nil, err
	}
	return inPulumi(ctx, l, func(ctx *pulumi.Context) error {
		_, err := programs.NewDeployment(ctx, "bench", nil)
		return err
	})
}

func inPulumi(ctx context.Context, l *lab, program pulumi.RunFunc) (func(step) error, error) {
	plugins, state := filepath.Join(l.dir, "plugins"), filepath.Join(l.dir, "state")
	err := errors.Join(os.Mkdir(plugins, 0o700), os.Mkdir(state, 0o700),
		os.Symlink(filepath.Join(l.tools, providerName), filepath.Join(plugins, providerName)),
		os.Symlink(l.binary, filepath.Join(plugins, "pulumi-resource-kdeploy")))
	if err != nil {
		return nil, err
	}
	stack, err := auto.NewStackInlineSource(ctx, "bench", "bench", program,
		auto.WorkDir(l.dir),
		auto.Pulumi(stockCLI{l}),
		auto.Project(workspace.Project{
			Name:    "bench",
			Runtime: workspace.NewProjectRuntimeInfo("go", nil),
			Backend: &workspace.ProjectBackend{URL: "file://" + state},
			Plugins: &workspace.Plugins{Providers: []workspace.PluginOptions{{Name: "kubernetes", Path: plugins}, {Name: "kdeploy", Path: plugins}}},
		}))
	return func(step step) (err error) {
		if step == preview {
			_, err = stack.Preview(ctx)
		} else {
			_, err = stack.Up(ctx)
		}
		return err
	}, err
}

func component(dir string, work workload) pulumi.RunFunc {
	return func(ctx *pulumi.Context) (err error) {
		if work.kustomization == "" {
			_, err = yaml.NewConfigGroup(ctx, "bench", &yaml.ConfigGroupArgs{
				Files: pulumi.ToStringArray([]string{filepath.Join(dir, manifests, "*.yaml")}),
			})
			return err
		}
		_, err = kustomize.NewDirectory(ctx, "bench", &kustomize.DirectoryArgs{
			Directory: pulumi.String(work.kustomization),
			Namespace: pulumi.String(work.namespace),
			SkipAwait: pulumi.Bool(true), // no other tool in the benchmark waits for pods
		})
		return err
	}
}

// stockCLI is an auto.PulumiCommand that runs the stock CLI in the lab's environment, without the user's.
type stockCLI struct{ lab *lab }

func (stockCLI) Version() semver.Version { return sdk.Version }

func (c stockCLI) Run(ctx context.Context, dir string, stdin io.Reader, _, _ []io.Writer, env []string, args ...string,
) (string, string, int, error) {
	cmd := c.lab.command(ctx, filepath.Join(c.lab.tools, "pulumi"), append(args, "--non-interactive")...)
	var stdout, stderr bytes.Buffer
	cmd.Dir, cmd.Stdin, cmd.Stdout, cmd.Stderr = dir, stdin, &stdout, &stderr
	cmd.Env = append(append(cmd.Env, env...),
		"PULUMI_AUTOMATION_API=true",
		"PULUMI_CONFIG_PASSPHRASE=bench",
		"PULUMI_SKIP_UPDATE_CHECK=true",
		"PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION=true",
	)
	err := cmd.Run()
	return stdout.String(), stderr.String(), cmd.ProcessState.ExitCode(), err
}
