package crdtypes

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/pulumi/pulumi/sdk/v3"
	"golang.org/x/mod/modfile"

	"github.com/kdeploy/kdeploy/internal/limited"
)

const (
	listName    = ".kdeploy-types.json"
	listVersion = 1
)

// list names the files that were written, so that the next run can tell them from the user's own.
type list struct {
	Version int      `json:"version"`
	Files   []string `json:"files"`
}

// GoPackage returns the import path that dir has in the Go module around it. Outside any, the SDK needs the go.mod that is returned too.
func GoPackage(dir string) (importPath string, goMod []byte, _ error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return "", nil, err
	}
	earlier, err := readList(dir)
	if err != nil {
		return "", nil, err
	}
	for root, inside := dir, ""; root != filepath.Dir(root); root, inside = filepath.Dir(root), path.Join(filepath.Base(root), inside) {
		if data, err := limited.Input.ReadFile(filepath.Join(root, "go.mod")); err == nil && (root != dir || !slices.Contains(earlier, "go.mod")) {
			return path.Join(modfile.ModulePath(data), inside), nil, nil
		}
	}
	return packageName, fmt.Appendf(nil, "module %s\n\ngo 1.25\n\nrequire github.com/pulumi/pulumi/sdk/v3 v%s\n", packageName, sdk.Version), nil
}

func readList(dir string) ([]string, error) {
	var earlier list
	name := filepath.Join(dir, listName)
	data, err := limited.Input.ReadFile(name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	if json.Unmarshal(data, &earlier) != nil || earlier.Version != listVersion {
		return nil, fmt.Errorf("%s is damaged, or from a newer kdeploy; delete the folder, and run again", name)
	}
	return earlier.Files, nil
}

// Write replaces the SDK in dir, and returns the paths of its files. It changes nothing if that would overwrite another file.
func Write(dir string, files map[string][]byte) (paths []string, _ error) {
	earlier, err := readList(dir)
	if err != nil {
		return nil, err
	}
	names := slices.Sorted(maps.Keys(files))
	for _, name := range names {
		paths = append(paths, filepath.Join(dir, name))
		if _, err := os.Lstat(filepath.Join(dir, name)); err == nil && !slices.Contains(earlier, name) {
			return nil, fmt.Errorf("%s exists, and is not from kdeploy types; give the SDK a folder of its own", filepath.Join(dir, name))
		}
	}
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return nil, err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	for _, name := range earlier {
		if _, stays := files[name]; !stays {
			if err := root.Remove(name); err != nil && !errors.Is(err, fs.ErrNotExist) {
				return nil, err
			}
		}
	}
	// The list comes first, so that a run that is killed leaves no file that the next would take for the user's.
	data, err := json.MarshalIndent(list{listVersion, names}, "", "  ")
	if err == nil {
		err = root.WriteFile(listName, append(data, '\n'), 0o666)
	}
	for _, name := range names {
		if err == nil {
			err = errors.Join(root.MkdirAll(path.Dir(name), 0o777), root.WriteFile(name, files[name], 0o666))
		}
	}
	return paths, err
}
