// Command kdeploy deploys YAML files, Kustomize directories and Helm charts to
// Kubernetes from one cluster.yaml.
package main

import (
	"os"

	"github.com/kdeploy/kdeploy/cmd/kdeploy/ballast"
	"github.com/kdeploy/kdeploy/internal/ui/noquery"
	"github.com/kdeploy/kdeploy/stacks"
)

// version is set by the linker: -X main.version=v1.2.3.
var version string

func main() {
	ballast.Drop()
	noquery.Done()
	stacks.Reexec()
	tuneMemory()
	silenceLibraries()
	c := &cli{stdin: os.Stdin, stdout: os.Stdout, stderr: os.Stderr}
	os.Exit(int(c.run(signalContext(), os.Args[1:])))
}
