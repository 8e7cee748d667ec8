package e2e

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kdeploy/kdeploy/internal/testing/testserver"
)

func TestTheDeploymentResourceOfEveryReleaseIsStillItsOwner(t *testing.T) {
	t.Parallel()
	forEachSample(t, "resource", func(t *testing.T, dir string, record bool) {
		start := func() *sample {
			s := newSample(t, dir, inCluster)
			s.withPulumi()
			s.pulumi("stack", "init", "test").succeeds()
			return s
		}
		if record {
			s := start()
			s.pulumi("up", "--yes", "--skip-preview").succeeds()
			exported := s.pulumi("stack", "export", "--show-secrets").succeeds().stdout.String()
			must(t, os.RemoveAll(s.path("")))
			testserver.WriteFiles(t, s.path(""), map[string]string{"stack.json": anonymize("", exported)})
			s.recordObjects()
			s.recordState()
		}
		s := start()
		s.restoreState(s.restoreObjects())
		var state storedState
		var recorded struct{ Cluster string }
		readYAML(t, s.path("secrets.yaml"), &state.secrets)
		must(t, json.Unmarshal([]byte(state.contents(t)[inventoryKey]), &recorded))
		s.write(map[string]string{"stack.json": strings.ReplaceAll(s.recorded("stack.json"), recorded.Cluster, s.clusterUID())})
		s.pulumi("stack", "import", "--file", "stack.json").succeeds()

		s.pulumi("preview", "--expect-no-changes").succeeds()
		// Without the config, only the resource's own state leads to the deployment.
		must(t, os.Remove(filepath.Join(s.dir, "cluster.yaml")))
		s.pulumi("destroy", "--yes", "--skip-preview").succeeds()
		equal(t, "the CRD", s.kubectl("get", "crd/widgets.example.com", "--ignore-not-found"), "")
	})
}
