package fetch

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/sha256"
	"errors"
	"fmt"
	"path/filepath"
)

// CachedBuild returns what was last built for a location, if that was built from the same inputs.
func (f *Fetcher) CachedBuild(location string, inputs [sha256.Size]byte) ([]byte, error) {
	path, sealer, err := f.cache.buildEntry(location, inputs)
	if err != nil {
		return nil, err
	}
	sealed, err := maxEntry.ReadFile(path)
	if err != nil {
		return nil, err
	}
	return sealer.Open(sealed[:0], nil, sealed, nil)
}

// CacheBuild replaces what was last built for a location. The digest of the inputs is the key
// that encrypts it, so only someone who has those can read it.
func (f *Fetcher) CacheBuild(location string, inputs [sha256.Size]byte, data []byte) error {
	path, sealer, err := f.cache.buildEntry(location, inputs)
	if err != nil {
		return err
	}
	return writeEntry(path, sealer, data)
}

func (c cache) buildEntry(location string, inputs [sha256.Size]byte) (path string, sealer cipher.AEAD, err error) {
	block, err := aes.NewCipher(inputs[:])
	if err != nil {
		return "", nil, err
	}
	sealer, err = cipher.NewGCMWithRandomNonce(block)
	return filepath.Join(c.dir, "builds-v1", fmt.Sprintf("%x", sha256.Sum256([]byte(location)))), sealer, errors.Join(c.err, err)
}
