package state

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/kdeploy/kdeploy/internal/testing/teststore"
)

var cluster teststore.Cluster

func TestMain(m *testing.M) { os.Exit(cluster.Run(m)) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want an error with %q", err, want)
	}
}

func setEnv(t *testing.T, pairs ...string) {
	for _, pair := range pairs {
		name, value, _ := strings.Cut(pair, "=")
		t.Setenv(name, value)
	}
}

func usePassphrase(t *testing.T, passphrase string) {
	setEnv(t, passphraseVariable+"="+passphrase, passphraseFileVariable+"=")
}

func inCluster(t *testing.T) Options {
	usePassphrase(t, "")
	return Options{Backend: "kubernetes://" + cluster.Namespace(t), Deployment: "app", Cluster: cluster.Admin}
}

func inFolder(t *testing.T) Options {
	usePassphrase(t, "correct horse")
	return Options{Backend: "file://./state", Dir: t.TempDir(), Deployment: "app"}
}

func open(t *testing.T, options Options) *Store {
	t.Helper()
	s, err := Open(t.Context(), options)
	must(t, err)
	t.Cleanup(func() { must(t, s.Close()) })
	return s
}

func wantOpenError(t *testing.T, options Options, want string) (message string) {
	t.Helper()
	_, err := Open(t.Context(), options)
	wantError(t, err, want)
	return fmt.Sprint(err)
}

// holds returns a check for the results of a read. An empty want means that nothing is found.
func holds(t *testing.T, want string) func([]byte, bool, error) {
	return func(data []byte, found bool, err error) {
		t.Helper()
		must(t, err)
		if found != (want != "") || string(data) != want {
			t.Errorf("read %.80q (found: %v), want %.80q", data, found, want)
		}
	}
}

func wantKeys(t *testing.T, s *Store, want ...string) {
	t.Helper()
	var got []string
	for _, prefix := range []string{".pulumi/", "kdeploy/"} {
		keys, err := s.list(t.Context(), prefix)
		must(t, err)
		got = append(got, keys...)
	}
	if slices.Sort(got); !slices.Equal(got, want) {
		t.Errorf("the backend holds %q, want %q", got, want)
	}
}

func storedProvider(t *testing.T, s *Store) string {
	t.Helper()
	data, _, err := s.read(t.Context(), s.dataKeyKey())
	must(t, err)
	var file keyFile
	must(t, json.Unmarshal(data, &file))
	return file.Provider
}

func serve(t *testing.T, handler http.HandlerFunc) *httptest.Server {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server
}

// startKMS serves AWS KMS's Encrypt and Decrypt, with reversal for a cipher, and returns a provider's URL.
func startKMS(t *testing.T) (provider string, stop func()) {
	setEnv(t, teststore.AWSEnv()...)
	server := serve(t, func(w http.ResponseWriter, r *http.Request) {
		var message struct{ Plaintext, CiphertextBlob []byte }
		if err := json.NewDecoder(r.Body).Decode(&message); err != nil && err != io.EOF {
			t.Error(err)
		}
		message.Plaintext, message.CiphertextBlob = message.CiphertextBlob, message.Plaintext
		slices.Reverse(message.Plaintext)
		slices.Reverse(message.CiphertextBlob)
		_ = json.NewEncoder(w).Encode(message)
	})
	return "awskms://alias/deploy?endpoint=" + server.URL, server.Close
}
