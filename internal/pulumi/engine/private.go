package engine

import (
	"errors"
	"net"
	"net/netip"
	"os"
	"slices"
	"strconv"
	"syscall"
	_ "unsafe" // for go:linkname

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
)

// Pulumi makes its servers' listeners and options itself, so gRPC's defaults are the only way to reach them.
//
//go:linkname addGlobalServerOptions google.golang.org/grpc/internal.AddGlobalServerOptions
var addGlobalServerOptions any

var errOtherGRPC = errors.New("cannot set up the engine's ports with this version of gRPC; build with the one in kdeploy's go.mod")

// keepServersPrivate makes every gRPC server of this process refuse other processes. The engine, the program and
// the provider talk over loopback ports without a login, where any local user could read secrets or ask for writes.
func keepServersPrivate() error {
	add, ok := addGlobalServerOptions.(func(...grpc.ServerOption))
	if !ok {
		return errOtherGRPC
	}
	add(grpc.Creds(ownProcessOnly{insecure.NewCredentials()}))
	return nil
}

type ownProcessOnly struct {
	credentials.TransportCredentials
}

// ServerHandshake accepts a connection if its other end is among this process's open files.
func (o ownProcessOnly) ServerHandshake(conn net.Conn) (net.Conn, credentials.AuthInfo, error) {
	files, err := os.ReadDir("/dev/fd")
	if err != nil {
		return nil, nil, err
	}
	isOtherEnd := func(file os.DirEntry) bool {
		fd, _ := strconv.Atoi(file.Name())
		return addressOf(syscall.Getsockname(fd)) == conn.RemoteAddr().String() && addressOf(syscall.Getpeername(fd)) == conn.LocalAddr().String()
	}
	if !slices.ContainsFunc(files, isOtherEnd) {
		return nil, nil, errors.New("the connection is from another process")
	}
	return o.TransportCredentials.ServerHandshake(conn)
}

// addressOf is empty for a file that is no IPv4 socket.
func addressOf(address syscall.Sockaddr, _ error) string {
	if inet, ok := address.(*syscall.SockaddrInet4); ok {
		return netip.AddrPortFrom(netip.AddrFrom4(inet.Addr), uint16(inet.Port)).String()
	}
	return ""
}
