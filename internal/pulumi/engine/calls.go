package engine

import (
	"context"
	_ "unsafe" // for go:linkname

	pulumirpc "github.com/pulumi/pulumi/sdk/v3/proto/go"
	"google.golang.org/grpc"
)

// windowSize is fixed, since gRPC otherwise measures the bandwidth with a ping for nearly every message.
const windowSize = 16 << 20

//go:linkname addGlobalDialOptions google.golang.org/grpc/internal.AddGlobalDialOptions
var addGlobalDialOptions any

// lightenCalls cuts the cost of the calls between the program, the engine and the provider. Each object takes three.
func lightenCalls() error {
	addToClients, isDial := addGlobalDialOptions.(func(...grpc.DialOption))
	addToServers, isServer := addGlobalServerOptions.(func(...grpc.ServerOption))
	if !isDial || !isServer {
		return errOtherGRPC
	}
	addToClients(grpc.WithChainUnaryInterceptor(dropSourcePositions), grpc.WithStaticStreamWindowSize(windowSize), grpc.WithStaticConnWindowSize(windowSize))
	addToServers(grpc.StaticStreamWindowSize(windowSize), grpc.StaticConnWindowSize(windowSize))
	return nil
}

// dropSourcePositions keeps a resource's stack trace out of the engine's events and the checkpoint.
// It names files on the machine that built kdeploy, and is larger than most objects.
func dropSourcePositions(ctx context.Context, method string, request, reply any, conn *grpc.ClientConn, invoke grpc.UnaryInvoker, opts ...grpc.CallOption) error {
	if resource, ok := request.(*pulumirpc.RegisterResourceRequest); ok {
		resource.SourcePosition, resource.StackTrace, resource.ParentStackTraceHandle = nil, nil, ""
	}
	return invoke(ctx, method, request, reply, conn, opts...)
}
