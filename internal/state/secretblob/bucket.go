// Package secretblob is a gocloud.dev/blob driver on the Secrets of one namespace.
//
// A blob is compressed. A small one lives in its head Secret. A large one lives in chunk Secrets, which are
// written before the head is switched to them, so a writer that dies leaves the old blob or the new one.
package secretblob

import (
	"context"
	"errors"
	"sync"

	"gocloud.dev/blob"
	"gocloud.dev/blob/driver"
	"gocloud.dev/gcerrors"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/kubernetes"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
)

// Options configure a bucket. Each field may be nil.
type Options struct {
	// Owner returns a label value that groups keys. One bucket at a time may write an owner's blobs, because
	// its first write removes all chunks of that owner that no head refers to. Any number may read.
	Owner func(key string) string
	// Fence is called before each request that changes something; an error stops the write.
	Fence func() error
}

// Open returns the bucket in a namespace, and sends no request. Reading needs get and list on the namespace's
// Secrets, and writing also create, update and delete. A missing namespace reads as empty.
func Open(client kubernetes.Interface, namespace string, options Options) *blob.Bucket {
	return blob.NewBucket(newBucket(client, namespace, options))
}

type bucket struct {
	// compressors are reused, since each takes a megabyte and a run writes two blobs for every stack.
	compressors sync.Pool

	secrets   coreclient.SecretInterface
	rest      rest.Interface
	namespace string
	options   Options

	mu    sync.Mutex
	swept map[string]bool      // by owner
	keys  map[string]*keyState // by head name
}

func newBucket(client kubernetes.Interface, namespace string, options Options) *bucket {
	if options.Owner == nil {
		options.Owner = func(string) string { return "" }
	}
	if options.Fence == nil {
		options.Fence = func() error { return nil }
	}
	return &bucket{
		secrets:   client.CoreV1().Secrets(namespace),
		rest:      client.CoreV1().RESTClient(),
		namespace: namespace,
		options:   options,
		swept:     map[string]bool{},
		keys:      map[string]*keyState{},
	}
}

// codedError is a failure that callers are meant to tell apart. The API server's NotFound is not passed on as
// gocloud's, because a missing chunk or namespace is not a missing blob.
type codedError struct {
	code    gcerrors.ErrorCode
	message string
}

func (e codedError) Error() string { return e.message }

func errNoBlob() error { return codedError{gcerrors.NotFound, "no such blob"} }

func (*bucket) ErrorCode(err error) gcerrors.ErrorCode {
	if coded, ok := errors.AsType[codedError](err); ok {
		return coded.code
	}
	if apierrors.IsForbidden(err) {
		return gcerrors.PermissionDenied
	}
	return gcerrors.Unknown
}

func (*bucket) SignedURL(context.Context, string, *driver.SignedURLOptions) (string, error) {
	return "", codedError{gcerrors.Unimplemented, "a Secret has no signed URL"}
}

func (*bucket) As(any) bool                        { return false }
func (*bucket) ErrorAs(err error, target any) bool { return errors.As(err, target) }
func (*bucket) Close() error                       { return nil }

// before calls one of gocloud's Before hooks, which get no access to this driver's types.
func before(hook func(as func(any) bool) error) error {
	if hook == nil {
		return nil
	}
	return hook(func(any) bool { return false })
}
