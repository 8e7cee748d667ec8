package secretblob

import (
	"bytes"
	"compress/gzip"
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"gocloud.dev/blob/driver"
	"gocloud.dev/gcerrors"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func (b *bucket) NewTypedWriter(ctx context.Context, key, contentType string, options *driver.WriterOptions) (driver.Writer, error) {
	if key == "" {
		return nil, codedError{gcerrors.InvalidArgument, "the key is empty"}
	}
	if err := before(options.BeforeWrite); err != nil {
		return nil, err
	}
	var compressed bytes.Buffer
	compressor, err := gzip.NewWriterLevel(&compressed, gzip.BestSpeed)
	if err != nil {
		return nil, err
	}
	return &writer{compressor: compressor, store: func(size int64) error {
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
	compressor *gzip.Writer
	size       int64
	store      func(size int64) error
}

func (w *writer) Write(data []byte) (int, error) {
	w.size += int64(len(data))
	return w.compressor.Write(data)
}

func (w *writer) Close() error {
	if err := w.compressor.Close(); err != nil {
		return err
	}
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
	if err := b.switchHead(ctx, head, s.exists, onlyIfNew); err != nil {
		return err
	}
	s.exists = true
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
		if err := b.createSecret(ctx, b.newSecret(name, key, partChunk, data)); err != nil && !apierrors.IsAlreadyExists(err) {
			return nil, err
		}
	}
	return names, nil
}

func (b *bucket) switchHead(ctx context.Context, head *corev1.Secret, exists, onlyIfNew bool) error {
	if exists && !onlyIfNew {
		if err := b.updateSecret(ctx, head); !isMissing(err) {
			return err
		}
	}
	err := b.createSecret(ctx, head)
	switch {
	case !apierrors.IsAlreadyExists(err):
		return err
	case onlyIfNew:
		return codedError{gcerrors.FailedPrecondition, "the blob exists"}
	default:
		return b.updateSecret(ctx, head)
	}
}

func (b *bucket) createSecret(ctx context.Context, secret *corev1.Secret) error {
	if err := b.options.Fence(); err != nil {
		return err
	}
	_, err := b.secrets.Create(ctx, secret, metav1.CreateOptions{})
	return err
}

func (b *bucket) updateSecret(ctx context.Context, secret *corev1.Secret) error {
	if err := b.options.Fence(); err != nil {
		return err
	}
	_, err := b.secrets.Update(ctx, secret, metav1.UpdateOptions{})
	return err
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

func (b *bucket) Delete(ctx context.Context, key string) error {
	s, err := b.lockKey(ctx, key)
	if err != nil {
		return err
	}
	defer s.Unlock()
	err = b.deleteSecret(ctx, headName(key))
	if err != nil && !isMissing(err) {
		return err
	}
	s.exists = false
	b.dropChunks(ctx, s, nil)
	if err != nil {
		return errNoBlob()
	}
	return nil
}
