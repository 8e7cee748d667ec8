package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	pulumirpc "github.com/pulumi/pulumi/sdk/v3/proto/go"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/emptypb"
)

func TestTheEnginesPortsAnswerNoOtherProcess(t *testing.T) {
	t.Parallel()
	p := newProject(t, map[string]string{"a.yaml": configMaps("a", 1)})
	p.sources("{name: app, files: a.yaml}")
	run, resume := p.startPausedAt("/a-0", "up")
	ports := listeningPorts(t, append(run.children(), run.Process.Pid))
	if len(ports) < 3 {
		t.Errorf("found the ports %v, want at least the provider's, the program's and the engine's", ports)
	}
	for _, port := range ports {
		conn, err := grpc.NewClient(fmt.Sprint("127.0.0.1:", port), grpc.WithTransportCredentials(insecure.NewCredentials()))
		must(t, err)
		// A server that is no provider would answer too, with Unimplemented.
		if _, err := pulumirpc.NewResourceProviderClient(conn).GetPluginInfo(t.Context(), &emptypb.Empty{}); status.Code(err) != codes.Unavailable {
			t.Errorf("port %d answered: %v", port, err)
		}
		must(t, conn.Close())
	}
	resume()
	run.exits(0)
}

func listeningPorts(t *testing.T, pids []int) (ports []uint64) {
	open := map[string]bool{}
	for _, pid := range pids {
		files, err := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", pid))
		must(t, err)
		for _, file := range files {
			target, _ := os.Readlink(file) // it may have been closed since
			open[target] = true
		}
	}
	table, err := os.ReadFile("/proc/net/tcp")
	must(t, err)
	for row := range strings.Lines(string(table)) {
		const address, state, inode, listening = 1, 3, 9, "0A"
		if columns := strings.Fields(row); columns[state] == listening && open["socket:["+columns[inode]+"]"] {
			_, hex, _ := strings.Cut(columns[address], ":")
			port, err := strconv.ParseUint(hex, 16, 16)
			must(t, err)
			ports = append(ports, port)
		}
	}
	return ports
}
