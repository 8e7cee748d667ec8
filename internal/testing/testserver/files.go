package testserver

import (
	"net/http"
	"os"
	"path/filepath"
	"testing"
)

// Files serves a folder over HTTP.
type Files struct {
	*Server
	Dir string
}

// NewFiles serves dir as it is at the time of each request.
func NewFiles(t testing.TB, dir string, login Login) *Files {
	return &Files{serve(t, login, http.FileServer(http.Dir(dir))), dir}
}

// WriteFiles writes contents by relative path under dir, and returns dir.
func WriteFiles(t testing.TB, dir string, files map[string]string) string {
	t.Helper()
	for name, content := range files {
		path := filepath.Join(dir, name)
		must(t, os.MkdirAll(filepath.Dir(path), 0o755))
		must(t, os.WriteFile(path, []byte(content), 0o644))
	}
	return dir
}
