package state

import (
	"context"
	"fmt"
	"net/url"
	"strings"

	"github.com/kdeploy/kdeploy/internal/limited"
)

// Blobs is a self-managed Pulumi backend, as keys and their contents. Unlike Pulumi's own client, it writes nothing when it is opened.
type Blobs struct {
	backend  backend
	location string
}

// OpenBlobs takes any backend's URL but the cluster's.
func OpenBlobs(ctx context.Context, url string) (*Blobs, error) {
	b, location, err := openBackend(ctx, Options{Backend: url})
	if err != nil {
		return nil, fmt.Errorf("cannot open the backend: %w", err)
	}
	return &Blobs{b, location}, nil
}

// Close ends the connection.
func (b *Blobs) Close() error { return b.backend.close() }

// Read returns a key's content.
func (b *Blobs) Read(ctx context.Context, key string) (data []byte, found bool, err error) {
	data, found, err = b.backend.read(ctx, key)
	return data, found, backendError(b.location, "read", key, err)
}

// List returns the keys under a prefix that ends in a slash.
func (b *Blobs) List(ctx context.Context, prefix string) ([]string, error) {
	keys, err := b.backend.list(ctx, prefix)
	return keys, backendError(b.location, "list", prefix, err)
}

// Write replaces a key's content.
func (b *Blobs) Write(ctx context.Context, key string, data []byte) error {
	err := limited.Record.Check(int64(len(data)))
	if err == nil {
		err = b.backend.write(ctx, key, data)
	}
	return backendError(b.location, "write", key, err)
}

// Remove accepts a missing key.
func (b *Blobs) Remove(ctx context.Context, key string) error {
	return backendError(b.location, "remove", key, b.backend.remove(ctx, key))
}

// Folder returns the absolute path of a file:// backend, and "" for any other. A relative one starts at dir.
func Folder(backend, dir string) (string, error) {
	if path, isFolder := strings.CutPrefix(backend, "file://"); isFolder {
		return folderPath(path, dir)
	}
	return "", nil
}

// Identify spells a backend that is no folder without its credentials and its settings, so that it can be compared and shown.
func Identify(backend string) (string, error) {
	u, err := parseURL(backend)
	if err != nil {
		return "", err
	}
	place := url.Values{}
	for _, key := range []string{"endpoint", "table", "storage_account"} {
		if u.Query().Has(key) {
			place.Set(key, u.Query().Get(key))
		}
	}
	return (&url.URL{Scheme: u.Scheme, Host: u.Host, Path: strings.TrimSuffix(u.Path, "/"), RawQuery: place.Encode()}).String(), nil
}
