package state

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/kdeploy/kdeploy/internal/atomicfile"
	"github.com/kdeploy/kdeploy/internal/state/secretblob"
)

const (
	dataKeyName    = "data-key.json"
	dataKeyVersion = 1
	dataKeySize    = 32
)

// dataKey is a deployment's one secret. It never changes; only its wrapping does.
type dataKey []byte

// derive returns a key for one purpose.
func (k dataKey) derive(purpose string) []byte { return mac(k, []byte(purpose)) }

// keyFile is the stored form of a data key.
type keyFile struct {
	Version  int    `json:"version"`
	Provider string `json:"provider"` // "none", "passphrase", or the URL of a key service
	Key      []byte `json:"key"`      // wrapped by the provider
	// Salt is used to derive the wrapping key from the passphrase.
	Salt []byte `json:"salt,omitempty"`
	// Manager is the state of Pulumi's secrets manager for a key service.
	Manager json.RawMessage `json:"manager,omitempty"`
}

func (s *Store) dataKeyKey() string { return s.recordPrefix() + dataKeyName }

func (s *Store) loadKey(ctx context.Context, options Options) error {
	stored, found, err := s.findKey(ctx)
	if err != nil {
		return err
	}
	var file keyFile
	if found {
		if file, s.key, err = s.openKeyFile(ctx, stored); err != nil {
			return s.wrapError("read", s.dataKeyKey(), err)
		}
	} else {
		s.key = randomBytes(dataKeySize)
	}
	s.digestKey = s.key.derive("digest")
	if s.protection, err = chooseProtection(options, file.Provider); err != nil {
		return fmt.Errorf("state in %s: %w", s.location, err)
	}
	s.storedKey, s.rewrap = stored, s.protection.provider != file.Provider
	return nil
}

// findKey reports the key as missing only if the deployment has no state at all. Its listing also proves that
// the bucket exists.
func (s *Store) findKey(ctx context.Context) (stored []byte, found bool, err error) {
	if stored, found, err = s.read(ctx, s.dataKeyKey()); err != nil || found {
		return stored, found, err
	}
	keys, err := s.ownKeys(ctx)
	keys = slices.DeleteFunc(keys, atomicfile.IsTemp)
	if err != nil || len(keys) == 0 {
		return nil, false, err
	}
	// A first run may have stored the key since the read above.
	if stored, found, err = s.read(ctx, s.dataKeyKey()); err != nil || found {
		return stored, found, err
	}
	return nil, false, s.wrapError("read", s.dataKeyKey(), s.damaged("this data key is missing, although "+keys[0]+" exists"))
}

func (s *Store) openKeyFile(ctx context.Context, stored []byte) (keyFile, dataKey, error) {
	var file keyFile
	err := json.Unmarshal(stored, &file)
	if file.Version > dataKeyVersion {
		return file, nil, newerFormat(file.Version, dataKeyVersion)
	}
	if err != nil || file.Version < 1 || file.Provider == "" {
		return file, nil, s.damaged("it is damaged")
	}
	key, err := unwrap(ctx, file)
	if err == nil && len(key) != dataKeySize {
		err = s.damaged("it is damaged")
	}
	return file, key, err
}

// ensureKey stores the key before the first write, if it is new or its protection has changed.
func (s *Store) ensureKey(ctx context.Context) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.keyIsReady {
		return nil
	}
	if err := s.fence(); err != nil {
		return err
	}
	current, found, err := s.read(ctx, s.dataKeyKey())
	if err != nil {
		return err
	}
	// Writing under a key that is not the stored one would make the state unreadable.
	if found && !bytes.Equal(current, s.storedKey) {
		return fmt.Errorf("state in %s: another run changed the data key after this one started; run again", s.location)
	}
	if !found || s.rewrap {
		if err := s.storeKey(ctx); err != nil {
			return err
		}
	}
	s.keyIsReady = true
	return nil
}

func (s *Store) storeKey(ctx context.Context) error {
	stored := s.storedKey
	if stored == nil || s.rewrap {
		file, err := s.protection.wrap(ctx, s.key)
		if err != nil {
			return s.wrapError("write", s.dataKeyKey(), err)
		}
		if stored, err = json.MarshalIndent(file, "", "  "); err != nil {
			return err
		}
	}
	if err := s.write(ctx, s.dataKeyKey(), stored); err != nil {
		return err
	}
	s.storedKey, s.rewrap = stored, false
	return nil
}

// damaged returns an error that names the problem and says how to recover.
func (s *Store) damaged(problem string) error {
	everything := fmt.Sprintf("%s, and in %s only %s*, %s* and %s.json,", s.recordPrefix(), s.checkpointPrefix(), SourceStackPrefix, ShardPrefix, OutputsStack)
	if _, inCluster := Namespace(s.location); inCluster {
		everything = "the Secrets labelled " + secretblob.OwnerLabel + "=" + s.deployment
	}
	return fmt.Errorf("%s; restore the state from a backup, or delete %s to start a new one", problem, everything)
}

func newerFormat(found, known int) error {
	return fmt.Errorf("it has format %d, and this kdeploy reads format %d; upgrade kdeploy", found, known)
}

func randomBytes(n int) []byte {
	data := make([]byte, n)
	rand.Read(data)
	return data
}
