package stacks_test

import (
	"flag"
	"os"
	"testing"

	"github.com/kdeploy/kdeploy/internal/testing/teststore"
	"github.com/kdeploy/kdeploy/stacks"
)

var cluster teststore.Cluster

func TestMain(m *testing.M) {
	stacks.Reexec()
	// Defaults, which the command line can still replace.
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "10", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	os.Exit(cluster.Run(m))
}
