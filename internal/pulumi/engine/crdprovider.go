package engine

import (
	"context"
	"errors"
	"fmt"
	"net"

	pulumirpc "github.com/pulumi/pulumi/sdk/v3/proto/go"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/kdeploy/kdeploy/internal/object"
)

// serveCRDProvider runs kdeploy's own provider in this process, which holds the CRDs' bodies.
func serveCRDProvider(_ *Folder, stack Stack) (env map[string]string, stop func(), err error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, nil, err
	}
	server := grpc.NewServer()
	pulumirpc.RegisterResourceProviderServer(server, &crdProvider{apply: stack.Apply})
	go func() { _ = server.Serve(listener) }() // ends with Stop
	return map[string]string{providersVariable: fmt.Sprintf("kdeploy:%d", listener.Addr().(*net.TCPAddr).Port)}, server.Stop, nil
}

// crdProvider only creates, because every update starts from an empty state.
type crdProvider struct {
	pulumirpc.UnimplementedResourceProviderServer
	apply func(context.Context, object.ID) error
}

func (*crdProvider) Attach(context.Context, *pulumirpc.PluginAttach) (*emptypb.Empty, error) {
	return &emptypb.Empty{}, nil
}

func (*crdProvider) GetPluginInfo(context.Context, *emptypb.Empty) (*pulumirpc.PluginInfo, error) {
	return &pulumirpc.PluginInfo{Version: "1.0.0"}, nil
}

func (*crdProvider) Configure(context.Context, *pulumirpc.ConfigureRequest) (*pulumirpc.ConfigureResponse, error) {
	return &pulumirpc.ConfigureResponse{}, nil
}

func (*crdProvider) Check(_ context.Context, request *pulumirpc.CheckRequest) (*pulumirpc.CheckResponse, error) {
	return &pulumirpc.CheckResponse{Inputs: request.GetNews()}, nil
}

func (p *crdProvider) Create(ctx context.Context, request *pulumirpc.CreateRequest) (*pulumirpc.CreateResponse, error) {
	kind, name := object.CRDKind(), request.GetProperties().GetFields()["name"].GetStringValue()
	if err := p.apply(ctx, object.ID{Group: kind.Group, Kind: kind.Kind, Name: name}); err != nil {
		return nil, errors.New("it was not applied") // kdeploy reports the cause itself
	}
	return &pulumirpc.CreateResponse{Id: name, Properties: request.GetProperties()}, nil
}
