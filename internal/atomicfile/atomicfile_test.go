package atomicfile

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
)

func TestWriteReplacesContentAndMode(t *testing.T) {
	path := filepath.Join(t.TempDir(), "file")
	for _, mode := range []fs.FileMode{0o644, 0o600} {
		writeErr := Write(path, []byte(mode.String()), mode)
		data, readErr := os.ReadFile(path)
		info, statErr := os.Stat(path)
		if err := errors.Join(writeErr, readErr, statErr); err != nil {
			t.Fatal(err)
		}
		if string(data) != mode.String() || info.Mode() != mode {
			t.Errorf("got %q with mode %s, want %s for both", data, info.Mode(), mode)
		}
	}
}

func TestAFailedWriteRemovesItsTemporaryFile(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "folder")
	if err := os.Mkdir(path, 0o700); err != nil {
		t.Fatal(err)
	}
	err := Write(path, []byte("data"), 0o600)
	if rename, ok := errors.AsType[*os.LinkError](err); !ok || !IsTemp(rename.Old) {
		t.Errorf("got %v, want a failed rename of a temporary file", err)
	}
	if entries, err := os.ReadDir(dir); err != nil || len(entries) != 1 {
		t.Errorf("the folder holds %v (%v)", entries, err)
	}
}
