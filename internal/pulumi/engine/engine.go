// Package engine runs Pulumi stacks through the Automation API, with the
// engine and the Kubernetes provider that are linked into this binary.
//
// Objects pass through Pulumi by reference. The engine and the provider see an
// object's identity, and when the provider applies it, the planned body is sent in its place.
package engine

import (
	"context"
	"errors"
	"fmt"

	"github.com/pulumi/pulumi/sdk/v3/go/auto"
	"github.com/pulumi/pulumi/sdk/v3/go/auto/optup"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"github.com/kdeploy/kdeploy/internal/object"
	"github.com/kdeploy/kdeploy/programs"
)

// openSteps bounds the engine's steps in flight. They wait for kdeploy's client, which has its own bound.
const openSteps = 128

// Program is the kind of resource that holds a stack's members.
type Program string

// The programs.
const (
	ConfigFile Program = "ConfigFile"
	Directory  Program = "Directory"
	Chart      Program = "Chart"
	CRDShard   Program = "CRDShard"
)

// Member is a reference to an object.
type Member struct {
	object.ID
	Version string
	// Digest stands for a CRD's content.
	Digest string
}

// Stack is one update of one stack.
type Stack struct {
	Project, Name string
	Program       Program
	// Component names the resource that holds the members.
	Component string
	Members   []Member
	// KubeVersion is the cluster's, such as v1.34.3.
	KubeVersion string
	// Apply writes a member's planned body. It is called concurrently.
	Apply func(context.Context, object.ID) error
	// Log takes the engine's output, a line at a time.
	Log func(string)
}

// Up runs the stack from an empty state, so that the engine creates every
// member and can delete none, and returns the checkpoint that results.
func Up(ctx context.Context, stack Stack) (checkpoint []byte, err error) {
	folder, err := NewFolder(stack.Project)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, folder.Remove()) }()
	if err := folder.prepareStack(stack.Name); err != nil {
		return nil, err
	}

	serve := serveGateway
	if stack.Program == CRDShard {
		serve = serveCRDProvider
	}
	env, stop, err := serve(folder, stack)
	if err != nil {
		return nil, fmt.Errorf("listen on loopback for the Pulumi engine: %w", err)
	}
	defer stop()
	program, err := stack.program(folder)
	if err != nil {
		return nil, err
	}

	cli := &command{folder: folder, log: stack.Log}
	workspace, err := auto.NewLocalWorkspace(ctx, auto.WorkDir(folder.dir), auto.Pulumi(cli), auto.Program(program), auto.EnvVars(env))
	if err != nil {
		return nil, err
	}
	selected, err := auto.SelectStack(ctx, stack.Name, workspace)
	if err != nil {
		return nil, err
	}
	if _, err := selected.Up(ctx, optup.Parallel(openSteps), optup.ContinueOnError(), optup.SuppressOutputs()); err != nil {
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		return nil, fmt.Errorf("the embedded Pulumi engine failed: %s; run again with -v to see its output", cli.failure(err))
	}
	return folder.portableCheckpoint(stack.Name)
}

func (s Stack) program(folder *Folder) (pulumi.RunFunc, error) {
	if s.Program == CRDShard {
		digests := make(map[string]string, len(s.Members))
		for _, member := range s.Members {
			digests[member.Name] = member.Digest
		}
		return programs.CRDShard(digests), nil
	}
	references, err := referencesTo(s.Members)
	if err != nil {
		return nil, err
	}
	// The paths are relative to the engine's folder, which keeps this machine out of the state.
	files := map[string]string{"source/objects.yaml": references}
	program := programs.ConfigFile(s.Component, "source/objects.yaml")
	switch s.Program {
	case Directory:
		files["source/kustomization.yaml"] = "resources: [objects.yaml]\n"
		if len(s.Members) == 0 {
			files["source/kustomization.yaml"] = "resources: []\nnamespace: default\n"
		}
		program = programs.Directory(s.Component, "./source")
	case Chart:
		files["source/Chart.yaml"] = "apiVersion: v2\nname: source\nversion: 1.0.0\n"
		files["source/templates/objects.yaml"] = `{{ .Files.Get "objects.yaml" }}`
		program = programs.Chart(s.Component, "./source")
	}
	return program, folder.write(files)
}
