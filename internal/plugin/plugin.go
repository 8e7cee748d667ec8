// Package plugin is the Pulumi provider pulumi-resource-kdeploy, whose one resource is a deployment.
package plugin

import (
	"context"
	"sync"

	"github.com/blang/semver"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi/provider"
	pulumirpc "github.com/pulumi/pulumi/sdk/v3/proto/go"
	"google.golang.org/protobuf/types/known/emptypb"
)

// Name is that under which the binary is the provider.
const Name = "pulumi-resource-kdeploy"

type server struct {
	pulumirpc.UnimplementedResourceProviderServer
	version string
	// cancelled ends when the engine asks for that.
	cancelled <-chan struct{}
	cancel    func()

	mu   sync.Mutex
	host *provider.HostClient
	// previews are what Check has found for Diff, by URN, and nil where it could not look.
	previews map[string]*outcome
	// live are the deployments, and liveStacks their Pulumi projects, that the program still has. No Delete touches them.
	live       map[place]bool
	liveStacks []string
	// notTakenOver are the names of the deployments whose up has failed before it could store its token.
	notTakenOver map[string]bool
	warned       map[[2]string]bool
}

// Serve returns once the engine is done with the provider. The end of ctx stops the runs in good order.
func Serve(ctx context.Context, version string) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	parsed, _ := semver.ParseTolerant(version) // a build without a tag is 0.0.0
	return provider.Main("kdeploy", func(host *provider.HostClient) (pulumirpc.ResourceProviderServer, error) {
		return escaping{&server{
			version: parsed.String(), cancelled: ctx.Done(), cancel: cancel, host: host,
			previews: map[string]*outcome{}, live: map[place]bool{}, notTakenOver: map[string]bool{}, warned: map[[2]string]bool{},
		}}, nil
	})
}

func (s *server) GetPluginInfo(context.Context, *emptypb.Empty) (*pulumirpc.PluginInfo, error) {
	return &pulumirpc.PluginInfo{Version: s.version}, nil
}

func (s *server) Attach(_ context.Context, request *pulumirpc.PluginAttach) (_ *emptypb.Empty, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.host, err = provider.NewHostClient(request.Address)
	return &emptypb.Empty{}, err
}

func (*server) Configure(context.Context, *pulumirpc.ConfigureRequest) (*pulumirpc.ConfigureResponse, error) {
	return &pulumirpc.ConfigureResponse{AcceptSecrets: true, SupportsPreview: true}, nil
}

// DiffConfig never replaces the provider, which would replace its resources.
func (*server) DiffConfig(context.Context, *pulumirpc.DiffRequest) (*pulumirpc.DiffResponse, error) {
	return &pulumirpc.DiffResponse{Changes: pulumirpc.DiffResponse_DIFF_UNKNOWN}, nil
}

func (s *server) Cancel(context.Context, *emptypb.Empty) (*emptypb.Empty, error) {
	s.cancel()
	return &emptypb.Empty{}, nil
}
