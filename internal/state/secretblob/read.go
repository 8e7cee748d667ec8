package secretblob

import (
	"bytes"
	"context"
	"io"
	"slices"

	"gocloud.dev/blob/driver"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kdeploy/kdeploy/internal/kube"
	"github.com/kdeploy/kdeploy/internal/limited"
)

func (b *bucket) head(ctx context.Context, key string) (*corev1.Secret, header, error) {
	head, err := b.secrets.Get(ctx, headName(key), metav1.GetOptions{})
	if kube.IsObjectNotFound(err) {
		return nil, header{}, errNoBlob()
	}
	if err != nil {
		return nil, header{}, err
	}
	h, err := parseHeader(head.ObjectMeta)
	return head, h, err
}

// load returns a blob's compressed content, checked against its header.
func (b *bucket) load(ctx context.Context, key string) (header, []byte, error) {
	var incomplete []string
	for {
		head, h, err := b.head(ctx, key)
		if err == nil {
			err = limited.Record.Check(h.Size)
		}
		if err != nil {
			return header{}, nil, err
		}
		chunks, missing, err := b.loadChunks(ctx, h.Chunks)
		switch {
		case err != nil:
			return header{}, nil, err
		case missing != "" && slices.Equal(h.Chunks, incomplete):
			return header{}, nil, damaged(head.ObjectMeta, "its chunk "+missing+" is missing")
		case missing != "":
			// A writer may have switched the head and removed these chunks.
			incomplete = h.Chunks
			continue
		}
		compressed := append(head.Data[dataField], chunks...)
		if checksum(compressed) != h.SHA256 {
			return header{}, nil, damaged(head.ObjectMeta, "its checksum does not match")
		}
		return h, compressed, nil
	}
}

func (b *bucket) loadChunks(ctx context.Context, names []string) (data []byte, missing string, err error) {
	for _, name := range names {
		chunk, err := b.secrets.Get(ctx, name, metav1.GetOptions{})
		if kube.IsObjectNotFound(err) {
			return nil, name, nil
		}
		if err != nil {
			return nil, "", err
		}
		// Content that does not compress grows a little.
		if data = append(data, chunk.Data[dataField]...); len(data) > int(limited.Record)+chunkSize {
			return nil, "", limited.Record.Check(int64(len(data)))
		}
	}
	return data, "", nil
}

func (b *bucket) Attributes(ctx context.Context, key string) (*driver.Attributes, error) {
	head, h, err := b.head(ctx, key)
	if err != nil {
		return nil, err
	}
	return &driver.Attributes{
		CacheControl:       h.CacheControl,
		ContentDisposition: h.ContentDisposition,
		ContentEncoding:    h.ContentEncoding,
		ContentLanguage:    h.ContentLanguage,
		ContentType:        h.ContentType,
		Metadata:           h.Metadata,
		ModTime:            h.Modified,
		Size:               h.Size,
		ETag:               `"` + head.ResourceVersion + `"`,
	}, nil
}

func (b *bucket) NewRangeReader(ctx context.Context, key string, offset, length int64, options *driver.ReaderOptions) (driver.Reader, error) {
	if err := before(options.BeforeRead); err != nil {
		return nil, err
	}
	h, compressed, err := b.load(ctx, key)
	if err != nil {
		return nil, err
	}
	data, err := limited.Record.Gunzip(compressed)
	if err != nil {
		return nil, err
	}
	data = data[min(offset, int64(len(data))):]
	if length >= 0 {
		data = data[:min(length, int64(len(data)))]
	}
	return &reader{
		ReadCloser: io.NopCloser(bytes.NewReader(data)),
		attributes: driver.ReaderAttributes{ContentType: h.ContentType, ModTime: h.Modified, Size: h.Size},
	}, nil
}

type reader struct {
	io.ReadCloser
	attributes driver.ReaderAttributes
}

func (r *reader) Attributes() *driver.ReaderAttributes { return &r.attributes }
func (*reader) As(any) bool                            { return false }
