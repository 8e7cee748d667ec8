package state

import (
	"context"
	"crypto/pbkdf2"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/pulumi/pulumi/pkg/v3/secrets/cloud"
	"github.com/pulumi/pulumi/sdk/v3/go/common/workspace"
	"gocloud.dev/secrets"

	"github.com/kdeploy/kdeploy/internal/fault"
	"github.com/kdeploy/kdeploy/internal/limited"
)

const (
	providerNone       = "none"
	providerPassphrase = "passphrase"

	passphraseVariable     = "PULUMI_CONFIG_PASSPHRASE"
	passphraseFileVariable = "PULUMI_CONFIG_PASSPHRASE_FILE"
	setPassphrase          = "set " + passphraseVariable + " or " + passphraseFileVariable
	passphraseRounds       = 600_000 // part of the key's format
)

// protection is a way to wrap the data key.
type protection struct {
	provider   string // as in keyFile
	passphrase string
}

// chooseProtection decides how the key is to be stored, given the stored key's provider, which is empty for a new key.
func chooseProtection(options Options, stored string) (protection, error) {
	provider := options.SecretsProvider
	unset := provider == "" || provider == "default"
	_, inCluster := Namespace(options.Backend)
	if !unset && provider != providerPassphrase {
		scheme, _, isURL := strings.Cut(provider, "://")
		if !isURL || !secrets.DefaultURLMux().ValidKeeperScheme(scheme) {
			return protection{}, errors.New("state.secretsProvider must be passphrase, or start with awskms://, azurekeyvault://, gcpkms:// or hashivault://")
		}
		return protection{provider: provider}, nil
	}
	// A passphrase that one person happens to have exported must not lock everyone else out.
	if unset && inCluster && stored == providerNone {
		return protection{provider: providerNone}, nil
	}
	passphrase, err := readPassphrase()
	switch {
	case err != nil:
		return protection{}, err
	case passphrase != "":
		return protection{provider: providerPassphrase, passphrase: passphrase}, nil
	case !unset:
		return protection{}, errors.New("state.secretsProvider is passphrase, and the passphrase is unset or empty; " + setPassphrase)
	case inCluster:
		return protection{provider: providerNone}, nil
	default:
		return protection{}, errors.New("state outside the cluster is encrypted, and the passphrase is unset or empty; " + setPassphrase + ", or state.secretsProvider")
	}
}

// readPassphrase returns "" if there is none. An empty variable counts as unset, because that is what a CI
// system makes of a secret that it does not have.
func readPassphrase() (string, error) {
	passphrase, path := os.Getenv(passphraseVariable), os.Getenv(passphraseFileVariable)
	if passphrase != "" || path == "" {
		return passphrase, nil
	}
	content, err := limited.Settings.ReadFile(path)
	if err != nil {
		return "", fmt.Errorf("%s: %w", passphraseFileVariable, err)
	}
	if passphrase = strings.TrimSpace(strings.TrimPrefix(string(content), "\ufeff")); passphrase == "" {
		return "", fmt.Errorf("%s: %s is empty; write the passphrase into it", passphraseFileVariable, path)
	}
	return passphrase, nil
}

func (p protection) wrap(ctx context.Context, key dataKey) (keyFile, error) {
	file := keyFile{Version: dataKeyVersion, Provider: p.provider}
	switch p.provider {
	case providerNone:
		file.Key = key
		return file, nil
	case providerPassphrase:
		file.Salt = randomBytes(16)
		wrappingKey, err := deriveWrappingKey(p.passphrase, file.Salt)
		if err != nil {
			return file, err
		}
		file.Key, err = encrypt(wrappingKey, key, dataKeyName)
		return file, err
	default:
		return callKeyService(ctx, p.provider, func() (keyFile, error) {
			manager, err := cloud.NewCloudSecretsManager(&workspace.ProjectStack{}, p.provider, false)
			if err != nil {
				return file, err
			}
			wrapped, err := manager.Encrypter().EncryptValue(ctx, hex.EncodeToString(key))
			file.Key, file.Manager = []byte(wrapped), manager.State()
			return file, err
		})
	}
}

func unwrap(ctx context.Context, file keyFile) (dataKey, error) {
	switch file.Provider {
	case providerNone:
		return file.Key, nil
	case providerPassphrase:
		return unwrapWithPassphrase(file)
	default:
		return callKeyService(ctx, file.Provider, func() (dataKey, error) {
			manager, err := cloud.NewCloudSecretsManagerFromState(file.Manager)
			if err != nil {
				return nil, err
			}
			key, err := manager.Decrypter().DecryptValue(ctx, string(file.Key))
			if err != nil {
				return nil, err
			}
			return hex.DecodeString(key)
		})
	}
}

func unwrapWithPassphrase(file keyFile) (dataKey, error) {
	passphrase, err := readPassphrase()
	if err != nil {
		return nil, err
	}
	if passphrase == "" {
		return nil, errors.New("it is encrypted with a passphrase; " + setPassphrase)
	}
	wrappingKey, err := deriveWrappingKey(passphrase, file.Salt)
	if err != nil {
		return nil, err
	}
	key, err := decrypt(wrappingKey, file.Key, dataKeyName)
	if err != nil {
		return nil, errors.New("the passphrase is wrong; " + setPassphrase + " to the one that this state was made with")
	}
	return key, nil
}

func deriveWrappingKey(passphrase string, salt []byte) ([]byte, error) {
	return pbkdf2.Key(sha256.New, passphrase, salt, passphraseRounds, dataKeySize)
}

// callKeyService returns when ctx ends, although Pulumi's secrets managers take no context.
func callKeyService[T any](ctx context.Context, provider string, call func() (T, error)) (none T, _ error) {
	var result T
	done := make(chan error, 1)
	go func() {
		done <- fault.CatchPanic(func() (err error) {
			result, err = call()
			return err
		})
	}()
	select {
	case <-ctx.Done():
		return none, ctx.Err()
	case err := <-done:
		if err != nil {
			name, _, _ := strings.Cut(provider, "?")
			return none, fmt.Errorf("secrets provider %s: %w; check that the key exists and that these credentials may use it", name, err)
		}
		return result, nil
	}
}
