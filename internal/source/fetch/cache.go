package fetch

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/kdeploy/kdeploy/internal/atomicfile"
	"github.com/kdeploy/kdeploy/internal/limited"
)

// cache keeps each download in one file, which is replaced whole, so concurrent
// runs need no lock. An entry is encrypted with a key derived from its URL, so a
// Secret in a remote manifest is not on disk in the clear, and corruption is detected.
type cache struct {
	dir string
	err error // why there is no dir
}

func newCache(dir string) cache {
	if dir != "" {
		return cache{dir: dir}
	}
	dir, err := os.UserCacheDir()
	return cache{filepath.Join(dir, "kdeploy"), err}
}

// latestEntry holds the pin that an input had when it was last fetched.
const latestEntry = "latest"

// maxEntry has room for the largest git repository, with its archive's list of files.
const maxEntry limited.Size = maxTreeBytes + 128<<20

var errNotCached = errors.New("not in the cache")

func (c cache) latest(in input) (pin, error) {
	last := pin{input: in}
	data, err := c.open(in, latestEntry)
	if err == nil {
		err = json.Unmarshal(data, &last)
	}
	return last, err
}

func (c cache) read(p pin) ([]byte, error) { return c.open(p.input, p.id()) }

func (c cache) write(p pin, data []byte) error {
	if cached, err := c.read(p); err != nil || !bytes.Equal(cached, data) {
		if err := c.seal(p.input, p.id(), data); err != nil {
			return err
		}
	}
	latest, err := json.Marshal(p)
	if err != nil {
		return err
	}
	return c.seal(p.input, latestEntry, latest)
}

func (c cache) entry(in input, id string) (path string, sealer cipher.AEAD, err error) {
	key := sha256.Sum256(fmt.Appendf(nil, "%q", []string{in.Kind, in.URL, in.Chart, in.Ref, id}))
	block, err := aes.NewCipher(key[:])
	if err != nil {
		return "", nil, err
	}
	sealer, err = cipher.NewGCMWithRandomNonce(block)
	return filepath.Join(c.dir, "sources-v1", fmt.Sprintf("%x", sha256.Sum256(key[:]))), sealer, errors.Join(c.err, err)
}

func (c cache) open(in input, id string) ([]byte, error) {
	path, sealer, err := c.entry(in, id)
	var sealed []byte
	if err == nil {
		sealed, err = maxEntry.ReadFile(path)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil, errNotCached
	} else if err != nil {
		return nil, fmt.Errorf("cannot read the cache: %w", err)
	}
	data, err := sealer.Open(sealed[:0], nil, sealed, nil)
	if err != nil {
		return nil, fmt.Errorf("%w, since the copy there is damaged", errNotCached)
	}
	return data, nil
}

func (c cache) seal(in input, id string, data []byte) error {
	path, sealer, err := c.entry(in, id)
	if err != nil {
		return err
	}
	return writeEntry(path, sealer, data)
}

func writeEntry(path string, sealer cipher.AEAD, data []byte) error {
	if err := maxEntry.Check(int64(len(data) + sealer.Overhead())); err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return atomicfile.Write(path, sealer.Seal(nil, nil, data, nil), 0o600)
}
