package localcluster

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	realNodeName = "node"
	realNodeIP   = "10.244.0.1"
	podRange     = "10.244.0.0/24"
	podBridge    = "cni0"

	// privateDir is a tmpfs that only the node's namespaces see, so its files end with them.
	privateDir       = "/run"
	containerdSocket = privateDir + "/containerd/containerd.sock"
)

// CheckRealNode returns an error that says why this machine cannot run a real node, or nil if it can.
func CheckRealNode() error {
	err := checkIsolation()
	if err == nil {
		err = checkNodePrograms()
	}
	if err != nil {
		return fmt.Errorf("no real node can run here: %w; see docs/development.md", err)
	}
	return nil
}

func checkNodePrograms() error {
	for _, name := range []string{"containerd", "ctr", "runc", "iptables", "ip"} {
		if _, err := exec.LookPath(name); err != nil {
			return fmt.Errorf("%s is not on PATH", name)
		}
	}
	for _, name := range []string{"kubelet", "kube-proxy"} {
		if _, err := Tool(name); err != nil {
			return err
		}
	}
	if _, err := cniPluginDir(); err != nil {
		return err
	}
	_, err := staticBusybox()
	return err
}

func cniPluginDir() (string, error) {
	dirs := []string{"/usr/lib/cni", "/usr/libexec/cni", "/opt/cni/bin"}
	for _, dir := range dirs {
		if _, err := exec.LookPath(filepath.Join(dir, "bridge")); err == nil {
			return dir, nil
		}
	}
	return "", fmt.Errorf("the CNI plugins are in none of %v", dirs)
}

// RunWithRealNode calls run with a cluster whose one node has a real kubelet, containerd and kube-proxy, and
// returns run's exit code. The node has the images localhost/busybox:1 and localhost/busybox:2.
//
// Call it first in main or TestMain: it starts this program again in private namespaces, and only that copy
// calls run. There, pods and Services can be reached by address, and nothing outside the cluster can.
// All of it ends when this process does.
func RunWithRealNode(ctx context.Context, run func(*Cluster) int) (int, error) {
	if !isIsolated() {
		if err := CheckRealNode(); err != nil {
			return 0, err
		}
		return runIsolated()
	}
	if err := prepareNamespaces(ctx); err != nil {
		return 0, fmt.Errorf("prepare the node's namespaces: %w", err)
	}
	c, err := startIn(ctx, privateDir, true)
	if err != nil {
		return 0, err
	}
	code := run(c)
	// The kernel removes all else with the namespaces.
	c.processes.stop()
	return code, deleteContainers(ctx)
}

// deleteContainers is for their cgroups, which would stay behind empty.
func deleteContainers(ctx context.Context) error {
	const root = "--root=" + privateDir + "/containerd/runc/k8s.io"
	ids, err := exec.CommandContext(ctx, "runc", root, "list", "--quiet").Output()
	if err != nil {
		return fmt.Errorf("list the containers: %w", err)
	}
	for id := range strings.FieldsSeq(string(ids)) {
		_ = exec.CommandContext(ctx, "runc", root, "delete", "--force", id).Run() // its shim may be deleting it too
	}
	return nil
}

func (c *Cluster) startRealNode(ctx context.Context) error {
	if err := c.startContainerd(ctx); err != nil {
		return err
	}
	for _, image := range []Image{
		{Name: pauseImage, Entrypoint: []string{"sleep", "infinity"}},
		{Name: "localhost/busybox:1"},
		{Name: "localhost/busybox:2"},
	} {
		if err := c.LoadImage(ctx, image); err != nil {
			return err
		}
	}
	if err := c.startKubelet(); err != nil {
		return err
	}
	err := c.processes.start("kube-proxy",
		"--kubeconfig="+controllersConfig,
		"--cluster-cidr="+podRange,
		"--conntrack-max-per-core=0", // that limit is machine-wide
		"--oom-score-adj=0",
	)
	if err != nil {
		return err
	}
	return c.await(ctx, "the node and controllers", c.realNodeReady)
}

func (c *Cluster) startContainerd(ctx context.Context) error {
	plugins, err := cniPluginDir()
	if err != nil {
		return err
	}
	config := fmt.Appendf(nil, `version = 2
root = "%[1]s/containerd"
[plugins."io.containerd.internal.v1.opt"]
  path = "%[1]s/opt"
[plugins."io.containerd.grpc.v1.cri"]
  sandbox_image = %[2]q
  disable_cgroup = true
  disable_apparmor = true
  restrict_oom_score_adj = true
[plugins."io.containerd.grpc.v1.cri".cni]
  bin_dir = %[3]q
  conf_dir = %[1]q
`, c.dir, pauseImage, plugins)
	network := fmt.Appendf(nil, `{"cniVersion": "1.0.0", "name": "pods", "plugins": [{
  "type": "bridge", "bridge": %q, "hairpinMode": true,
  "ipam": {"type": "host-local", "subnet": %q, "gateway": %[3]q, "routes": [{"dst": %[4]q, "gw": %[3]q}]}
}]}`, podBridge, podRange, realNodeIP, serviceRange)
	if err := errors.Join(c.writeFile("containerd.toml", config), c.writeFile("pods.conflist", network)); err != nil {
		return err
	}
	if err := c.processes.startProgram("containerd", "--config=containerd.toml"); err != nil {
		return err
	}
	return c.await(ctx, "containerd", func(context.Context) error {
		_, err := os.Stat(containerdSocket)
		return err
	})
}

func (c *Cluster) startKubelet() error {
	config := fmt.Appendf(nil, `apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
containerRuntimeEndpoint: unix://%s
tlsCertFile: %s
tlsPrivateKeyFile: %s
authentication: {x509: {clientCAFile: %s}}
volumePluginDir: volume-plugins
# There is no DNS. A lookup fails at once, and no pod gets a warning that the setting is missing.
resolvConf: ""
clusterDNS: [127.0.0.1]
# It manages none of the machine's cgroups, and does not mind its swap or a full disk.
cgroupsPerQOS: false
enforceNodeAllocatable: []
oomScoreAdj: 0
failSwapOn: false
evictionHard: {memory.available: 100Mi}
imageGCHighThresholdPercent: 100
`, containerdSocket, certFile, keyFile, clientCertFile)
	if err := c.writeFile("kubelet.yaml", config); err != nil {
		return err
	}
	return c.processes.start("kubelet", "--config=kubelet.yaml", "--kubeconfig="+controllersConfig, "--node-ip="+realNodeIP)
}

func (c *Cluster) realNodeReady(ctx context.Context) error {
	node, err := c.client.CoreV1().Nodes().Get(ctx, realNodeName, metav1.GetOptions{})
	if err != nil {
		return err
	}
	if !slices.ContainsFunc(node.Status.Conditions, func(condition corev1.NodeCondition) bool {
		return condition.Type == corev1.NodeReady && condition.Status == corev1.ConditionTrue
	}) {
		return fmt.Errorf("the node is not ready: %v", node.Status.Conditions)
	}
	_, err = c.client.CoreV1().ServiceAccounts(metav1.NamespaceDefault).Get(ctx, "default", metav1.GetOptions{})
	return err
}
