package e2e

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// restoreObjects creates the recorded objects with their field owners. The replacer turns their old UIDs into the new ones.
func (s *sample) restoreObjects() *strings.Replacer {
	var objects []unstructured.Unstructured
	readYAML(s.t, s.path("objects.yaml"), &objects)
	var uids []string
	for _, object := range objects {
		name := object.GetKind() + "/" + object.GetName()
		// A create makes its sender the owner of every field, so the recorded owners are set afterwards.
		owners, err := json.Marshal(object.GetManagedFields())
		must(s.t, err)
		uids = append(uids, string(object.GetUID()), s.create(object.Object))
		s.kubectl("patch", name, "--type=json", "--patch", `[{"op": "replace", "path": "/metadata/managedFields", "value": `+string(owners)+`}]`)
		switch object.GetKind() {
		case "CustomResourceDefinition":
			s.kubectl("wait", name, "--for=condition=Established", "--timeout", waitTimeout.String())
		case "Deployment":
			s.kubectl("rollout", "status", name, "--timeout", waitTimeout.String())
		}
	}
	s.kubectl("create", "namespace", "kdeploy-system")
	return strings.NewReplacer(uids...)
}

// restoreState replaces the state with the recorded one, which it gives this cluster's UIDs. It returns each key's content.
func (s *sample) restoreState(uids *strings.Replacer) map[string]string {
	var state storedState
	if s.backend == inFolder {
		state.files = readTree(s.t, s.path("state"))
	} else {
		readYAML(s.t, s.path("secrets.yaml"), &state.secrets)
	}
	var recorded struct{ Cluster string }
	must(s.t, json.Unmarshal([]byte(state.contents(s.t)[inventoryKey]), &recorded))
	clusterUID := s.clusterUID()
	state.edit(s.t, func(_, content string) string {
		return strings.ReplaceAll(uids.Replace(content), recorded.Cluster, clusterUID)
	})

	must(s.t, os.RemoveAll(filepath.Join(s.dir, "state")))
	for key, content := range state.files {
		s.write(map[string]string{"state/" + key: content})
	}
	if s.backend == inCluster {
		s.kubectl("delete", "secrets", "--all", "--namespace=kdeploy-system")
		s.create(map[string]any{"apiVersion": "v1", "kind": "List", "items": state.secrets}, "--namespace=kdeploy-system")
	}
	return state.contents(s.t)
}

func (s *sample) clusterUID() string {
	return s.kubectl("get", "namespace/kube-system", "--output=jsonpath={.metadata.uid}")
}

// create sends an object to the cluster, and returns its UID.
func (s *sample) create(object map[string]any, flags ...string) string {
	path := filepath.Join(s.t.TempDir(), "object.yaml")
	writeYAML(s.t, path, object)
	return s.kubectl(append([]string{"create", "--filename", path, "--output=jsonpath={.metadata.uid}"}, flags...)...)
}
