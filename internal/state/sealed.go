package state

import (
	"bytes"
	"compress/gzip"
	"context"
	"crypto/aes"
	"crypto/cipher"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"

	"github.com/kdeploy/kdeploy/internal/limited"
)

// A sealed record is this line, a nonce, and the gzipped content under AES-256-GCM.
const (
	sealedHeader  = "kdeploy sealed %d\n"
	sealedVersion = 1
)

// IsSealed reports whether a record is one that WriteSealed has stored.
func IsSealed(data []byte) bool {
	var version int
	_, err := fmt.Fscanf(bytes.NewReader(data), sealedHeader, &version)
	return err == nil
}

// ReadSealed returns a record that WriteSealed stored.
func (s *Store) ReadSealed(ctx context.Context, name string) (data []byte, found bool, err error) {
	envelope, found, err := s.Read(ctx, name)
	if !found {
		return nil, false, err
	}
	if data, err = s.unseal(name, envelope); err != nil {
		return nil, false, s.wrapError("read", s.recordPrefix()+name, err)
	}
	return data, true, nil
}

// WriteSealed is Write for data that is compressed, and encrypted with the deployment's data key.
func (s *Store) WriteSealed(ctx context.Context, name string, data []byte) error {
	if err := s.checkSize(s.recordPrefix()+name, data); err != nil {
		return err
	}
	var compressed bytes.Buffer
	compressor, err := gzip.NewWriterLevel(&compressed, gzip.BestSpeed)
	if err != nil {
		return err
	}
	_, err = compressor.Write(data)
	if err := errors.Join(err, compressor.Close()); err != nil {
		return err
	}
	sealed, err := encrypt(s.key.derive("seal"), compressed.Bytes(), name)
	if err != nil {
		return err
	}
	return s.Write(ctx, name, append(fmt.Appendf(nil, sealedHeader, sealedVersion), sealed...))
}

func (s *Store) unseal(name string, envelope []byte) ([]byte, error) {
	var version int
	rest := bytes.NewBuffer(envelope)
	if _, err := fmt.Fscanf(rest, sealedHeader, &version); err != nil {
		return nil, s.damaged("it is not a sealed record")
	}
	if version > sealedVersion {
		return nil, newerFormat(version, sealedVersion)
	}
	compressed, err := decrypt(s.key.derive("seal"), rest.Bytes(), name)
	if err != nil {
		return nil, s.damaged("it is damaged, or sealed with another data key")
	}
	return limited.Record.Gunzip(compressed)
}

// Digest returns an HMAC of data as 32 hex digits. Without the data key, a stored digest cannot be used to test
// guesses at a secret.
func (s *Store) Digest(data []byte) string {
	return hex.EncodeToString(mac(s.digestKey, data)[:16])
}

func mac(key, data []byte) []byte {
	hash := hmac.New(sha256.New, key)
	hash.Write(data)
	return hash.Sum(nil)
}

// encrypt authenticates label as additional data, so that one record cannot be swapped for another.
func encrypt(key, plain []byte, label string) ([]byte, error) {
	gcm, err := newGCM(key)
	if err != nil {
		return nil, err
	}
	return gcm.Seal(nil, nil, plain, []byte(label)), nil
}

func decrypt(key, sealed []byte, label string) ([]byte, error) {
	gcm, err := newGCM(key)
	if err != nil {
		return nil, err
	}
	return gcm.Open(nil, nil, sealed, []byte(label))
}

func newGCM(key []byte) (cipher.AEAD, error) {
	block, err := aes.NewCipher(key)
	if err != nil {
		return nil, err
	}
	return cipher.NewGCMWithRandomNonce(block)
}
