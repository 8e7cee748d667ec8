package render

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/getsops/sops/v3"
	sopsdecrypt "github.com/getsops/sops/v3/decrypt"

	"github.com/kdeploy/kdeploy/internal/source/manifest"
)

const sopsPrefix = "ENC[AES256_GCM,"

// decrypt returns the clear text of a SOPS file and the values that were
// encrypted. Any other file comes back as it is.
func decrypt(ctx context.Context, name, text string) (string, []string, error) {
	sealed, err := manifest.Documents(ctx, name, []byte(text))
	if err != nil {
		return "", nil, err
	}
	if !slices.ContainsFunc(sealed, hasSOPSMetadata) {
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
	opened, err := manifest.Documents(ctx, name, plain)
	if err != nil {
		return "", nil, err
	}
	// A document that holds only comments is left with nothing once its metadata is gone.
	sealed, opened = slices.DeleteFunc(sealed, onlyMetadata), slices.DeleteFunc(opened, onlyMetadata)
	for _, doc := range sealed {
		forgetIdentity(doc)
	}
	secrets := encryptedValues(sealed, opened)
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

func hasSOPSMetadata(doc any) bool {
	fields, _ := doc.(map[string]any)
	metadata, _ := fields["sops"].(map[string]any)
	return metadata["mac"] != nil
}

func onlyMetadata(doc any) bool {
	fields, ok := doc.(map[string]any)
	return ok && (len(fields) == 0 || len(fields) == 1 && hasSOPSMetadata(doc))
}

// forgetIdentity drops what names an object: every report has to show it, even
// if SOPS encrypted the whole file.
func forgetIdentity(doc any) {
	fields, _ := doc.(map[string]any)
	if metadata, ok := fields["metadata"].(map[string]any); ok && fields["kind"] != nil {
		delete(fields, "apiVersion")
		delete(fields, "kind")
		delete(metadata, "name")
		delete(metadata, "namespace")
	}
}

// encryptedValues walks the two forms of a document side by side.
func encryptedValues(sealed, opened any) []string {
	var secrets []string
	switch sealed := sealed.(type) {
	case map[string]any:
		fields, _ := opened.(map[string]any)
		for key, value := range sealed {
			secrets = append(secrets, encryptedValues(value, fields[key])...)
		}
	case []any:
		items, _ := opened.([]any)
		// SOPS stores a list's comments as items.
		sealed = slices.DeleteFunc(sealed, func(item any) bool {
			text, _ := item.(string)
			return strings.HasPrefix(text, sopsPrefix) && strings.HasSuffix(text, "type:comment]")
		})
		for i := range min(len(sealed), len(items)) {
			secrets = append(secrets, encryptedValues(sealed[i], items[i])...)
		}
	case string:
		// Hiding every "true" would hide no secret.
		if _, isBool := opened.(bool); strings.HasPrefix(sealed, sopsPrefix) && !isBool && opened != nil && opened != "" {
			secrets = append(secrets, fmt.Sprint(opened))
		}
	}
	return secrets
}
