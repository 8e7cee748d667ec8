package render

import (
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kdeploy/kdeploy/config"
	"github.com/kdeploy/kdeploy/internal/object"
	"github.com/kdeploy/kdeploy/internal/secretstore"
	"github.com/kdeploy/kdeploy/internal/source/fetch"
	"github.com/kdeploy/kdeploy/internal/testing/testserver"
)

type tree = map[string]string

// newEnv writes files to a folder whose name has a space, an accent and brackets.
func newEnv(t *testing.T, files tree) Env {
	t.Helper()
	temp, err := filepath.EvalSymlinks(t.TempDir())
	ok(t, err)
	for _, name := range []string{"HELM_REPOSITORY_CONFIG", "HELM_REGISTRY_CONFIG", "DOCKER_CONFIG", "GIT_CONFIG_GLOBAL"} {
		t.Setenv(name, filepath.Join(temp, name))
	}
	t.Setenv("GIT_CONFIG_NOSYSTEM", "1")
	env := Env{
		Dir: testserver.WriteFiles(t, filepath.Join(temp, "my café [1]"), files),
	}
	return nextRun(t, withVars(t, env, map[string]any{"n": 3, "name": "expanded"}), fetch.Options{})
}

// withVars evaluates expressions as a run does.
func withVars(t *testing.T, env Env, vars map[string]any) Env {
	t.Helper()
	cfg := &config.Config{Vars: vars, Sources: []config.Source{{Name: "app", Files: []string{"app.yaml"}}}}
	resolved, err := cfg.Resolve("app", nil, secretstore.NewReader(t.Context(), secretstore.All))
	ok(t, err)
	env.Parser, env.Evaluate = cfg.Parser(), resolved.Evaluate
	return env
}

func nextRun(t *testing.T, env Env, options fetch.Options) Env {
	t.Helper()
	options.CacheDir, options.LockFile = filepath.Join(env.Dir, "..", "cache"), filepath.Join(env.Dir, "..", "cluster.lock")
	fetcher, err := fetch.New(options)
	ok(t, err)
	t.Cleanup(func() { ok(t, fetcher.Close()) })
	env.Fetcher = fetcher
	return env
}

func configMap(name string, data ...string) string {
	text := fmt.Sprintf("apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: %s\n", name)
	if len(data) > 0 {
		text += "data:\n  " + strings.Join(data, "\n  ") + "\n"
	}
	return text
}

func ok(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func fails(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v\nwant an error with %q", err, want)
	}
}

func equal[T comparable](t *testing.T, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("got  %#v\nwant %#v", got, want)
	}
}

func names(objects []*object.Object) string {
	var all []string
	for _, o := range objects {
		all = append(all, o.GetName())
	}
	return strings.Join(all, " ")
}

func at(o *object.Object, path ...string) any {
	value, _, _ := unstructured.NestedFieldNoCopy(o.Object, path...)
	return value
}

// wantSilence fails the test if anything reaches the standard logger or standard error.
func wantSilence(t *testing.T) {
	file, err := os.Create(filepath.Join(t.TempDir(), "output"))
	ok(t, err)
	stderr, logged := os.Stderr, log.Writer()
	os.Stderr = file
	log.SetOutput(file)
	t.Cleanup(func() {
		if os.Stderr != file || log.Writer() != file {
			t.Error("the outputs were not restored")
		}
		os.Stderr = stderr
		log.SetOutput(logged)
		ok(t, file.Close())
		printed, err := os.ReadFile(file.Name())
		ok(t, err)
		equal(t, string(printed), "")
	})
}
