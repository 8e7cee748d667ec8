package validate

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/kdeploy/kdeploy/internal/object"
)

func corpus(t *testing.T, pattern string) []*object.Object {
	t.Helper()
	root := os.Getenv("KDEPLOY_CORPUS")
	if root == "" {
		t.Skip("KDEPLOY_CORPUS is not set")
	}
	names, err := filepath.Glob(filepath.Join(root, pattern))
	if err != nil || len(names) == 0 {
		t.Fatalf("no %s in the corpus: %v", pattern, err)
	}
	var objects []*object.Object
	for _, name := range names {
		content, err := os.ReadFile(name)
		if err != nil {
			t.Fatal(err)
		}
		objects = append(objects, parse(t, string(content))...)
	}
	return objects
}

func TestAMapOfObjectsIsNotFlattened(t *testing.T) {
	crd := corpus(t, "ocs-operator/storagecluster.crd.yaml")
	const start = `{apiVersion: ocs.openshift.io/v1, kind: StorageCluster, metadata: {name: ocs, namespace: storage}, spec: {resources: {mds: `
	expectProblems(t, append(parse(t, start+`{limits: {cpu: 3, memory: 8Gi}, claims: [{name: disk}]}}}}`), crd...))
	expectProblems(t, append(parse(t, start+`{limits: "3"}}}}`), crd...),
		"app.yaml:1: StorageCluster/storage/ocs: spec.resources.mds.limits: must be of type object")
}

func TestCorpusManifestsPassAndTheirCRDsCompile(t *testing.T) {
	for _, pattern := range []string{"argo-cd/manifests/ha/install.yaml", "cert-manager/crds.yaml", "prometheus-operator/crds/*.yaml"} {
		objects := corpus(t, pattern)
		expectProblems(t, objects)
		for kind, crd := range indexCRDs(objects) {
			for _, version := range crd.served() {
				if violations := crd.compile(version.name); len(violations) > 0 {
					t.Errorf("%s %s: %v", kind, version.name, violations)
				}
			}
		}
	}
}
