package state

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/pulumi/pulumi/pkg/v3/secrets/cloud"
	"github.com/pulumi/pulumi/pkg/v3/secrets/passphrase"
	"github.com/pulumi/pulumi/sdk/v3/go/common/apitype"
	"github.com/pulumi/pulumi/sdk/v3/go/common/resource/config"
	_ "gocloud.dev/secrets/localsecrets" // state.secretsProvider may be a base64key:// URL
)

// EngineSecretsProvider is the secrets provider under which the embedded engine knows the engine key.
const EngineSecretsProvider = "kdeploy://"

// Cipher encrypts the secret values in a checkpoint, which names it as its Provider.
type Cipher struct {
	config.Encrypter
	Provider apitype.SecretsProvidersV1
}

// providerState has the fields of Pulumi's passphrase and cloud providers.
type providerState struct {
	Salt         string `json:"salt,omitempty"`
	URL          string `json:"url,omitempty"`
	EncryptedKey []byte `json:"encryptedkey,omitempty"`
}

func newCipher(encrypter config.Encrypter, providerType string, state providerState) Cipher {
	encoded, _ := json.Marshal(state) // strings and bytes always encode
	return Cipher{encrypter, apitype.SecretsProvidersV1{Type: providerType, State: encoded}}
}

// EngineKey encrypts secrets while the engine has them. It is derived from the data key, and never stored.
func (s *Store) EngineKey() []byte { return s.key.derive("engine") }

// EngineCipher encrypts with the engine key.
func (s *Store) EngineCipher() Cipher {
	// Pulumi wants a wrapped key to pass to its provider. The engine's provider ignores it.
	return newCipher(config.NewSymmetricCrypter(s.EngineKey()), cloud.Type, providerState{URL: EngineSecretsProvider, EncryptedKey: []byte("engine")})
}

// Protection names what protects the data key and the checkpoints: none, passphrase, or a key service's URL.
func (s *Store) Protection() string { return s.protection.provider }

// CheckpointCipher returns the cipher for stored checkpoints: Pulumi's own for the state's passphrase or key
// service, so that the stock CLI can decrypt them, and otherwise the engine's. It needs the lock.
func (s *Store) CheckpointCipher(ctx context.Context) (Cipher, error) {
	switch s.protection.provider {
	case providerNone:
		return s.EngineCipher(), nil
	case providerPassphrase:
		// One salt serves all stacks, because each costs a million rounds of PBKDF2.
		salt := base64.StdEncoding.EncodeToString(s.key.derive("checkpoint salt")[:8])
		crypter, err := s.passphraseCrypter(salt)
		if err != nil {
			return Cipher{}, err
		}
		check, err := crypter.EncryptValue(ctx, "pulumi")
		return newCipher(crypter, passphrase.Type, providerState{Salt: "v1:" + salt + ":" + check}), err
	default:
		// Checkpoints share the secrets manager that wraps the data key.
		if err := s.ensureKey(ctx); err != nil {
			return Cipher{}, err
		}
		var file keyFile
		if err := json.Unmarshal(s.storedKey, &file); err != nil {
			return Cipher{}, err
		}
		var state providerState
		if err := json.Unmarshal(file.Manager, &state); err != nil {
			return Cipher{}, err
		}
		crypter, err := s.keyServiceCrypter(ctx, state)
		return newCipher(crypter, cloud.Type, state), err
	}
}

// Decrypter returns the decrypter for a checkpoint's provider, which may be one that the state no longer uses.
func (s *Store) Decrypter(ctx context.Context, provider *apitype.SecretsProvidersV1) (config.Decrypter, error) {
	var state providerState
	if provider == nil || json.Unmarshal(provider.State, &state) != nil {
		return nil, errors.New("its checkpoint has secrets, and names no secrets provider")
	}
	switch {
	case provider.Type == passphrase.Type:
		salt, _, _ := strings.Cut(strings.TrimPrefix(state.Salt, "v1:"), ":")
		return s.passphraseCrypter(salt)
	case state.URL == EngineSecretsProvider:
		return config.NewSymmetricCrypter(s.EngineKey()), nil
	default:
		return s.keyServiceCrypter(ctx, state)
	}
}

func (s *Store) passphraseCrypter(encodedSalt string) (config.Crypter, error) {
	return s.cachedCrypter(encodedSalt, func() (config.Crypter, error) {
		salt, err := base64.StdEncoding.DecodeString(encodedSalt)
		if err != nil {
			return nil, fmt.Errorf("the salt of its checkpoint is damaged: %w", err)
		}
		phrase, err := readPassphrase()
		if err == nil && phrase == "" {
			err = errors.New("its checkpoint is encrypted with a passphrase; " + setPassphrase)
		}
		if err != nil {
			return nil, err
		}
		return config.NewSymmetricCrypterFromPassphrase(phrase, salt), nil
	})
}

func (s *Store) keyServiceCrypter(ctx context.Context, state providerState) (config.Crypter, error) {
	encoded, err := json.Marshal(state)
	if err != nil {
		return nil, err
	}
	return s.cachedCrypter(string(encoded), func() (config.Crypter, error) {
		return callKeyService(ctx, state.URL, func() (config.Crypter, error) {
			manager, err := cloud.NewCloudSecretsManagerFromState(encoded)
			if err != nil {
				return nil, err
			}
			return struct {
				config.Encrypter
				config.Decrypter
			}{manager.Encrypter(), manager.Decrypter()}, nil
		})
	})
}

// cachedCrypter derives or unwraps each key once a run.
func (s *Store) cachedCrypter(name string, open func() (config.Crypter, error)) (config.Crypter, error) {
	once, _ := s.crypters.LoadOrStore(name, sync.OnceValues(open))
	return once.(func() (config.Crypter, error))()
}

// StackDecrypter returns the decrypter for a checkpoint that Pulumi wrote. As under Pulumi, its passphrase may be empty.
func StackDecrypter(ctx context.Context, provider *apitype.SecretsProvidersV1) (config.Decrypter, error) {
	var state providerState
	if provider == nil || json.Unmarshal(provider.State, &state) != nil {
		return nil, errors.New("its checkpoint has secrets, and names no secrets provider")
	}
	if provider.Type != passphrase.Type {
		return (&Store{}).keyServiceCrypter(ctx, state)
	}
	phrase, err := readPassphrase()
	if err != nil {
		return nil, err
	}
	manager, err := passphrase.GetPassphraseSecretsManager(phrase, state.Salt)
	if err != nil {
		return nil, fmt.Errorf("%w; %s to that stack's", err, setPassphrase)
	}
	return manager.Decrypter(), nil
}

// CheckPassphrase fails unless there is a passphrase that is not empty.
func CheckPassphrase() error {
	phrase, err := readPassphrase()
	if err == nil && phrase == "" {
		return errors.New("the passphrase is unset or empty; " + setPassphrase + ", or state.secretsProvider")
	}
	return err
}
