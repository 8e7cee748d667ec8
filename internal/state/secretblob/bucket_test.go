package secretblob

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"path"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"gocloud.dev/blob"
	"gocloud.dev/gcerrors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"

	"github.com/kdeploy/kdeploy/internal/testing/teststore"
)

const (
	key       = "app/state"
	small     = 100
	twoChunks = chunkSize + 1000
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// noise does not compress.
func noise(seed byte, size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{seed}).Read(data)
	return data
}

// run opens the bucket as a new process would. A key's folder is its owner.
func run(client kubernetes.Interface, namespace string) *blob.Bucket {
	return Open(client, namespace, Options{Owner: path.Dir})
}

func secretNames(t *testing.T, namespace, selector string) []string {
	t.Helper()
	secrets, err := newBucket(cluster.Admin, namespace, Options{}).listMetadata(t.Context(), selector)
	must(t, err)
	var names []string
	for _, secret := range secrets {
		names = append(names, secret.Name)
	}
	return names
}

func wantSecrets(t *testing.T, namespace string, n int) {
	t.Helper()
	if names := secretNames(t, namespace, ""); len(names) != n {
		t.Fatalf("the Secrets are %q, want %d", names, n)
	}
}

func wantBlob(t *testing.T, b *blob.Bucket, key string, anyOf ...[]byte) {
	t.Helper()
	got, err := b.ReadAll(t.Context(), key)
	must(t, err)
	if !slices.ContainsFunc(anyOf, func(want []byte) bool { return bytes.Equal(got, want) }) {
		t.Fatalf("%s holds %d unexpected bytes", key, len(got))
	}
}

func TestALargeBlobNeedsOnlyANamespaceRole(t *testing.T) {
	namespace := cluster.Namespace(t)
	b := run(cluster.Limited(t, namespace, "", "secrets", "get", "list", "create", "update", "delete"), namespace)
	for _, data := range [][]byte{noise(1, 8<<20), noise(2, chunkSize-200), bytes.Repeat([]byte("text"), 5<<20)} {
		must(t, b.WriteAll(t.Context(), key, data, nil))
		wantBlob(t, b, key, data)
	}
	wantSecrets(t, namespace, 1)
}

func TestASmallBlobCostsOneRequest(t *testing.T) {
	var requests atomic.Int32
	b := run(cluster.Through(t, func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		requests.Add(1)
		server.ServeHTTP(w, r)
	}), cluster.Namespace(t))
	must(t, b.WriteAll(t.Context(), "app/first", nil, nil))
	requests.Store(0)
	must(t, b.WriteAll(t.Context(), key, []byte("new"), nil))
	must(t, b.WriteAll(t.Context(), key, []byte("changed"), nil))
	wantBlob(t, b, key, []byte("changed"))
	if n := requests.Load(); n != 3 {
		t.Errorf("two writes and a read took %d requests", n)
	}
}

func TestFiftyRunsLeaveNothingBehind(t *testing.T) {
	namespace := cluster.Namespace(t)
	for i := range 50 {
		size, secrets := twoChunks, 3
		if i%3 == 0 {
			size, secrets = small, 1
		}
		must(t, run(cluster.Admin, namespace).WriteAll(t.Context(), key, noise(byte(i), size), nil))
		wantSecrets(t, namespace, secrets)
	}
	must(t, run(cluster.Admin, namespace).Delete(t.Context(), key))
	wantSecrets(t, namespace, 0)
}

func TestAWriterThatDiesLeavesTheOldOrNewBlobAndIsSweptUp(t *testing.T) {
	// The last request before the death reaches the server, and its reply is lost.
	var left atomic.Int32
	dying := cluster.Through(t, func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		switch n := left.Add(-1); {
		case n > 0:
			server.ServeHTTP(w, r)
			return
		case n == 0:
			server.ServeHTTP(httptest.NewRecorder(), r)
		}
		w.WriteHeader(http.StatusBadGateway)
	})
	for _, sizes := range [][2]int{{twoChunks, twoChunks}, {small, twoChunks}, {twoChunks, small}} {
		namespace := cluster.Namespace(t)
		before, after := noise(1, sizes[0]), noise(2, sizes[1])
		for requests := int32(1); ; requests++ {
			must(t, run(cluster.Admin, namespace).WriteAll(t.Context(), key, before, nil))
			left.Store(requests)
			err := run(dying, namespace).WriteAll(t.Context(), key, after, nil)
			next := run(cluster.Admin, namespace)
			must(t, next.WriteAll(t.Context(), "app/other", nil, nil))
			if wantBlob(t, next, key, before, after); err == nil {
				wantBlob(t, next, key, after)
			}
			_, h, headErr := newBucket(cluster.Admin, namespace, Options{}).head(t.Context(), key)
			must(t, headErr)
			wantSecrets(t, namespace, 2+len(h.Chunks))
			if left.Load() > 0 {
				break
			}
		}
	}
}

func TestTheFenceStopsAWriteMidwayAndOnlyTheOwnerSweeps(t *testing.T) {
	namespace := cluster.Namespace(t)
	lost, allowed := errors.New("lock lost"), 2
	fenced := Open(cluster.Admin, namespace, Options{Owner: path.Dir, Fence: func() error {
		if allowed--; allowed < 0 {
			return lost
		}
		return nil
	}})
	if err := fenced.WriteAll(t.Context(), key, noise(1, twoChunks), nil); !errors.Is(err, lost) {
		t.Fatalf("got %v", err)
	}
	must(t, run(cluster.Admin, namespace).WriteAll(t.Context(), "neighbour/state", nil, nil))
	wantSecrets(t, namespace, 3)
	if err := run(cluster.Admin, namespace).Delete(t.Context(), key); gcerrors.Code(err) != gcerrors.NotFound {
		t.Errorf("got %v", err)
	}
	wantSecrets(t, namespace, 1)
}

func TestAReaderOvertakenByAWriterGetsTheNewBlob(t *testing.T) {
	namespace := cluster.Namespace(t)
	writer := run(cluster.Admin, namespace)
	must(t, writer.WriteAll(t.Context(), key, noise(1, twoChunks), nil))
	var once sync.Once
	reader := run(cluster.Through(t, func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		if strings.HasSuffix(r.URL.Path, "-1") {
			once.Do(func() {
				if err := writer.WriteAll(t.Context(), key, noise(2, twoChunks), nil); err != nil {
					t.Error(err)
				}
			})
		}
		server.ServeHTTP(w, r)
	}), namespace)
	wantBlob(t, reader, key, noise(2, twoChunks))
}

func TestDamageIsNeverTakenForAbsence(t *testing.T) {
	for want, damage := range map[string]struct{ part, patch string }{
		"is missing":              {partChunk, ""},
		"checksum does not match": {partChunk, `{"data": {"gzip": "AAAA"}}`},
		"is not readable":         {partHead, `{"metadata": {"annotations": {"kdeploy.io/state-header": null}}}`},
		"upgrade kdeploy":         {partHead, `{"metadata": {"annotations": {"kdeploy.io/state-header": "{\"version\": 2}"}}}`},
	} {
		namespace := cluster.Namespace(t)
		must(t, run(cluster.Admin, namespace).WriteAll(t.Context(), key, noise(1, twoChunks), nil))
		secrets, name := cluster.Admin.CoreV1().Secrets(namespace), secretNames(t, namespace, partLabel+"="+damage.part)[0]
		if damage.patch == "" {
			must(t, secrets.Delete(t.Context(), name, metav1.DeleteOptions{}))
		} else {
			_, err := secrets.Patch(t.Context(), name, types.MergePatchType, []byte(damage.patch), metav1.PatchOptions{})
			must(t, err)
		}
		remaining := len(secretNames(t, namespace, ""))

		b := run(cluster.Admin, namespace)
		_, err := b.ReadAll(t.Context(), key)
		if err == nil || gcerrors.Code(err) == gcerrors.NotFound || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
		must(t, b.WriteAll(t.Context(), "app/other", nil, nil))
		wantSecrets(t, namespace, remaining+1)
	}
}

func TestOnlyTheAPIServerCanSayThatABlobIsMissing(t *testing.T) {
	if _, err := run(cluster.Admin, teststore.NewName()).ReadAll(t.Context(), key); gcerrors.Code(err) != gcerrors.NotFound {
		t.Errorf("in a missing namespace: %v", err)
	}
	proxy := cluster.Through(t, func(w http.ResponseWriter, r *http.Request, _ http.Handler) { http.NotFound(w, r) })
	if _, err := run(proxy, "default").ReadAll(t.Context(), key); gcerrors.Code(err) != gcerrors.Unknown {
		t.Errorf("with a proxy's 404: %v", err)
	}
}

func TestAWriteThatArrivesLateUndoesNothing(t *testing.T) {
	var late func()
	b := run(cluster.Through(t, func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		if r.Method == http.MethodPut && late == nil {
			body, _ := io.ReadAll(r.Body)
			again := r.Clone(t.Context())
			r.Body, again.Body = io.NopCloser(bytes.NewReader(body)), io.NopCloser(bytes.NewReader(body))
			late = func() { server.ServeHTTP(httptest.NewRecorder(), again) }
		}
		server.ServeHTTP(w, r)
	}), cluster.Namespace(t))
	for _, text := range []string{"first", "second", "third"} {
		must(t, b.WriteAll(t.Context(), key, []byte(text), nil))
	}
	late()
	wantBlob(t, b, key, []byte("third"))
}
