package state

import (
	"os"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"
)

// testdata/format1 holds state as users have it. Never write it anew: a new format gets a folder of its own.

func wantFormat1(t *testing.T, s *Store, digest string) {
	t.Helper()
	holds(t, "plain record")(s.Read(t.Context(), "plain"))
	holds(t, "sealed record")(s.ReadSealed(t.Context(), "sealed"))
	holds(t, `{"version": 3}`)(s.ReadCheckpoint(t.Context(), "web"))
	if got := s.Digest([]byte("data")); got != digest {
		t.Errorf("the digest is %s, and was %s", got, digest)
	}
}

func TestFormat1InAFolderIsReadable(t *testing.T) {
	usePassphrase(t, "correct horse")
	wantFormat1(t, open(t, Options{Backend: "file://testdata/format1/folder", Deployment: "app"}), "8c7dfce8b981a9651671571945ed22fe")
}

func TestFormat1InTheClusterIsReadable(t *testing.T) {
	options := inCluster(t)
	namespace, _ := Namespace(options.Backend)
	data, err := os.ReadFile("testdata/format1/secrets.yaml")
	must(t, err)
	var secrets []corev1.Secret
	must(t, yaml.UnmarshalStrict(data, &secrets))
	for _, secret := range secrets {
		_, err := cluster.Admin.CoreV1().Secrets(namespace).Create(t.Context(), &secret, metav1.CreateOptions{})
		must(t, err)
	}
	wantFormat1(t, open(t, options), "79fa3a634509c292f40931d6da38de7b")
}
