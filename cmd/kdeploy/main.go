// Command kdeploy deploys YAML files, Kustomize directories and Helm charts to
// Kubernetes from one cluster.yaml.
package main

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/kdeploy/kdeploy/internal/plugin"
	"github.com/kdeploy/kdeploy/internal/ui/noquery"
	"github.com/kdeploy/kdeploy/stacks"
)

// version is set by the linker: -X main.version=v1.2.3.
var version string

func main() {
	tuneMemory()
	noquery.Done()
	stacks.Reexec()
	silenceLibraries()
	if filepath.Base(os.Args[0]) == plugin.Name {
		if err := plugin.Serve(signalContext(), buildVersions().Kdeploy); err != nil {
			fmt.Fprintln(os.Stderr, "error:", err)
			os.Exit(int(exitFailure))
		}
		return
	}
	c := &cli{stdin: os.Stdin, stdout: os.Stdout, stderr: os.Stderr}
	os.Exit(int(c.run(signalContext(), os.Args[1:])))
}
