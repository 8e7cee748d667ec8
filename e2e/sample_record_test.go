package e2e

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kdeploy/kdeploy/internal/testing/testserver"
)

// recordSample deploys a release's project with the binary under test, and saves the state and the objects.
func recordSample(t *testing.T, release, backend string) {
	s := newSample(t, release, backend)
	s.start("pin").exits(0)
	s.start("up").exits(0)
	eventually(t, "the Job has removed itself", func() bool { return s.kubectl("get", "jobs", "--output=name") == "" })

	must(t, os.RemoveAll(s.path("")))
	lock := readTree(t, s.dir)["cluster.lock"]
	testserver.WriteFiles(t, release, map[string]string{"project/cluster.lock": strings.ReplaceAll(lock, s.remote.URL, "${REMOTE}")})
	s.recordObjects()
	s.recordState()
}

func (s *sample) recordObjects() {
	var objects []map[string]any
	for _, object := range s.liveObjects() {
		delete(object.Object, "status")
		object.SetResourceVersion("")
		object.SetCreationTimestamp(metav1.Time{})
		object.SetManagedFields(slices.DeleteFunc(object.GetManagedFields(), func(entry metav1.ManagedFieldsEntry) bool { return entry.Subresource != "" }))
		objects = append(objects, object.Object)
	}
	writeYAML(s.t, s.path("objects.yaml"), objects)
}

func (s *sample) recordState() {
	if s.backend == inFolder {
		state := storedState{files: readTree(s.t, filepath.Join(s.dir, "state"))}
		state.edit(s.t, anonymize)
		testserver.WriteFiles(s.t, s.path("state"), state.files)
		return
	}
	var list corev1.SecretList
	must(s.t, json.Unmarshal([]byte(s.kubectl("get", "secrets", "--namespace=kdeploy-system", "--output=json")), &list))
	for i, secret := range list.Items {
		list.Items[i].ObjectMeta = metav1.ObjectMeta{Name: secret.Name, Namespace: secret.Namespace, Labels: secret.Labels, Annotations: secret.Annotations}
	}
	storedState{secrets: list.Items}.edit(s.t, anonymize)
	writeYAML(s.t, s.path("secrets.yaml"), list.Items)
}

var (
	runBy = regexp.MustCompile(`("by": ?)"[^"]*"`)
	// moduleCache matches the start of a source position in Pulumi's own code.
	moduleCache = regexp.MustCompile(`project:///[^"]*/pkg/mod/`)
)

// anonymize replaces what names the machine on which a sample was recorded.
func anonymize(_, content string) string {
	return runBy.ReplaceAllString(moduleCache.ReplaceAllString(content, "project:///"), `$1"ci@runner"`)
}
