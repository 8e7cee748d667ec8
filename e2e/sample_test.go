package e2e

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/kdeploy/kdeploy/internal/testing/testserver"
)

// releasesDir has a folder for each release. Its README.md describes the samples in them.
const releasesDir = "../internal/testing/compat/testdata"

const (
	inCluster = "state-in-cluster"
	inFolder  = "state-in-folder"

	sampleName       = "shop"
	samplePassphrase = "correct-horse"
	sampleToken      = "sample-token-8fj2"
	inventoryKey     = "kdeploy/shop/inventory.json"
)

// sample is a release's project on a cluster of its own, with one of the two backends.
type sample struct {
	*project
	// release is the release's folder or a sample in it, and backend is inCluster or inFolder.
	release, backend string
	remote           *testserver.Files
}

func newSample(t *testing.T, release, backend string) *sample {
	s := &sample{project: newProject(t, nil), release: release, backend: backend}
	s.id = sampleName
	s.useOwnCluster()
	s.remote = testserver.NewFiles(t, t.TempDir(), testserver.Login{})
	if remote := filepath.Join(release, "remote"); exists(remote) {
		testserver.WriteFiles(t, s.remote.Dir, readTree(t, remote))
	}
	for name, content := range readTree(t, filepath.Join(release, "project")) {
		s.write(map[string]string{name: strings.ReplaceAll(content, "${REMOTE}", s.remote.URL)})
	}
	// Requests to loopback skip a proxy. Any other, such as Pulumi's for a plugin, ends at the file server and fails.
	s.env = append(s.env, "TOKEN="+sampleToken, "HTTPS_PROXY="+s.remote.URL)
	if backend == inFolder {
		s.env = append(s.env, "KDEPLOY_BACKEND=file://./state", "PULUMI_CONFIG_PASSPHRASE="+samplePassphrase)
	}
	return s
}

// forEachSample runs a test for each release that has a folder of that name.
func forEachSample(t *testing.T, folder string, test func(t *testing.T, dir string, record bool)) {
	dirs, err := filepath.Glob(filepath.Join(releasesDir, "*", folder))
	must(t, err)
	if len(dirs) == 0 {
		t.Fatalf("no release has a folder %s", folder)
	}
	for _, dir := range dirs {
		release := filepath.Base(filepath.Dir(dir))
		t.Run(release, func(t *testing.T) { test(t, dir, os.Getenv("RECORD_RELEASE") == release) })
	}
}

// path names one of the sample's recorded files.
func (s *sample) path(name string) string { return filepath.Join(s.release, s.backend, name) }

// liveObjects returns the namespace, the CRD, the webhooks, and what kdeploy or a hook made in the namespace.
func (s *sample) liveObjects() []unstructured.Unstructured {
	var all []unstructured.Unstructured
	for _, query := range []string{"namespace/shop crd/widgets.example.com", "configmaps,secrets,serviceaccounts,deployments,jobs,leases,widgets,validatingwebhookconfigurations"} {
		var list unstructured.UnstructuredList
		must(s.t, list.UnmarshalJSON([]byte(s.kubectl(strings.Fields("get --show-managed-fields --output=json "+query)...))))
		for _, item := range list.Items {
			if name := item.GetName(); name != "default" && name != "kube-root-ca.crt" {
				all = append(all, item)
			}
		}
	}
	return all
}

// storedState is a state as the release wrote it: the Secrets of inCluster, or the files of inFolder.
type storedState struct {
	secrets []corev1.Secret
	files   map[string]string
}

// edit passes the content of each key through change. It leaves a Secret's bytes alone unless its content changes.
func (state storedState) edit(t *testing.T, change func(key, content string) string) {
	for key, content := range state.files {
		state.files[key] = change(key, content)
	}
	for _, secret := range state.secrets {
		reader, err := gzip.NewReader(bytes.NewReader(secret.Data["gzip"]))
		must(t, err)
		content, err := io.ReadAll(reader)
		must(t, err)
		if changed := change(secret.Annotations["kdeploy.io/state-key"], string(content)); changed != string(content) {
			setContent(t, secret, changed)
		}
	}
}

// contents returns the content of each key.
func (state storedState) contents(t *testing.T) map[string]string {
	all := map[string]string{}
	state.edit(t, func(key, content string) string {
		all[key] = content
		return content
	})
	return all
}

func setContent(t *testing.T, secret corev1.Secret, content string) {
	var compressed bytes.Buffer
	writer := gzip.NewWriter(&compressed)
	_, err := io.WriteString(writer, content)
	must(t, err)
	must(t, writer.Close())
	secret.Data["gzip"] = compressed.Bytes()

	const annotation = "kdeploy.io/state-header"
	var header map[string]any
	must(t, json.Unmarshal([]byte(secret.Annotations[annotation]), &header))
	header["size"], header["sha256"] = len(content), fmt.Sprintf("%x", sha256.Sum256(compressed.Bytes()))
	encoded, err := json.Marshal(header)
	must(t, err)
	secret.Annotations[annotation] = string(encoded)
}

// readTree returns the files under dir by their relative paths.
func readTree(t *testing.T, dir string) map[string]string {
	files, tree := map[string]string{}, os.DirFS(dir)
	must(t, fs.WalkDir(tree, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := fs.ReadFile(tree, path)
		files[path] = string(content)
		return err
	}))
	return files
}

func readYAML(t *testing.T, path string, into any) {
	data, err := os.ReadFile(path)
	must(t, err)
	must(t, yaml.UnmarshalStrict(data, into))
}

func writeYAML(t *testing.T, path string, value any) {
	data, err := yaml.Marshal(value)
	must(t, err)
	must(t, os.MkdirAll(filepath.Dir(path), 0o755))
	must(t, os.WriteFile(path, data, 0o644))
}
