package secretblob

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"path"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// OwnerLabel holds what Options.Owner returns for a blob's key, on each of its Secrets.
const OwnerLabel = "kdeploy.io/state-of"

const (
	formatVersion = 1
	secretType    = "kdeploy.io/state"
	dataField     = "gzip"
	chunkSize     = 900 << 10 // a Secret holds 1 MiB

	partLabel = "kdeploy.io/state"
	partHead  = "head"
	partChunk = "chunk"

	keyAnnotation    = "kdeploy.io/state-key"
	headerAnnotation = "kdeploy.io/state-header"
)

// header describes a blob. It is an annotation of the head, so that a listing needs no Secret's data.
type header struct {
	Version  int       `json:"version"`
	Size     int64     `json:"size"`
	SHA256   string    `json:"sha256"` // of the compressed content
	Modified time.Time `json:"modified"`
	// Chunks names the Secrets that hold the content, in order. Without any, the head holds it.
	Chunks []string `json:"chunks,omitempty"`

	CacheControl       string            `json:"cacheControl,omitempty"`
	ContentDisposition string            `json:"contentDisposition,omitempty"`
	ContentEncoding    string            `json:"contentEncoding,omitempty"`
	ContentLanguage    string            `json:"contentLanguage,omitempty"`
	ContentType        string            `json:"contentType,omitempty"`
	Metadata           map[string]string `json:"metadata,omitempty"`
}

func parseHeader(head metav1.ObjectMeta) (header, error) {
	var h header
	err := json.Unmarshal([]byte(head.Annotations[headerAnnotation]), &h)
	if h.Version > formatVersion {
		return header{}, fmt.Errorf("%s has format %d, and this kdeploy reads format %d; upgrade kdeploy", ref(head.Namespace, head.Name), h.Version, formatVersion)
	}
	if err != nil || h.Version < 1 {
		return header{}, damaged(head, "its annotation "+headerAnnotation+" is not readable")
	}
	return h, nil
}

func damaged(head metav1.ObjectMeta, how string) error {
	return fmt.Errorf("%s is damaged: %s; restore the state from a backup, or delete the Secrets labelled %s=%s to start a new one",
		ref(head.Namespace, head.Name), how, OwnerLabel, head.Labels[OwnerLabel])
}

func ref(namespace, name string) string { return "Secret/" + namespace + "/" + name }

// headName is unique by its hash. The words before the hash are for people who list the Secrets.
func headName(key string) string {
	words := strings.FieldsFunc(path.Base(path.Dir(key))+"/"+path.Base(key), func(r rune) bool {
		return (r < 'a' || r > 'z') && (r < '0' || r > '9')
	})
	readable := strings.Join(append([]string{"kdeploy"}, words...), "-")
	return readable[:min(len(readable), 100)] + "-" + checksum([]byte(key))[:16]
}

func (b *bucket) newSecret(name, key, part string, data []byte) *corev1.Secret {
	return &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{
			Name:        name,
			Labels:      map[string]string{partLabel: part, OwnerLabel: b.options.Owner(key)},
			Annotations: map[string]string{keyAnnotation: key},
		},
		Type: secretType,
		Data: map[string][]byte{dataField: data},
	}
}

func checksum(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}
