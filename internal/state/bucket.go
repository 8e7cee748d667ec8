package state

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"strconv"
	"strings"

	"cloud.google.com/go/storage"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/bloberror"
	"github.com/aws/smithy-go"
	"github.com/pulumi/pulumi/pkg/v3/authhelpers"
	"gocloud.dev/blob"
	"gocloud.dev/blob/azureblob"
	"gocloud.dev/blob/gcsblob"
	"gocloud.dev/blob/s3blob"
	"gocloud.dev/gcerrors"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/kdeploy/kdeploy/internal/limited"
	"github.com/kdeploy/kdeploy/internal/state/secretblob"
)

// bucket is a backend on a gocloud driver.
type bucket struct {
	blobs *blob.Bucket
	// isMissing stands in for gocloud's NotFound, which also covers a missing bucket, Google's 403, Azure's
	// failed DNS look-up, and any S3 error with "301" somewhere in its text.
	isMissing func(error) bool
	// advise says what to do about an error, or nothing.
	advise func(error) string
}

func openCluster(options Options, namespace string) (backend, error) {
	if len(validation.IsDNS1123Label(namespace)) > 0 {
		return nil, errors.New("kubernetes:// must be followed by the name of a namespace and nothing else")
	}
	if options.Cluster == nil {
		return nil, errors.New("kubernetes:// needs a connection to the cluster")
	}
	return bucket{
		blobs: secretblob.Open(options.Cluster, namespace, secretblob.Options{
			Fence: options.Fence,
			Owner: func(key string) string {
				if key == pulumiMetaKey {
					return ""
				}
				return options.Deployment
			},
		}),
		isMissing: func(err error) bool { return gcerrors.Code(err) == gcerrors.NotFound },
		advise: func(err error) string {
			if gcerrors.Code(err) != gcerrors.PermissionDenied {
				return ""
			}
			return "reading needs get and list on secrets in that namespace, and writing also create, update and delete"
		},
	}, nil
}

func openCloud(ctx context.Context, u url.URL) (backend, error) {
	if u.User != nil {
		return nil, errors.New("credentials do not go into this URL; set the cloud's usual environment variables")
	}
	if u.Host == "" {
		return nil, errors.New("the URL names no bucket")
	}
	// Clients keep this context for refreshing tokens, and an interrupted run still saves its state.
	ctx = context.WithoutCancel(ctx)
	b := bucket{advise: func(error) string {
		return "check that the bucket exists, and that these credentials may list, read and write it"
	}}
	var opener blob.BucketURLOpener = blob.DefaultURLMux()
	var err error
	switch u.Scheme {
	case s3blob.Scheme:
		// The default opener carries one URL's encryption options over to the next.
		opener = &s3blob.URLOpener{}
		u.RawQuery, err = modernS3Query(u.Query())
		b.isMissing = func(err error) bool {
			reply, ok := errors.AsType[smithy.APIError](err)
			return ok && (reply.ErrorCode() == "NoSuchKey" || reply.ErrorCode() == "NotFound")
		}
	case gcsblob.Scheme:
		opener, err = authhelpers.GoogleCredentialsMux(ctx)
		b.isMissing = func(err error) bool { return errors.Is(err, storage.ErrObjectNotExist) }
	case azureblob.Scheme:
		b.isMissing = func(err error) bool { return bloberror.HasCode(err, bloberror.BlobNotFound) }
	}
	if err != nil {
		return nil, err
	}
	blobs, err := opener.OpenBucketURL(ctx, &u)
	if err != nil {
		// The drivers quote the URL, whose parameters may hold credentials.
		return nil, errors.New(strings.ReplaceAll(err.Error(), "?"+u.RawQuery, ""))
	}
	b.blobs = blob.PrefixedBucket(blobs, keyPrefix(u))
	return b, nil
}

// modernS3Query translates the AWS SDK v1 parameters that Pulumi accepts: disableSSL, and an endpoint with no scheme.
func modernS3Query(query url.Values) (string, error) {
	if query.Has("disableSSL") {
		query.Set("disable_https", query.Get("disableSSL"))
		query.Del("disableSSL")
	}
	// Otherwise the SDK warns on standard error about every reply of a server that sends no checksum.
	query.Set("response_checksum_validation", cmp.Or(query.Get("response_checksum_validation"), "when_required"))
	scheme := "https://"
	if query.Has("disable_https") {
		plain, err := strconv.ParseBool(query.Get("disable_https"))
		if err != nil {
			return "", errors.New("disableSSL and disable_https must be true or false")
		}
		if plain {
			scheme = "http://"
		}
	}
	if endpoint := query.Get("endpoint"); endpoint != "" && !strings.Contains(endpoint, "://") {
		query.Set("endpoint", scheme+endpoint)
	}
	return query.Encode(), nil
}

func (b bucket) read(ctx context.Context, key string) ([]byte, bool, error) {
	reader, err := b.blobs.NewReader(ctx, key, nil)
	if b.isMissing(err) {
		return nil, false, nil
	} else if err != nil {
		return nil, false, b.explain(err)
	}
	defer reader.Close()
	data, err := limited.Record.Read(reader, reader.Size())
	return data, err == nil, b.explain(err)
}

func (b bucket) write(ctx context.Context, key string, data []byte) error {
	return b.explain(b.blobs.WriteAll(ctx, key, data, nil))
}

func (b bucket) remove(ctx context.Context, key string) error {
	if err := b.blobs.Delete(ctx, key); !b.isMissing(err) {
		return b.explain(err)
	}
	return nil
}

func (b bucket) list(ctx context.Context, prefix string) ([]string, error) {
	var keys []string
	for objects := b.blobs.List(&blob.ListOptions{Prefix: prefix}); ; {
		object, err := objects.Next(ctx)
		if errors.Is(err, io.EOF) && errors.Unwrap(err) == nil { // a wrapped EOF is a broken connection
			return keys, nil
		}
		if err != nil {
			return nil, b.explain(err)
		}
		if !strings.HasSuffix(object.Key, "/") { // some stores keep a marker for each folder
			keys = append(keys, object.Key)
		}
	}
}

func (b bucket) close() error { return b.blobs.Close() }

// explain appends the backend's advice to err.
func (b bucket) explain(err error) error {
	if err == nil {
		return nil
	}
	if advice := b.advise(err); advice != "" && !errors.Is(err, context.Canceled) && !errors.Is(err, limited.ErrTooLarge) {
		return fmt.Errorf("%w; %s", err, advice)
	}
	return err
}
