// Package atomicfile replaces a file in one step, so that a reader sees the old content or the new.
//
// github.com/natefinch/atomic does not fit: it cannot set the mode of a new file, and nothing in the name of its
// temporary file shows that a killed process left it behind.
package atomicfile

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// tempSuffix is part of the format of the file:// state, which may hold temporary files of any earlier version.
const tempSuffix = ".tmp"

// TempPrefix tells these temporary files from those of other programs.
const TempPrefix = ".kdeploy-"

// Write writes data to a temporary file next to path, syncs it, and renames it to path. The folder must exist.
func Write(path string, data []byte, mode fs.FileMode) error {
	temp, err := os.CreateTemp(filepath.Dir(path), TempPrefix+"*"+tempSuffix)
	if err != nil {
		return err
	}
	_, err = temp.Write(data)
	// The file starts with mode 0600. Some network file systems refuse every chmod.
	if mode != 0o600 {
		err = errors.Join(err, temp.Chmod(mode))
	}
	if err = errors.Join(err, temp.Sync(), temp.Close()); err == nil {
		err = os.Rename(temp.Name(), path)
	}
	if err != nil {
		return errors.Join(err, os.Remove(temp.Name()))
	}
	return nil
}

// Rewrite is Write for a file that exists. It keeps the file's mode, and a link to it.
func Rewrite(path string, data []byte) error {
	target, err := filepath.EvalSymlinks(path)
	if err != nil {
		return err
	}
	info, err := os.Stat(target)
	if err != nil {
		return err
	}
	return Write(target, data, info.Mode().Perm())
}

// IsTemp reports whether name is that of a temporary file, from a Write that is still running or was killed.
func IsTemp(name string) bool { return strings.HasSuffix(name, tempSuffix) }
