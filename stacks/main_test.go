package stacks_test

import (
	"os"
	"testing"

	"github.com/kdeploy/kdeploy/internal/testing/teststore"
	"github.com/kdeploy/kdeploy/stacks"
)

var cluster teststore.Cluster

func TestMain(m *testing.M) {
	stacks.Reexec()
	os.Exit(cluster.Run(m))
}
