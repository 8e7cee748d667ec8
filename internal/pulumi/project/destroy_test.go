package project

import (
	"context"
	"errors"
	"fmt"
	"net"
	"path/filepath"
	"sync/atomic"
	"testing"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	pulumirpc "github.com/pulumi/pulumi/sdk/v3/proto/go"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/kdeploy/kdeploy/internal/testing/localcluster"
	"github.com/kdeploy/kdeploy/internal/testing/testserver"
)

// languageHost runs a Go program as Pulumi's own host does, so that it lives until the engine is done.
type languageHost struct {
	pulumirpc.UnimplementedLanguageRuntimeServer
	program pulumi.RunFunc
}

func (languageHost) GetRequiredPackages(context.Context, *pulumirpc.GetRequiredPackagesRequest) (*pulumirpc.GetRequiredPackagesResponse, error) {
	return &pulumirpc.GetRequiredPackagesResponse{}, nil
}

func (languageHost) GetPluginInfo(context.Context, *emptypb.Empty) (*pulumirpc.PluginInfo, error) {
	return &pulumirpc.PluginInfo{Version: "1.0.0"}, nil
}

func (h languageHost) Run(_ context.Context, r *pulumirpc.RunRequest) (*pulumirpc.RunResponse, error) {
	return &pulumirpc.RunResponse{}, pulumi.RunErr(h.program, func(info *pulumi.RunInfo) {
		info.Project, info.Stack, info.Config, info.DryRun = r.Project, r.Stack, r.Config, r.DryRun
		info.MonitorAddr, info.EngineAddr = r.MonitorAddress, r.Args[0]
	})
}

func TestADestroyRunsDeleteHooksAndDeletesOnlyWhatItShowed(t *testing.T) {
	var deleted atomic.Int32
	var grown atomic.Bool
	program := func(ctx *pulumi.Context) error {
		hook, err := ctx.RegisterResourceHook("count", func(*pulumi.ResourceHookArgs) error { deleted.Add(1); return nil }, nil)
		if zone, _ := ctx.GetConfig("infra:zone"); err != nil || zone != "east" {
			return errors.Join(err, errors.New("the config is missing"))
		}
		_, err = stash(ctx, "a", 1, pulumi.ResourceHooks(&pulumi.ResourceHookBinding{BeforeDelete: []*pulumi.ResourceHook{hook}}))
		if err == nil && grown.Load() {
			_, err = stash(ctx, "b", 1)
		}
		return err
	}
	f := newFixture(t, nil)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	f.must(err)
	server := grpc.NewServer()
	pulumirpc.RegisterLanguageRuntimeServer(server, languageHost{program: program})
	go func() { _ = server.Serve(listener) }()
	defer server.Stop()
	stockCLI, err := localcluster.Tool("pulumi")
	f.must(err)
	t.Setenv("PATH", filepath.Dir(stockCLI))
	t.Setenv(passphraseVariable, "correct horse")
	f.config.State.SecretsProvider = ""
	f.source.Pulumi, f.opts.Config = ".", map[string]any{"zone": "east"}
	testserver.WriteFiles(t, f.config.Dir, map[string]string{"Pulumi.yaml": fmt.Sprintf("{name: infra, runtime: {name: client, options: {address: %q}}}", listener.Addr())})

	f.create()
	plan, err := f.stack().PlanDestroy(f.read(), "")
	f.must(err)
	grown.Store(true)
	f.must(f.apply(&Plan{}))
	f.opts.Config = nil
	f.fails(f.stack().Destroy(t.Context(), plan, f.opts), "Stash/b has joined the stack")

	gone := f.stack()
	gone.dir = t.TempDir()
	_, err = gone.PlanDestroy(f.read(), "")
	f.fails(err, "Stash/a has delete hooks")

	plan, err = f.stack().PlanDestroy(f.read(), "")
	f.must(err)
	f.must(f.stack().Destroy(t.Context(), plan, f.opts))
	f.equal("the hooks that ran, and what is left", fmt.Sprint(deleted.Load(), " ", f.resources()), "1 ")
}
