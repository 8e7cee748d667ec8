// Package node runs the kdeploy binary against a cluster with a real node, which all its tests share.
package node

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"testing"

	"github.com/kdeploy/kdeploy/internal/testing/localcluster"
	"github.com/kdeploy/kdeploy/internal/testing/script"
)

var cluster *localcluster.Cluster

func TestMain(m *testing.M) {
	code, err := run(m)
	if err != nil {
		fmt.Println(err)
		code = 1
	}
	os.Exit(code)
}

func run(m *testing.M) (int, error) {
	obstacle := localcluster.CheckRealNode()
	if os.Getenv("KDEPLOY_TEST_BINARY") == "" {
		obstacle = errors.New("KDEPLOY_TEST_BINARY is not set; run make test")
	}
	switch {
	case obstacle == nil:
		return localcluster.RunWithRealNode(context.Background(), func(c *localcluster.Cluster) int {
			cluster = c
			return m.Run()
		})
	case os.Getenv("KDEPLOY_TEST_NODE") == "required":
		return 0, obstacle
	default:
		fmt.Println("skipping the tests on a real node:", obstacle)
		// Selecting no test puts "[no tests to run]" in the summary line, which go test never hides.
		flag.Parse()
		if err := flag.Set("test.run", "^$"); err != nil {
			return 0, err
		}
		return m.Run(), nil
	}
}

func TestScripts(t *testing.T) {
	t.Parallel()
	script.Suite{Dir: "testdata", Checkout: "../..", Cluster: cluster}.Run(t)
}
