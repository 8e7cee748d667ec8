package localcluster

import (
	"context"
	"net"
	"strconv"
)

const (
	apiServer = "kube-apiserver"

	serviceRange = "10.96.0.0/16"
	// apiServiceIP is the address of the Service "kubernetes", which is the first of the range.
	apiServiceIP = "10.96.0.1"
)

func (c *Cluster) startEtcd(ctx context.Context) error {
	clients, peers := "http://"+loopback(c.ports.etcd), "http://"+loopback(c.ports.etcdPeer)
	err := c.processes.start("etcd",
		"--data-dir=etcd",
		"--listen-client-urls="+clients,
		"--advertise-client-urls="+clients,
		"--listen-peer-urls="+peers,
		"--initial-advertise-peer-urls="+peers,
		"--initial-cluster=default="+peers,
		"--quota-backend-bytes="+strconv.FormatInt(8<<30, 10),
		"--unsafe-no-fsync", // the data does not outlive the process
		"--log-level=error",
	)
	if err != nil {
		return err
	}
	// An API server that finds no etcd backs off for seconds.
	return c.await(ctx, "etcd", func(ctx context.Context) error {
		conn, err := new(net.Dialer).DialContext(ctx, "tcp", loopback(c.ports.etcd))
		if err != nil {
			return err
		}
		return conn.Close()
	})
}

func (c *Cluster) startAPIServer(ctx context.Context) error {
	err := c.processes.start(apiServer, append(c.apiServerNetworkFlags(),
		"--etcd-servers=http://"+loopback(c.ports.etcd),
		"--secure-port="+strconv.Itoa(c.ports.apiServer),
		"--tls-cert-file="+certFile,
		"--tls-private-key-file="+keyFile,
		"--token-auth-file="+tokenFile,
		"--authorization-mode=RBAC",
		"--service-account-issuer=https://kubernetes.default.svc",
		"--service-account-key-file="+signingKeyFile,
		"--service-account-signing-key-file="+signingKeyFile,
		"--service-cluster-ip-range="+serviceRange,
		"--kubelet-preferred-address-types=InternalIP",
		"--allow-privileged",
		"--disable-admission-plugins=TaintNodesByCondition", // no node lifecycle controller would lift the taint
	)...)
	if err != nil {
		return err
	}
	return c.await(ctx, "the API server", func(ctx context.Context) error {
		return c.client.Discovery().RESTClient().Get().AbsPath("/readyz").Do(ctx).Error()
	})
}

func (c *Cluster) apiServerNetworkFlags() []string {
	if !c.realNode {
		return []string{
			"--bind-address=127.0.0.1",
			"--advertise-address=127.0.0.1",
			"--endpoint-reconciler-type=none", // an Endpoints object cannot hold a loopback address
		}
	}
	return []string{
		"--bind-address=0.0.0.0", // of the node's own network namespace
		"--advertise-address=" + realNodeIP,
		"--client-ca-file=" + clientCertFile,
		"--kubelet-client-certificate=" + clientCertFile,
		"--kubelet-client-key=" + clientKeyFile,
		// The server behind an APIService trusts these headers from the holder of this certificate.
		"--proxy-client-cert-file=" + clientCertFile,
		"--proxy-client-key-file=" + clientKeyFile,
		"--requestheader-client-ca-file=" + clientCertFile,
		"--requestheader-username-headers=X-Remote-User",
		"--requestheader-group-headers=X-Remote-Group",
		"--requestheader-extra-headers-prefix=X-Remote-Extra-",
	}
}

func (c *Cluster) startControllers() error {
	shared := []string{
		"--kubeconfig=" + controllersConfig,
		"--secure-port=0",
		"--leader-elect=false",
		"--kube-api-qps=200",
		"--kube-api-burst=400",
	}
	if err := c.processes.start("kube-scheduler", shared...); err != nil {
		return err
	}
	return c.processes.start("kube-controller-manager", append(shared,
		// On a busy machine that controller would take late heartbeats for dead nodes.
		"--controllers=*,-node-lifecycle-controller",
		"--root-ca-file="+certFile,
		"--service-account-private-key-file="+signingKeyFile,
		"--flex-volume-plugin-dir="+c.path("volume-plugins"), // it creates this folder, by default in /usr
	)...)
}
