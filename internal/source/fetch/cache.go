package fetch

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/kdeploy/kdeploy/internal/atomicfile"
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

func (c cache) latest(in input) pin {
	last := pin{input: in}
	if data, ok := c.open(in, latestEntry); !ok || json.Unmarshal(data, &last) != nil {
		return pin{input: in}
	}
	return last
}

func (c cache) read(p pin) ([]byte, bool) { return c.open(p.input, p.id()) }

func (c cache) write(p pin, data []byte) error {
	if _, ok := c.read(p); !ok {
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

func (c cache) open(in input, id string) ([]byte, bool) {
	path, sealer, err := c.entry(in, id)
	if err != nil {
		return nil, false
	}
	sealed, err := os.ReadFile(path)
	if err != nil {
		return nil, false
	}
	data, err := sealer.Open(sealed[:0], nil, sealed, nil)
	return data, err == nil
}

func (c cache) seal(in input, id string, data []byte) error {
	path, sealer, err := c.entry(in, id)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return atomicfile.Write(path, sealer.Seal(nil, nil, data, nil), 0o600)
}
