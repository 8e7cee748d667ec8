package render

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/getsops/sops/v3"
	sopsdecrypt "github.com/getsops/sops/v3/decrypt"

	"github.com/kdeploy/kdeploy/internal/sandbox"
	"github.com/kdeploy/kdeploy/internal/source/manifest"
)

const sopsPrefix = "ENC[AES256_GCM,"

// openSOPS is decrypt, or in a sandbox withoutDecrypting.
func openSOPS(ctx context.Context, name, text string) (string, []string, error) {
	switch {
	case !strings.Contains(text, sopsPrefix):
		return text, nil, nil
	case sandbox.From(ctx) != nil:
		return withoutDecrypting(ctx, name, text)
	}
	return decrypt(ctx, name, text)
}

// decrypt returns the clear text of a SOPS file and the values that were
// encrypted. Any other file comes back as it is.
func decrypt(ctx context.Context, name, text string) (string, []string, error) {
	encrypted, err := manifest.Documents(ctx, name, []byte(text))
	if err != nil {
		return "", nil, err
	}
	if !slices.ContainsFunc(encrypted, hasSOPSMetadata) {
		return text, nil, nil
	}
	format := "yaml"
	if strings.HasPrefix(strings.TrimSpace(text), "{") {
		format = "json"
	}
	plain, err := sopsdecrypt.Data([]byte(text), format)
	if err != nil {
		return "", nil, sopsError(name, err)
	}
	decrypted, err := manifest.Documents(ctx, name, plain)
	if err != nil {
		return "", nil, err
	}
	// A document that holds only comments is left with nothing once its metadata is gone.
	encrypted, decrypted = slices.DeleteFunc(encrypted, onlyMetadata), slices.DeleteFunc(decrypted, onlyMetadata)
	for _, doc := range encrypted {
		removeIdentityFields(doc)
	}
	secrets := encryptedValues(encrypted, decrypted)
	slices.Sort(secrets)
	return string(plain), slices.Compact(secrets), nil
}

func sopsError(name string, err error) error {
	var detailed sops.UserError
	switch {
	case errors.As(err, &detailed):
		return fmt.Errorf("%s: SOPS cannot decrypt it with any key at hand; set SOPS_AGE_KEY or SOPS_AGE_KEY_FILE, or log in to the key service", name)
	case strings.Contains(err.Error(), "mac"):
		// The message holds a digest of the clear text.
		return fmt.Errorf("%s: SOPS cannot verify it, so it was changed after encryption; edit it with sops only", name)
	}
	return fmt.Errorf("%s: SOPS cannot decrypt it: %w", name, err)
}

// isEncrypted reports whether a value is the encrypted form of one of SOPS's types, such as str.
func isEncrypted(value any, sopsType string) bool {
	text, _ := value.(string)
	return strings.HasPrefix(text, sopsPrefix) && strings.HasSuffix(text, "type:"+sopsType+"]")
}

func hasSOPSMetadata(doc any) bool {
	fields, _ := doc.(map[string]any)
	metadata, _ := fields["sops"].(map[string]any)
	return metadata["mac"] != nil
}

func onlyMetadata(doc any) bool {
	fields, ok := doc.(map[string]any)
	return ok && (len(fields) == 0 || len(fields) == 1 && hasSOPSMetadata(doc))
}

// removeIdentityFields keeps an object's apiVersion, kind, name and namespace from being
// treated as secrets. Reports must show them even if SOPS encrypted the whole file.
func removeIdentityFields(doc any) {
	fields, _ := doc.(map[string]any)
	if metadata, ok := fields["metadata"].(map[string]any); ok && fields["kind"] != nil {
		delete(fields, "apiVersion")
		delete(fields, "kind")
		delete(metadata, "name")
		delete(metadata, "namespace")
	}
}

// encryptedValues returns the clear text of each value that is encrypted in the document.
func encryptedValues(encrypted, decrypted any) []string {
	var secrets []string
	switch encrypted := encrypted.(type) {
	case map[string]any:
		fields, _ := decrypted.(map[string]any)
		for key, value := range encrypted {
			secrets = append(secrets, encryptedValues(value, fields[key])...)
		}
	case []any:
		items, _ := decrypted.([]any)
		// SOPS stores a list's comments as items.
		encrypted = slices.DeleteFunc(encrypted, func(item any) bool { return isEncrypted(item, "comment") })
		for i := range min(len(encrypted), len(items)) {
			secrets = append(secrets, encryptedValues(encrypted[i], items[i])...)
		}
	case string:
		// Booleans are skipped: masking every "true" would protect nothing.
		if _, isBool := decrypted.(bool); strings.HasPrefix(encrypted, sopsPrefix) && !isBool && decrypted != nil && decrypted != "" {
			secrets = append(secrets, fmt.Sprint(decrypted))
		}
	}
	return secrets
}
