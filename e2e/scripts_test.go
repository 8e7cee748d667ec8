package e2e

import (
	"testing"

	"github.com/kdeploy/kdeploy/internal/testing/script"
)

func TestScripts(t *testing.T) {
	t.Parallel()
	script.Suite{Dir: "testdata", Checkout: "..", Cluster: cluster, Env: []string{noSettle}}.Run(t)
}
