// Package provider is the Pulumi resource provider of kdeploy's stacks, for the packages kubernetes and kdeploy.
// Its Diff is the plan, and its Create and Update are the planned writes. It runs in the engine's process, because
// the components that it hosts read Helm's settings from the environment.
package provider

import (
	"context"
	"fmt"
	"net"
	"path"
	"sync/atomic"

	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"
	pulumirpc "github.com/pulumi/pulumi/sdk/v3/proto/go"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/types/known/emptypb"
	"google.golang.org/protobuf/types/known/structpb"

	"github.com/kdeploy/kdeploy/internal/object"
	"github.com/kdeploy/kdeploy/internal/pulumi/checkpoint"
	"github.com/kdeploy/kdeploy/stacks/report"
)

// Version is the one that the linked Kubernetes SDK asks for.
const Version = "4.32.0"

// maxMessageSize is what Pulumi allows its own providers.
const maxMessageSize = 400 << 20

// Plan is what one update of one stack is to do.
type Plan struct {
	// Actions has an entry for each member of the stack.
	Actions map[object.ID]report.Action
	// Apply carries out a member's planned write. It is called concurrently.
	Apply func(context.Context, object.ID) error
}

// Server serves one update.
type Server struct {
	pulumirpc.UnimplementedResourceProviderServer
	plan          Plan
	grpc          *grpc.Server
	port          int
	engineAddress atomic.Pointer[string]
}

// Serve listens on loopback until Stop.
func Serve(plan Plan) (*Server, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, fmt.Errorf("listen on loopback for the Pulumi engine: %w", err)
	}
	s := &Server{plan: plan, grpc: grpc.NewServer(grpc.MaxRecvMsgSize(maxMessageSize)), port: listener.Addr().(*net.TCPAddr).Port}
	pulumirpc.RegisterResourceProviderServer(s.grpc, s)
	go func() { _ = s.grpc.Serve(listener) }() // ends with Stop
	return s, nil
}

// Env makes the engine attach to this server instead of starting plugins.
func (s *Server) Env() string {
	return fmt.Sprintf("PULUMI_DEBUG_PROVIDERS=kubernetes:%d,kdeploy:%[1]d", s.port)
}

// Stop ends the server and its calls.
func (s *Server) Stop() { s.grpc.Stop() }

// Attach learns where the engine listens.
func (s *Server) Attach(_ context.Context, request *pulumirpc.PluginAttach) (*emptypb.Empty, error) {
	s.engineAddress.Store(&request.Address)
	return &emptypb.Empty{}, nil
}

// GetPluginInfo implements the provider protocol.
func (*Server) GetPluginInfo(context.Context, *emptypb.Empty) (*pulumirpc.PluginInfo, error) {
	return &pulumirpc.PluginInfo{Version: Version}, nil
}

// Configure implements the provider protocol. There is nothing to configure: kdeploy has the connection.
func (*Server) Configure(context.Context, *pulumirpc.ConfigureRequest) (*pulumirpc.ConfigureResponse, error) {
	return &pulumirpc.ConfigureResponse{AcceptSecrets: true}, nil
}

// Check accepts the inputs, which kdeploy has validated.
func (*Server) Check(_ context.Context, request *pulumirpc.CheckRequest) (*pulumirpc.CheckResponse, error) {
	return &pulumirpc.CheckResponse{Inputs: request.GetNews()}, nil
}

// Diff answers from the plan, and not by comparing inputs. So drift is an update, and what admission changes is none.
func (s *Server) Diff(_ context.Context, request *pulumirpc.DiffRequest) (*pulumirpc.DiffResponse, error) {
	id, err := s.member(request.GetUrn(), request.GetNews())
	switch action := s.plan.Actions[id]; {
	case err != nil:
		return nil, err
	case action == report.Same:
		return &pulumirpc.DiffResponse{Changes: pulumirpc.DiffResponse_DIFF_NONE}, nil
	case action == report.Replace:
		// The engine needs some property to blame. Create then replaces the object.
		return &pulumirpc.DiffResponse{Changes: pulumirpc.DiffResponse_DIFF_SOME, Replaces: []string{"metadata"}}, nil
	default:
		return &pulumirpc.DiffResponse{Changes: pulumirpc.DiffResponse_DIFF_SOME}, nil
	}
}

// Create adds an object to the stack. If it only moves here from another stack, nothing is written.
func (s *Server) Create(ctx context.Context, request *pulumirpc.CreateRequest) (*pulumirpc.CreateResponse, error) {
	id, err := s.apply(ctx, request.GetUrn(), request.GetProperties())
	if err != nil {
		return nil, err
	}
	return &pulumirpc.CreateResponse{Id: path.Join(id.Namespace, id.Name), Properties: outputs(id, request.GetProperties())}, nil
}

// Update writes the planned object.
func (s *Server) Update(ctx context.Context, request *pulumirpc.UpdateRequest) (*pulumirpc.UpdateResponse, error) {
	id, err := s.apply(ctx, request.GetUrn(), request.GetNews())
	if err != nil {
		return nil, err
	}
	return &pulumirpc.UpdateResponse{Properties: outputs(id, request.GetNews())}, nil
}

// Delete never touches the cluster. The engine gets to delete a resource only after its object has been
// pruned, replaced or handed over, or when the object is wanted under another URN.
func (*Server) Delete(context.Context, *pulumirpc.DeleteRequest) (*emptypb.Empty, error) {
	return &emptypb.Empty{}, nil
}

func (s *Server) apply(ctx context.Context, urn string, inputs *structpb.Struct) (object.ID, error) {
	id, err := s.member(urn, inputs)
	if err != nil || s.plan.Actions[id] == report.Same {
		return id, err
	}
	return id, s.plan.Apply(ctx, id)
}

func (s *Server) member(urn string, inputs *structpb.Struct) (object.ID, error) {
	text := func(fields *structpb.Struct, key string) string { return fields.GetFields()[key].GetStringValue() }
	metadata := inputs.GetFields()["metadata"].GetStructValue()
	id := checkpoint.ObjectID(resource.URN(urn), text(metadata, "namespace"), text(metadata, "name"))
	if _, planned := s.plan.Actions[id]; !planned {
		return id, fmt.Errorf("%s is not in the plan", id)
	}
	return id, nil
}

// outputs identify the object. A second copy of its body would double the checkpoint.
func outputs(id object.ID, inputs *structpb.Struct) *structpb.Struct {
	if id.IsCRD() {
		return inputs
	}
	metadata := map[string]*structpb.Value{"name": structpb.NewStringValue(id.Name)}
	if id.Namespace != "" {
		metadata["namespace"] = structpb.NewStringValue(id.Namespace)
	}
	return &structpb.Struct{Fields: map[string]*structpb.Value{
		"apiVersion": inputs.GetFields()["apiVersion"], "kind": inputs.GetFields()["kind"],
		"metadata": structpb.NewStructValue(&structpb.Struct{Fields: metadata}),
	}}
}
