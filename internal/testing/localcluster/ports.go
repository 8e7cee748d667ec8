package localcluster

import (
	"errors"
	"math/rand/v2"
	"net"
	"strconv"
)

type ports struct{ etcd, etcdPeer, apiServer, kubelet int }

// freePorts picks from below the range that systems give to outgoing connections, one of which could
// otherwise take a port before its server has started, or while it restarts.
func freePorts() (ports, error) {
	const first, count = 10000, 20000
	var free []int
	for _, offset := range rand.Perm(count) {
		listener, err := net.Listen("tcp", loopback(first+offset))
		if err != nil {
			continue
		}
		if err := listener.Close(); err != nil {
			return ports{}, err
		}
		if free = append(free, first+offset); len(free) == 4 {
			return ports{free[0], free[1], free[2], free[3]}, nil
		}
	}
	return ports{}, errors.New("no free port on 127.0.0.1")
}

func loopback(port int) string { return "127.0.0.1:" + strconv.Itoa(port) }
