package testserver

import (
	"errors"
	"testing"

	"filippo.io/age"
	"github.com/getsops/sops/v3"
	"github.com/getsops/sops/v3/aes"
	sopsage "github.com/getsops/sops/v3/age"
	"github.com/getsops/sops/v3/cmd/sops/common"
	"github.com/getsops/sops/v3/cmd/sops/formats"
	sopsconfig "github.com/getsops/sops/v3/config"
)

// NewAgeKey returns the private and the public half of a new key.
func NewAgeKey(t testing.TB) (identity, recipient string) {
	key, err := age.GenerateX25519Identity()
	must(t, err)
	return key.String(), key.Recipient().String()
}

// Encrypt does what sops encrypt does with "yaml" or "json" text. OnlyKeys is its --encrypted-regex.
func Encrypt(t testing.TB, recipient, format, onlyKeys, text string) string {
	store := common.StoreForFormat(formats.FormatFromString(format), sopsconfig.NewStoresConfig())
	branches, err := store.LoadPlainFile([]byte(text))
	must(t, err)
	key, err := sopsage.MasterKeyFromRecipient(recipient)
	must(t, err)
	file := sops.Tree{Branches: branches, Metadata: sops.Metadata{KeyGroups: []sops.KeyGroup{{key}}, EncryptedRegex: onlyKeys, Version: "3.12.2"}}
	dataKey, errs := file.GenerateDataKey()
	must(t, errors.Join(errs...))
	must(t, common.EncryptTree(common.EncryptTreeOpts{Tree: &file, Cipher: aes.NewCipher(), DataKey: dataKey}))
	sealed, err := store.EmitEncryptedFile(file)
	must(t, err)
	return string(sealed)
}
