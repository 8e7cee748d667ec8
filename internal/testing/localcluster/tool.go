package localcluster

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
)

// Tool returns the absolute path of a program that `make tools` installed: in $KDEPLOY_TEST_TOOLS, or else
// in the checkout's .tools/bin.
func Tool(name string) (string, error) {
	dir := os.Getenv("KDEPLOY_TEST_TOOLS")
	if dir == "" {
		_, thisFile, _, _ := runtime.Caller(0)
		dir = filepath.Join(filepath.Dir(thisFile), "..", "..", "..", ".tools", "bin")
	}
	path, err := filepath.Abs(filepath.Join(dir, name))
	if err != nil {
		return "", err
	}
	if _, err := exec.LookPath(path); err != nil {
		return "", fmt.Errorf("%s is not in %s; run `make tools`", name, dir)
	}
	return path, nil
}

// Tool calls the package's Tool function.
func (*Cluster) Tool(name string) (string, error) { return Tool(name) }
