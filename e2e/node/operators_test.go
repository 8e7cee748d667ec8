package node

import (
	"flag"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/kdeploy/kdeploy/internal/testing/localcluster"
	"github.com/kdeploy/kdeploy/internal/testing/script"
)

var operators = flag.Bool("operators", false, "run the scripts that deploy real operators")

// TestOperators runs testdata/operators/*.txtar. They read the programs' own charts and manifests from the
// modules that tools/operators and tools/flux pin.
func TestOperators(t *testing.T) {
	if !*operators {
		t.Skip("run make test-operators")
	}
	metricsServer, manager := tool(t, "metrics-server"), tool(t, "cloudnative-pg")
	managerFiles := map[string]string{"/manager": manager, "/operator/manager_" + runtime.GOARCH: manager}
	postgres, postgresBin := postgresImage(t)
	for _, image := range []localcluster.Image{
		{Name: "localhost/metrics-server:1", Entrypoint: []string{"/server"}, Files: map[string]string{"/server": metricsServer}},
		{Name: "localhost/metrics-server:2", Entrypoint: []string{"/server"}, Files: map[string]string{"/server": metricsServer}},
		{Name: "localhost/cloudnative-pg:1.30.1", Files: managerFiles},
		{Name: "localhost/cloudnative-pg:1.30.2", Files: managerFiles},
		{Name: "localhost/flux:1", Files: map[string]string{"/helm-controller": tool(t, "helm-controller"), "/source-controller": tool(t, "source-controller")}},
		postgres,
	} {
		must(t, cluster.LoadImage(t.Context(), image))
	}
	script.Suite{Dir: "testdata/operators", Checkout: "../..", Cluster: cluster, Env: []string{
		"METRICS_SERVER=" + moduleDir(t, "operators", "sigs.k8s.io/metrics-server"),
		"CLOUDNATIVE_PG=" + moduleDir(t, "operators", "github.com/cloudnative-pg/cloudnative-pg"),
		"HELM_CONTROLLER=" + moduleDir(t, "flux", "github.com/fluxcd/helm-controller"),
		"SOURCE_CONTROLLER=" + moduleDir(t, "flux", "github.com/fluxcd/source-controller"),
		"POSTGRES_IMAGE=" + postgres.Name,
		"POSTGRES_BIN=" + postgresBin,
	}}.Run(t)
}

// postgresImage packs Debian's PostgreSQL, with every file at the path that it has on this machine.
func postgresImage(t *testing.T) (image localcluster.Image, bin string) {
	servers, _ := filepath.Glob("/usr/lib/postgresql/*/bin/postgres")
	if len(servers) == 0 {
		t.Fatal("PostgreSQL is not in /usr/lib/postgresql; install Debian's package postgresql")
	}
	bin = filepath.Dir(servers[len(servers)-1])
	version := filepath.Base(filepath.Dir(bin))

	passwd := filepath.Join(t.TempDir(), "passwd")
	must(t, os.WriteFile(passwd, []byte("postgres:x:26:26::/tmp:/bin/sh\n"), 0o600))
	files := map[string]string{"/etc/passwd": passwd}
	for _, path := range filesIn(t, filepath.Dir(bin), "/usr/share/postgresql/"+version, "/usr/share/zoneinfo") {
		files[path] = path
	}
	for _, program := range []string{"postgres", "psql"} {
		libraries := output(t, "ldd", filepath.Join(bin, program))
		for _, path := range regexp.MustCompile(`/\S+`).FindAllString(libraries, -1) {
			files[path] = path
		}
	}
	return localcluster.Image{Name: "localhost/postgres:" + version, Files: files}, bin
}

// filesIn lists the regular files below the folders, and the links to such files.
func filesIn(t *testing.T, dirs ...string) (paths []string) {
	for _, dir := range dirs {
		must(t, filepath.WalkDir(dir, func(path string, _ fs.DirEntry, walkErr error) error {
			if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
				paths = append(paths, path)
			}
			return walkErr
		}))
	}
	return paths
}

func moduleDir(t *testing.T, pinnedIn, module string) string {
	return output(t, "go", "list", "-C", "../../tools/"+pinnedIn, "-m", "-f", "{{.Dir}}", module)
}

func tool(t *testing.T, name string) string {
	path, err := localcluster.Tool(name)
	must(t, err)
	return path
}

func output(t *testing.T, name string, args ...string) string {
	text, err := exec.CommandContext(t.Context(), name, args...).CombinedOutput()
	if err != nil {
		t.Fatalf("%s %v: %v\n%s", name, args, err, text)
	}
	return strings.TrimSpace(string(text))
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
