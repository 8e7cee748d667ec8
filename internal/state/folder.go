package state

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/kdeploy/kdeploy/internal/atomicfile"
	"github.com/kdeploy/kdeploy/internal/limited"
)

// folder is the file:// backend. gocloud's driver needs the folder to exist, syncs nothing, and lists a folder
// that it may not read as empty.
type folder struct{ root string }

// folderPath resolves what follows file://. Parameters are for gocloud's driver, and mean nothing here.
func folderPath(path, dir string) (string, error) {
	path, _, _ = strings.Cut(path, "?")
	switch {
	case path == "":
		return "", errors.New("file:// must be followed by a folder, as in file://./state")
	case path == "~" || strings.HasPrefix(path, "~/"):
		home, err := os.UserHomeDir()
		return filepath.Join(home, path[1:]), err
	case filepath.IsAbs(path):
		return filepath.Clean(path), nil
	default:
		return filepath.Abs(filepath.Join(dir, path))
	}
}

func (f folder) path(key string) string { return filepath.Join(f.root, filepath.FromSlash(key)) }

func (f folder) read(_ context.Context, key string) ([]byte, bool, error) {
	data, err := limited.Record.ReadFile(f.path(key))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, false, nil
	}
	return data, err == nil, err
}

func (f folder) write(_ context.Context, key string, data []byte) error {
	path := f.path(key)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return atomicfile.Write(path, data, 0o600)
}

func (f folder) remove(_ context.Context, key string) error {
	if err := os.Remove(f.path(key)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

func (f folder) list(_ context.Context, prefix string) ([]string, error) {
	var keys []string
	err := fs.WalkDir(os.DirFS(f.root), strings.TrimSuffix(prefix, "/"), func(key string, entry fs.DirEntry, err error) error {
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		if err == nil && !entry.IsDir() {
			keys = append(keys, key)
		}
		return err
	})
	return keys, err
}

func (folder) close() error { return nil }
