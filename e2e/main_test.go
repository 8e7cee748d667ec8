// Package e2e runs the kdeploy binary against a real cluster, which all its tests share.
package e2e

import (
	"context"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/kdeploy/kdeploy/internal/testing/localcluster"
)

var (
	cluster *localcluster.Cluster
	binary  = os.Getenv("KDEPLOY_TEST_BINARY")
)

func TestMain(m *testing.M) {
	if filepath.Base(os.Args[0]) == cloudPlugin {
		serveCloud()
		return
	}
	if binary == "" {
		fmt.Println("skipping the end-to-end tests: KDEPLOY_TEST_BINARY is not set; run make test")
		// go test ./... hides that line, and skipped tests too. Only a run that selects
		// no test gets a note in the package's summary line: "[no tests to run]".
		flag.Parse()
		if err := flag.Set("test.run", "^$"); err != nil {
			panic(err)
		}
		m.Run()
		return
	}
	var err error
	if cluster, err = localcluster.Start(context.Background()); err == nil {
		defer func() { _ = cluster.Stop() }()
		err = cluster.InstallAutopilot(context.Background())
	}
	if err != nil {
		panic(err)
	}
	m.Run()
}
