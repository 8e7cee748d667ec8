package state

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/kdeploy/kdeploy/internal/testing/teststore"
)

// testLifeCycle is what every backend must do. It starts and ends with an empty one.
func testLifeCycle(t *testing.T, options Options) {
	t.Helper()
	ctx := t.Context()
	s := open(t, options)
	holds(t, "")(s.Read(ctx, "inventory"))
	holds(t, "")(s.ReadSealed(ctx, "values"))
	holds(t, "")(s.ReadCheckpoint(ctx, "src-web"))
	must(t, s.Remove(ctx, "inventory"))
	must(t, s.RemoveStack(ctx, "src-web"))
	wantKeys(t, s)

	large := string(randomBytes(2 << 20))
	var group errgroup.Group
	group.Go(func() error { return s.Write(ctx, "inventory", []byte("first")) })
	group.Go(func() error { return s.WriteSealed(ctx, "charts/values", []byte("hunter22")) })
	for _, stack := range []string{"src-web", "crds-0", "src-old"} {
		group.Go(func() error { return s.WriteCheckpoint(ctx, stack, []byte(large+stack)) })
	}
	must(t, group.Wait())
	must(t, s.Write(ctx, "inventory", []byte("second")))
	must(t, s.RemoveStack(ctx, "src-old"))

	neighbourOptions := options
	neighbourOptions.Deployment += "-2"
	neighbour := open(t, neighbourOptions)
	must(t, neighbour.WriteCheckpoint(ctx, "src-theirs", []byte("theirs")))

	later := open(t, options)
	holds(t, "second")(later.Read(ctx, "inventory"))
	holds(t, "hunter22")(later.ReadSealed(ctx, "charts/values"))
	holds(t, large+"src-web")(later.ReadCheckpoint(ctx, "src-web"))
	if stacks, err := later.Stacks(ctx); err != nil || !slices.Equal(stacks, []string{"crds-0", "src-web"}) {
		t.Errorf("the stacks are %q, %v", stacks, err)
	}
	if digest := s.Digest([]byte("a")); digest != later.Digest([]byte("a")) || digest == s.Digest([]byte("b")) || digest == neighbour.Digest([]byte("a")) {
		t.Error("a digest must depend on the data and the deployment's key, and on nothing else")
	}

	must(t, later.Purge(ctx))
	wantKeys(t, later, ".pulumi/meta.yaml", ".pulumi/stacks/app-2/src-theirs.json", "kdeploy/app-2/data-key.json")
	must(t, neighbour.Purge(ctx))
	wantKeys(t, later)
}

func TestLifeCycleInTheClusterWithANamespaceRole(t *testing.T) {
	options := inCluster(t)
	namespace, _ := Namespace(options.Backend)
	options.Cluster = cluster.Limited(t, namespace, "", "secrets", "get", "list", "create", "update", "delete")
	testLifeCycle(t, options)
}

func TestLifeCycleInAFolder(t *testing.T) { testLifeCycle(t, inFolder(t)) }

func TestLeftoversOfAKilledWriteAreIgnoredAndPurged(t *testing.T) {
	options := inFolder(t)
	records := filepath.Join(options.Dir, "state", "kdeploy", "app")
	must(t, os.MkdirAll(records, 0o700))
	for _, name := range []string{"123.tmp", ".kdeploy-123.tmp"} {
		must(t, os.WriteFile(filepath.Join(records, name), []byte("half a data key"), 0o600))
	}
	s := open(t, options)
	must(t, s.Purge(t.Context()))
	wantKeys(t, s)
}

func TestReadingWritesNothing(t *testing.T) {
	withoutNamespace := Options{Backend: "kubernetes://" + teststore.NewName(), Deployment: "app"}
	withoutNamespace.Cluster = cluster.Through(t, func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		if r.Method != http.MethodGet {
			t.Errorf("%s %s", r.Method, r.URL)
		}
		server.ServeHTTP(w, r)
	})
	withoutFolder := inFolder(t)
	for _, options := range []Options{withoutNamespace, withoutFolder} {
		s := open(t, options)
		holds(t, "")(s.ReadSealed(t.Context(), "inventory"))
		if stacks, err := s.Stacks(t.Context()); err != nil || len(stacks) > 0 {
			t.Errorf("the stacks are %q, %v", stacks, err)
		}
	}
	if entries, err := os.ReadDir(withoutFolder.Dir); err != nil || len(entries) > 0 {
		t.Errorf("the folder holds %v, %v", entries, err)
	}
}

func TestTheFenceStopsEveryWrite(t *testing.T) {
	ctx, options := t.Context(), inFolder(t)
	var lost error
	options.Fence = func() error { return lost }
	s := open(t, options)
	must(t, s.Write(ctx, "inventory", []byte("mine")))
	lost = errors.New("lock lost")
	for i, err := range []error{
		s.Write(ctx, "inventory", nil), s.WriteSealed(ctx, "values", nil), s.Remove(ctx, "inventory"),
		s.WriteCheckpoint(ctx, "src-web", nil), s.RemoveStack(ctx, "src-web"), s.Purge(ctx),
	} {
		if !errors.Is(err, lost) {
			t.Errorf("write %d returned %v", i, err)
		}
	}
	wantKeys(t, s, "kdeploy/app/data-key.json", "kdeploy/app/inventory")
	holds(t, "mine")(s.Read(ctx, "inventory"))
}

func TestNamesCannotReachBeyondTheDeployment(t *testing.T) {
	s := open(t, inCluster(t))
	for _, name := range []string{"", "../other/inventory", "/inventory", dataKeyName} {
		wantError(t, s.Write(t.Context(), name, nil), fmt.Sprintf("%q cannot name", name))
	}
	wantError(t, s.WriteCheckpoint(t.Context(), "../other/web", nil), "cannot name a stack")
	wantOpenError(t, Options{Backend: "file://state", Deployment: ".."}, "not a DNS label")
}

func TestForbiddenStateIsNotEmpty(t *testing.T) {
	options := inCluster(t)
	namespace, _ := Namespace(options.Backend)
	options.Cluster = cluster.Limited(t, namespace, "", "pods", "get")
	wantOpenError(t, options, "reading needs get and list on secrets")
}

func TestAFileInPlaceOfTheFolderIsNotEmptyState(t *testing.T) {
	options := inFolder(t)
	must(t, os.WriteFile(filepath.Join(options.Dir, "state"), nil, 0o600))
	wantOpenError(t, options, "not a directory")
}

func TestStacksInPulumisOlderLayoutStayVisible(t *testing.T) {
	s := open(t, inFolder(t))
	must(t, s.write(t.Context(), ".pulumi/stacks/legacy.json", []byte("{}")))
	must(t, s.WriteCheckpoint(t.Context(), "src-web", []byte("{}")))
	holds(t, "")(s.read(t.Context(), pulumiMetaKey))
	must(t, s.Purge(t.Context()))
	wantKeys(t, s, ".pulumi/stacks/legacy.json")
}

func TestNamespace(t *testing.T) {
	for backend, want := range map[string]string{
		"": "kdeploy-system true", "kubernetes://": "kdeploy-system true", "kubernetes://team/": "team true",
		"s3://team": "kdeploy-system false",
	} {
		if namespace, inCluster := Namespace(backend); fmt.Sprint(namespace, " ", inCluster) != want {
			t.Errorf("%q: got %s %v, want %s", backend, namespace, inCluster, want)
		}
	}
}

func TestFolderPaths(t *testing.T) {
	t.Setenv("HOME", "/home/me")
	for path, want := range map[string]string{
		"state": "/repo/state", "../state": "/state", ".": "/repo", "/var/my state": "/var/my state",
		"~": "/home/me", "~/state?no_tmp_dir=true": "/home/me/state",
	} {
		if got, err := folderPath(path, "/repo"); err != nil || got != want {
			t.Errorf("%q: got %q, %v; want %q", path, got, err, want)
		}
	}
}

func TestABadURLIsExplainedWithoutItsPassword(t *testing.T) {
	setEnv(t, teststore.AWSEnv()...)
	for backend, want := range map[string]string{
		"./state":                                          "must start with",
		"mysql://me:hunter22@127.0.0.1/db":                 "must start with",
		"file://":                                          "followed by a folder",
		"kubernetes://me:hunter22@team":                    "name of a namespace",
		"postgres://me:hunter22%@127.0.0.1/db":             "percent-encode",
		"postgres://me:hunter22/x@127.0.0.1/db":            "percent-encode",
		"postgres://me:/hunter22@127.0.0.1/db":             "percent-encode",
		"postgres://me:12?hunter22@127.0.0.1/db":           "percent-encode",
		"postgres://me:12#hunter22@127.0.0.1/db":           "percent-encode",
		"postgres://me:a@127.0.0.1/hunter22@127.0.0.1/db":  "percent-encode",
		"postgres://me:hunter22@127.0.0.1/db?table=a-b":    "letters, digits and underscores",
		"postgres://me:hunter22@127.0.0.1/db?sslmode=typo": "sslmode",
		"s3://":                            "names no bucket",
		"s3://me:hunter22@bucket":          "credentials do not go",
		"s3://bucket?secret_key=hunter22":  `unknown query parameter "secret_key"`,
		"s3://bucket?disableSSL=sometimes": "true or false",
	} {
		if message := wantOpenError(t, Options{Backend: backend, Deployment: "app"}, want); strings.Contains(message, "hunter22") {
			t.Errorf("the password is in: %s", message)
		}
	}
}
