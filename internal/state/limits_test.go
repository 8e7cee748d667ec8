package state

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kdeploy/kdeploy/internal/limited"
	"github.com/kdeploy/kdeploy/internal/testing/teststore"
)

const tooLarge = "larger than the limit of 512 MiB"

func TestWhatCouldNotBeReadIsNotWritten(t *testing.T) {
	s, large := open(t, inFolder(t)), make([]byte, limited.Record+1)
	must(t, s.WriteSealed(t.Context(), "values", []byte("earlier")))
	wantError(t, s.Write(t.Context(), "values", large), tooLarge)
	wantError(t, s.WriteSealed(t.Context(), "values", large), tooLarge) // although it compresses well
	wantError(t, s.WriteCheckpoint(t.Context(), "src-web", large), tooLarge)
	holds(t, "earlier")(s.ReadSealed(t.Context(), "values"))
}

func TestAHugeFileInTheStateIsRefused(t *testing.T) {
	options := inFolder(t)
	must(t, open(t, options).Write(t.Context(), "inventory", nil))
	must(t, os.Truncate(filepath.Join(options.Dir, "state/kdeploy/app", dataKeyName), 3<<30))
	wantOpenError(t, options, tooLarge)
}

func TestAHugeObjectInABucketIsNotDownloaded(t *testing.T) {
	setEnv(t, teststore.AWSEnv()...)
	usePassphrase(t, "correct horse")
	server := serve(t, func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("Content-Length", fmt.Sprint(3<<30)) })
	wantOpenError(t, Options{Backend: "s3://state?s3ForcePathStyle=true&region=us-east-1&endpoint=" + server.URL, Deployment: "app"}, tooLarge)
}

func TestAHugeRecordInTheClusterIsNotDecompressed(t *testing.T) {
	options := inCluster(t)
	must(t, open(t, options).Write(t.Context(), "inventory", nil))
	secrets := cluster.Admin.CoreV1().Secrets(strings.TrimPrefix(options.Backend, clusterScheme))
	all, err := secrets.List(t.Context(), metav1.ListOptions{})
	must(t, err)
	for _, secret := range all.Items {
		var header map[string]any
		must(t, json.Unmarshal([]byte(secret.Annotations["kdeploy.io/state-header"]), &header))
		header["size"] = 3 << 30
		text, err := json.Marshal(header)
		must(t, err)
		secret.Annotations["kdeploy.io/state-header"] = string(text)
		_, err = secrets.Update(t.Context(), &secret, metav1.UpdateOptions{})
		must(t, err)
	}
	wantOpenError(t, options, tooLarge)
}
