package secretblob

import (
	"bytes"
	"compress/gzip"
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"sync"
	"time"

	"gocloud.dev/blob/driver"
	"gocloud.dev/gcerrors"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kdeploy/kdeploy/internal/kube"
	"github.com/kdeploy/kdeploy/internal/retry"
)

func (b *bucket) NewTypedWriter(ctx context.Context, key, contentType string, options *driver.WriterOptions) (driver.Writer, error) {
	if key == "" {
		return nil, codedError{gcerrors.InvalidArgument, "the key is empty"}
	}
	if err := before(options.BeforeWrite); err != nil {
		return nil, err
	}
	var compressed bytes.Buffer
	compressor, reused := b.compressors.Get().(*gzip.Writer)
	if !reused {
		compressor, _ = gzip.NewWriterLevel(nil, gzip.BestSpeed) // the level is valid
	}
	compressor.Reset(&compressed)
	return &writer{compressor: compressor, compressors: &b.compressors, store: func(size int64) error {
		return b.store(ctx, key, compressed.Bytes(), options.IfNotExist, header{
			Size:               size,
			CacheControl:       options.CacheControl,
			ContentDisposition: options.ContentDisposition,
			ContentEncoding:    options.ContentEncoding,
			ContentLanguage:    options.ContentLanguage,
			ContentType:        contentType,
			Metadata:           options.Metadata,
		})
	}}, nil
}

// writer compresses into memory, and stores the blob when it is closed.
type writer struct {
	compressor  *gzip.Writer
	compressors *sync.Pool
	size        int64
	store       func(size int64) error
}

func (w *writer) Write(data []byte) (int, error) {
	if w.compressor == nil {
		return 0, fs.ErrClosed
	}
	w.size += int64(len(data))
	return w.compressor.Write(data)
}

func (w *writer) Close() error {
	if w.compressor == nil {
		return fs.ErrClosed
	}
	if err := w.compressor.Close(); err != nil {
		return err
	}
	w.compressors.Put(w.compressor)
	w.compressor = nil
	return w.store(w.size)
}

func (b *bucket) store(ctx context.Context, key string, compressed []byte, onlyIfNew bool, h header) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	s, err := b.lockKey(ctx, key)
	if err != nil {
		return err
	}
	defer s.Unlock()

	h.Version, h.SHA256, h.Modified, h.Chunks = formatVersion, checksum(compressed), time.Now().UTC(), nil
	if len(compressed) > chunkSize {
		if h.Chunks, err = b.storeChunks(ctx, s, key, compressed); err != nil {
			return err
		}
		compressed = []byte{}
	}
	annotation, err := json.Marshal(h)
	if err != nil {
		return err
	}
	head := b.newSecret(headName(key), key, partHead, compressed)
	head.Annotations[headerAnnotation] = string(annotation)
	// After a failure both sets of chunks stay: the server may have updated the head despite the error.
	if err := b.switchHead(ctx, s, head, onlyIfNew); err != nil {
		return err
	}
	b.dropChunks(ctx, s, h.Chunks)
	return nil
}

func (b *bucket) storeChunks(ctx context.Context, s *keyState, key string, compressed []byte) ([]string, error) {
	generation := strings.ToLower(rand.Text()[:10])
	var names []string
	for data := range slices.Chunk(compressed, chunkSize) {
		name := fmt.Sprintf("%s-%s-%d", headName(key), generation, len(names))
		names, s.chunks = append(names, name), append(s.chunks, name)
		// The name is new, so it exists only if an earlier attempt of this request created it.
		if _, err := b.createSecret(ctx, b.newSecret(name, key, partChunk, data)); err != nil && !apierrors.IsAlreadyExists(err) {
			return nil, err
		}
	}
	return names, nil
}

// switchHead always names the version that it replaces. So a request that arrives late, after it was given up
// and sent again, cannot undo a newer write.
func (b *bucket) switchHead(ctx context.Context, s *keyState, head *corev1.Secret, onlyIfNew bool) error {
	const maxAttempts = 4
	return retry.Do(ctx, retry.Every(0), func(attempt int) (again bool, err error) {
		write := b.createSecret
		if head.ResourceVersion = ""; s.version != "" && !onlyIfNew {
			write, head.ResourceVersion = b.updateSecret, s.version
		}
		stored, err := write(ctx, head)
		switch {
		case err == nil:
			s.version = stored.ResourceVersion
			return false, nil
		case apierrors.IsAlreadyExists(err) && onlyIfNew:
			return false, codedError{gcerrors.FailedPrecondition, "the blob exists"}
		case kube.IsObjectNotFound(err) && head.ResourceVersion != "":
			s.version = ""
		case apierrors.IsAlreadyExists(err) || apierrors.IsConflict(err):
			current, readErr := b.secrets.Get(ctx, head.Name, metav1.GetOptions{})
			if readErr != nil {
				return false, readErr
			}
			s.version = current.ResourceVersion
		default:
			return false, err
		}
		return attempt < maxAttempts, err
	})
}

func (b *bucket) createSecret(ctx context.Context, secret *corev1.Secret) (*corev1.Secret, error) {
	if err := b.options.Fence(); err != nil {
		return nil, err
	}
	return b.secrets.Create(ctx, secret, metav1.CreateOptions{})
}

func (b *bucket) updateSecret(ctx context.Context, secret *corev1.Secret) (*corev1.Secret, error) {
	if err := b.options.Fence(); err != nil {
		return nil, err
	}
	return b.secrets.Update(ctx, secret, metav1.UpdateOptions{})
}

func (b *bucket) Copy(ctx context.Context, to, from string, options *driver.CopyOptions) error {
	if err := before(options.BeforeCopy); err != nil {
		return err
	}
	h, compressed, err := b.load(ctx, from)
	if err != nil {
		return err
	}
	return b.store(ctx, to, compressed, false, h)
}

func (b *bucket) Delete(ctx context.Context, key string, options *driver.DeleteOptions) error {
	if err := before(options.BeforeDelete); err != nil {
		return err
	}
	s, err := b.lockKey(ctx, key)
	if err != nil {
		return err
	}
	defer s.Unlock()
	err = b.deleteSecret(ctx, headName(key))
	if err != nil && !kube.IsObjectNotFound(err) {
		return err
	}
	s.version = ""
	b.dropChunks(ctx, s, nil)
	if err != nil {
		return errNoBlob()
	}
	return nil
}
