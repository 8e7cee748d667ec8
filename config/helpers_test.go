package config_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/kdeploy/kdeploy/config"
)

const (
	header    = "apiVersion: kdeploy/v1\nname: demo\n"
	oneSource = "sources: [{name: app, files: app.yaml}]\n"
)

// inFolder writes files to a new folder, and makes it the working folder.
func inFolder(t *testing.T, files map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	t.Chdir(dir)
	for name, content := range files {
		if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(name, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func withEnv(env map[string]string) config.LoadOptions {
	return config.LoadOptions{LookupEnv: func(name string) (string, bool) {
		value, set := env[name]
		return value, set
	}}
}

// load loads the texts as a.yaml, b.yaml and so on.
func load(t *testing.T, opts config.LoadOptions, texts ...string) (*config.Config, error) {
	t.Helper()
	files := map[string]string{}
	var names []string
	for i, text := range texts {
		names = append(names, string(rune('a'+i))+".yaml")
		files[names[i]] = text
	}
	inFolder(t, files)
	return config.Load(t.Context(), names, opts)
}

func mustLoad(t *testing.T, opts config.LoadOptions, texts ...string) *config.Config {
	t.Helper()
	cfg, err := load(t, opts, texts...)
	if err != nil {
		t.Fatal(err)
	}
	return cfg
}

func wantEqual[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.IgnoreUnexported(config.Config{}), cmpopts.IgnoreFields(config.Config{}, "Files")); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

// wantProblems checks that err has exactly one line for each of starts.
func wantProblems(t *testing.T, err error, starts ...string) {
	t.Helper()
	joined, ok := err.(interface{ Unwrap() []error })
	if !ok || len(joined.Unwrap()) != len(starts) || strings.Count(err.Error(), "\n") != len(starts)-1 {
		t.Fatalf("got:\n%v\nwant:\n%s", err, strings.Join(starts, "\n"))
	}
	for i, problem := range joined.Unwrap() {
		if !strings.HasPrefix(problem.Error(), starts[i]) {
			t.Errorf("\ngot:  %v\nwant: %s…", problem, starts[i])
		}
	}
}
