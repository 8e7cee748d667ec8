package plugin

import (
	"context"
	"strings"

	pulumirpc "github.com/pulumi/pulumi/sdk/v3/proto/go"
	grpcstatus "google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/kdeploy/kdeploy/internal/ui"
)

// escape keeps a chart's or a server's words from acting on a terminal or a CI log, since Pulumi prints them as they are.
// It also disables Pulumi's colour tags, which vanish in its output and could so hide a command.
func escape(text string) string { return ui.Escape(strings.ReplaceAll(text, "<{%", `<{\%`)) }

// escaping escapes the errors of every call that reads the config or runs an operation.
type escaping struct{ *server }

func (e escaping) Check(ctx context.Context, request *pulumirpc.CheckRequest) (*pulumirpc.CheckResponse, error) {
	return escaped(e.server.Check(ctx, request))
}

func (e escaping) Create(ctx context.Context, request *pulumirpc.CreateRequest) (*pulumirpc.CreateResponse, error) {
	return escaped(e.server.Create(ctx, request))
}

func (e escaping) Update(ctx context.Context, request *pulumirpc.UpdateRequest) (*pulumirpc.UpdateResponse, error) {
	return escaped(e.server.Update(ctx, request))
}

func (e escaping) Read(ctx context.Context, request *pulumirpc.ReadRequest) (*pulumirpc.ReadResponse, error) {
	return escaped(e.server.Read(ctx, request))
}

func (e escaping) Delete(ctx context.Context, request *pulumirpc.DeleteRequest) (*emptypb.Empty, error) {
	return escaped(e.server.Delete(ctx, request))
}

// escaped keeps the details of a gRPC error.
func escaped[T any](response T, err error) (T, error) {
	if err == nil {
		return response, nil
	}
	failure := grpcstatus.Convert(err).Proto()
	failure.Message = escape(failure.Message)
	return response, grpcstatus.ErrorProto(failure)
}
