package e2e

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/kdeploy/kdeploy/internal/testing/teststore"
	"github.com/kdeploy/kdeploy/stacks/report"
)

func adminKubeconfig(t *testing.T) (*clientcmdapi.Config, *clientcmdapi.Cluster, *clientcmdapi.AuthInfo) {
	config, err := clientcmd.LoadFromFile(cluster.Kubeconfig())
	must(t, err)
	current := config.Contexts[config.CurrentContext]
	return config, config.Clusters[current.Cluster], config.AuthInfos[current.AuthInfo]
}

func TestAKubeconfigInTwoFilesWithAnExecPluginAndAProxy(t *testing.T) {
	t.Parallel()
	config, server, user := adminKubeconfig(t)
	var tunnels atomic.Int32
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		tunnels.Add(1)
		upstream, err := net.Dial("tcp", strings.TrimPrefix(server.Server, "https://"))
		if err != nil {
			return
		}
		defer upstream.Close()
		client, _, err := http.NewResponseController(w).Hijack()
		if err != nil {
			return
		}
		_, _ = io.WriteString(client, "HTTP/1.1 200 OK\r\n\r\n")
		go func() { _, _ = io.Copy(client, upstream); _ = client.Close() }()
		_, _ = io.Copy(upstream, client)
	}))
	defer proxy.Close()
	server.ProxyURL = proxy.URL

	p := newProject(t, map[string]string{"a.yaml": configMaps("a", 1)})
	p.sources("{name: app, files: a.yaml}")
	p.env = append(p.env, "TOKEN="+user.Token)
	*user = clientcmdapi.AuthInfo{Exec: &clientcmdapi.ExecConfig{
		APIVersion: "client.authentication.k8s.io/v1", InteractiveMode: clientcmdapi.NeverExecInteractiveMode, Command: "/bin/sh",
		Args: []string{"-c", `printf '{"apiVersion": "client.authentication.k8s.io/v1", "kind": "ExecCredential", "status": {"token": "%s"}}' "$TOKEN"`},
	}}
	users, rest := filepath.Join(p.dir, "users"), filepath.Join(p.dir, "rest")
	must(t, clientcmd.WriteToFile(clientcmdapi.Config{AuthInfos: config.AuthInfos}, users))
	config.AuthInfos = nil
	must(t, clientcmd.WriteToFile(*config, rest))
	p.kubeconfig = rest + string(os.PathListSeparator) + users

	p.expect(report.Summary{Create: 1}, "up")
	if tunnels.Load() == 0 {
		t.Fatal("the proxy was not used")
	}
}

// client-go reads a pod's credentials from a fixed path, so the test gives kdeploy a /var/run of its own.
func TestInClusterCredentials(t *testing.T) {
	t.Parallel()
	_, server, user := adminKubeconfig(t)
	host, port, err := net.SplitHostPort(strings.TrimPrefix(server.Server, "https://"))
	must(t, err)
	const account = "run/secrets/kubernetes.io/serviceaccount/"
	p := newProject(t, map[string]string{
		"a.yaml": configMaps("a", 1), account + "token": user.Token, account + "ca.crt": string(cluster.RESTConfig().CAData), account + "namespace": "default",
	})
	p.sources("{name: app, files: a.yaml}")
	inPod := func(command ...string) ([]byte, error) {
		cmd := p.command("unshare", append([]string{"--map-root-user", "--mount", "sh", "-c", `mount --bind run /var/run && exec "$@"`, "sh"}, command...)...)
		cmd.Env = append(cmd.Env, "KUBECONFIG=", "KUBERNETES_SERVICE_HOST="+host, "KUBERNETES_SERVICE_PORT="+port, "PATH="+os.Getenv("PATH"))
		return cmd.CombinedOutput()
	}
	if output, err := inPod("true"); err != nil {
		t.Skipf("this machine allows no private mounts: %v %s", err, output)
	}
	if output, err := inPod(binary, "up"); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	equal(t, "the ConfigMaps", p.configMaps(), "a-0")
}

func TestAnUnreachableClusterAndAnHTTPErrorAreNamed(t *testing.T) {
	t.Parallel()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusForbidden) }))
	p := newProject(t, nil)
	p.sources(fmt.Sprintf("{name: app, files: %q}", server.URL+"/app.yaml"))
	p.start("up").exits(1).says(`error: app: .*app.yaml.*403`)

	server.Close()
	config, closed, _ := adminKubeconfig(t)
	closed.Server, p.kubeconfig = "https://"+server.Listener.Addr().String(), filepath.Join(p.dir, "kubeconfig")
	must(t, clientcmd.WriteToFile(*config, p.kubeconfig))
	p.start("up").exits(1).says(`\n\nerror: cannot reach the cluster at .*\n$`)
}

func TestStateInS3AndPostgreSQL(t *testing.T) {
	t.Parallel()
	for name, start := range map[string]func(testing.TB) (string, []string){
		"s3":       teststore.StartS3,
		"postgres": func(t testing.TB) (string, []string) { return teststore.StartPostgres(t), nil },
	} {
		t.Run(name, func(t *testing.T) {
			backend, env := start(t)
			p := newProject(t, map[string]string{"a.yaml": configMaps("a", 2)})
			p.env = append(append(p.env, env...), "KDEPLOY_BACKEND="+backend, "PULUMI_CONFIG_PASSPHRASE=correct-horse")
			p.sources("{name: app, files: a.yaml}")
			p.expect(report.Summary{Create: 2}, "up")
			p.switchMachine()
			if run := p.start("preview").exits(0); strings.Contains(run.output(), "WARN") {
				t.Fatalf("a library wrote to the log:\n%s", run.output())
			}
			p.start("pulumi", "--", "stack", "ls").exits(0).says("src-app")
			p.write(map[string]string{"a.yaml": configMaps("a", 1)})
			p.expect(report.Summary{Same: 1, Delete: 1}, "up")
			p.expect(report.Summary{Delete: 1}, "destroy", "--yes")
		})
	}
}

func TestTheStateDoesNotGrowOverFiftyRuns(t *testing.T) {
	t.Parallel()
	p := newProject(t, nil)
	p.sources("state: {backend: 'kubernetes://${ID}'}", "{name: app, chart: ./chart}")
	size := func() (secrets, bytes int) {
		text := p.kubectl("get", "secrets", "-o", "jsonpath={range .items[*]}{.data}{'\\n'}{end}")
		return strings.Count(text, "\n") + 1, len(text)
	}
	var firstSecrets, firstBytes int
	for run := range 50 {
		p.write(map[string]string{
			"chart/Chart.yaml": "{apiVersion: v2, name: app, version: 1.0.0}", "chart/templates/a.yaml": configMaps(fmt.Sprint("run-", 10+run), 1),
		})
		p.expect(report.Summary{Create: 1, Delete: min(run, 1)}, "up")
		if run == 10 { // by now the stack's history is full
			firstSecrets, firstBytes = size()
		}
	}
	secrets, bytes := size()
	equal(t, "Secrets", secrets, firstSecrets)
	if bytes > firstBytes*105/100 { // compression varies a little
		t.Fatalf("the state grew from %d to %d bytes", firstBytes, bytes)
	}
}
