package state

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"
)

const (
	clusterScheme    = "kubernetes://"
	defaultNamespace = "kdeploy-system"
)

// backend stores blobs by key. Opening and reading one changes nothing, and a write is all or nothing.
type backend interface {
	// read reports a blob as not found only if the backend says so. Any other failure is an error.
	read(ctx context.Context, key string) (data []byte, found bool, err error)
	write(ctx context.Context, key string, data []byte) error
	// remove accepts a missing key.
	remove(ctx context.Context, key string) error
	// list returns the keys at any depth under a prefix that ends in a slash.
	list(ctx context.Context, prefix string) ([]string, error)
	close() error
}

// Namespace returns the namespace that holds a backend's state. For a backend outside the cluster it returns
// the default namespace, where the lock then lives.
func Namespace(backend string) (namespace string, inCluster bool) {
	namespace, inCluster = strings.CutPrefix(cmp.Or(backend, clusterScheme), clusterScheme)
	if !inCluster {
		return defaultNamespace, false
	}
	return cmp.Or(strings.TrimSuffix(namespace, "/"), defaultNamespace), true
}

// openBackend also returns the backend's location for messages, which holds no credentials.
func openBackend(ctx context.Context, options Options) (b backend, location string, err error) {
	if namespace, inCluster := Namespace(options.Backend); inCluster {
		b, err = openCluster(options, namespace)
		return b, clusterScheme + namespace, err
	}
	switch scheme, rest, _ := strings.Cut(options.Backend, "://"); scheme {
	case "file":
		root, err := folderPath(rest, options.Dir)
		return folder{root}, "file://" + root, err
	case "s3", "gs", "azblob", "postgres":
		u, err := parseURL(options.Backend)
		if err != nil {
			return nil, "", err
		}
		open := openCloud
		if scheme == "postgres" {
			open = openPostgres
		}
		location = scheme + "://" + u.Host + u.Path
		if b, err = open(ctx, *u); err != nil {
			return nil, "", fmt.Errorf("%s: %w", location, err)
		}
		return b, location, nil
	default:
		return nil, "", errors.New("it must start with kubernetes://, file://, s3://, gs://, azblob:// or postgres://")
	}
}

// parseURL quotes nothing of a URL that it rejects, because a password could be anywhere in it.
func parseURL(backend string) (*url.URL, error) {
	u, err := url.Parse(backend)
	if err == nil {
		_, err = url.ParseQuery(u.RawQuery)
	}
	// An unescaped / ? or # in a password ends the host early, and leaves the @ in what follows.
	if err != nil || u.Fragment != "" || (u.Scheme == "postgres" && strings.Contains(u.EscapedPath()+u.RawQuery, "@")) {
		return nil, errors.New("it is not a valid URL; percent-encode characters such as / ? # @ and % in a password or a parameter")
	}
	return u, nil
}

// keyPrefix is what Pulumi puts before every key: the URL's path, which for PostgreSQL is the database's name.
func keyPrefix(u url.URL) string {
	if prefix := strings.TrimLeft(u.Path, "/"); prefix != "" {
		return strings.TrimSuffix(prefix, "/") + "/"
	}
	return ""
}
