package localcluster

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"
)

// TestCluster shares one cluster among behaviours, since each start takes seconds.
func TestCluster(t *testing.T) {
	c, err := Start(t.Context())
	must(t, err)
	t.Cleanup(func() {
		must(t, errors.Join(c.Stop(), c.Stop()))
		must(t, leftovers(c.dir, c.ports))
	})
	for _, test := range []struct {
		name string
		run  func(*testing.T, *Cluster)
	}{
		{"a pod meets the fate that its label names", testFates},
		{"a pod is not taken for an earlier one of its name", testReusedNames},
		{"a claim is bound once a pod uses it, and its volume goes with it", testClaims},
		{"a ServiceAccount is known by its token and has no rights", testServiceAccount},
		{"the proxy streams a watch over HTTP2", testProxy},
		{"the proxy passes on a refusal of a request whose body is late", testProxyRefusal},
		{"a webhook edits or denies what it selects", testWebhook},
		{"a call to a webhook behind a Service goes nowhere", testServiceWebhook},
		{"Autopilot adjusts workloads in labelled namespaces", testAutopilot},
		{"Autopilot refuses what GKE refuses", testAutopilotRefusals},
		{"pods still start and go after a restart of the API server", testRestart},
	} {
		t.Run(test.name, func(t *testing.T) { test.run(t, c) })
	}
}

func testServiceAccount(t *testing.T, c *Cluster) {
	token, err := c.client.CoreV1().ServiceAccounts("default").CreateToken(t.Context(), "default",
		&authenticationv1.TokenRequest{}, metav1.CreateOptions{})
	must(t, err)
	config := c.RESTConfig()
	config.BearerToken = token.Status.Token
	_, err = kubernetes.NewForConfigOrDie(config).CoreV1().Secrets("default").List(t.Context(), metav1.ListOptions{})
	if !apierrors.IsForbidden(err) || !strings.Contains(err.Error(), "system:serviceaccount:default:default") {
		t.Fatalf("got %v, want the ServiceAccount forbidden", err)
	}
}

func testProxy(t *testing.T, c *Cluster) {
	var requests atomic.Int32
	kubeconfig, stop, err := c.Proxy(func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.ProtoMajor == 2 {
				requests.Add(1)
			}
			next.ServeHTTP(w, r)
		})
	})
	must(t, err)
	defer stop()
	config, err := clientcmd.BuildConfigFromFlags("", kubeconfig)
	must(t, err)
	configMaps := kubernetes.NewForConfigOrDie(config).CoreV1().ConfigMaps("default")

	watch, err := configMaps.Watch(t.Context(), metav1.ListOptions{FieldSelector: "metadata.name=watched", ResourceVersion: "0"})
	must(t, err)
	defer watch.Stop()
	_, err = configMaps.Create(t.Context(), &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "watched"}}, metav1.CreateOptions{})
	must(t, err)
	if event := <-watch.ResultChan(); event.Type != "ADDED" || requests.Load() != 2 {
		t.Fatalf("got event %q after %d HTTP/2 requests, want ADDED after 2", event.Type, requests.Load())
	}
}

func testProxyRefusal(t *testing.T, c *Cluster) {
	kubeconfig, stop, err := c.Proxy(func(next http.Handler) http.Handler { return next })
	must(t, err)
	defer stop()
	config, err := clientcmd.BuildConfigFromFlags("", kubeconfig)
	must(t, err)
	config.BearerToken = "wrong"

	late, sender := io.Pipe()
	time.AfterFunc(300*time.Millisecond, func() {
		_, _ = io.WriteString(sender, "{}")
		_ = sender.Close()
	})
	err = kubernetes.NewForConfigOrDie(config).CoreV1().RESTClient().Post().
		Namespace("default").Resource("configmaps").Body(late).Timeout(time.Minute).Do(t.Context()).Error()
	if !apierrors.IsUnauthorized(err) {
		t.Errorf("got %v, want the server's refusal", err)
	}
}

func testRestart(t *testing.T, c *Cluster) {
	must(t, c.RestartAPIServer(t.Context()))
	mustKubectl(t, c, "", "run", "after-restart", "--image=app")
	eventually(t, c, "Running", "get", "pod/after-restart", "-o=jsonpath={.status.phase}")
	mustKubectl(t, c, "", "delete", "pod/after-restart", "--timeout="+awaitTimeout.String())
}

func TestNothingOutlivesAKilledOwner(t *testing.T) {
	const role = "LOCALCLUSTER_TEST_OWNER"
	if os.Getenv(role) != "" {
		c, err := Start(t.Context())
		must(t, err)
		fmt.Println(c.ports.etcd, c.ports.etcdPeer, c.ports.apiServer, c.ports.kubelet, c.dir)
		_, _ = io.Copy(io.Discard, os.Stdin)
		return
	}
	owner := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	owner.Env = append(os.Environ(), role+"=1")
	_, err := owner.StdinPipe()
	must(t, err)
	stdout, err := owner.StdoutPipe()
	must(t, err)
	must(t, owner.Start())
	line, _ := bufio.NewReader(stdout).ReadString('\n')
	must(t, owner.Process.Kill())
	_ = owner.Wait()

	var dir string
	var p ports
	if _, err := fmt.Sscan(line, &p.etcd, &p.etcdPeer, &p.apiServer, &p.kubelet, &dir); err != nil {
		t.Fatalf("the owner said %q: %v", line, err)
	}
	observer := &Cluster{processes: &processGroup{}}
	must(t, observer.await(t.Context(), "the cluster to go", func(context.Context) error { return leftovers(dir, p) }))
}

func TestAMissingToolSaysHowToGetIt(t *testing.T) {
	t.Setenv("KDEPLOY_TEST_TOOLS", t.TempDir())
	if _, err := Start(t.Context()); err == nil || !strings.Contains(err.Error(), "run `make tools`") {
		t.Fatalf("got %v", err)
	}
}

func leftovers(dir string, p ports) error {
	if _, err := os.Stat(dir); !errors.Is(err, os.ErrNotExist) {
		return fmt.Errorf("%s is still there", dir)
	}
	for _, port := range []int{p.etcd, p.etcdPeer, p.apiServer, p.kubelet} {
		listener, err := net.Listen("tcp", loopback(port))
		if err != nil {
			return err
		}
		_ = listener.Close()
	}
	return nil
}

func kubectl(ctx context.Context, c *Cluster, stdin string, args ...string) (string, error) {
	path, err := Tool("kubectl")
	if err != nil {
		return "", err
	}
	cmd := exec.CommandContext(ctx, path, args...)
	cmd.Env = []string{"KUBECONFIG=" + c.Kubeconfig(), "HOME=" + c.dir}
	cmd.Stdin = strings.NewReader(stdin)
	output, err := cmd.CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("kubectl %v: %w: %s", args, err, output)
	}
	return string(output), nil
}

func mustKubectl(t *testing.T, c *Cluster, stdin string, args ...string) string {
	t.Helper()
	output, err := kubectl(t.Context(), c, stdin, args...)
	must(t, err)
	return output
}

// eventually repeats a kubectl command until it prints want.
func eventually(t *testing.T, c *Cluster, want string, args ...string) {
	t.Helper()
	must(t, c.await(t.Context(), strings.Join(args, " "), func(ctx context.Context) error {
		got, err := kubectl(ctx, c, "", args...)
		if err == nil && got != want {
			return fmt.Errorf("got %q, want %q", got, want)
		}
		return err
	}))
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
