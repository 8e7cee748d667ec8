package render

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	sopsdecrypt "github.com/getsops/sops/v3/decrypt"

	"github.com/kdeploy/kdeploy/internal/redact"
	"github.com/kdeploy/kdeploy/internal/sandbox"
	"github.com/kdeploy/kdeploy/internal/source/manifest"
)

// The names that SOPS has for its formats.
const (
	sopsYAML   = "yaml"
	sopsDotenv = "dotenv"
	sopsINI    = "ini"
	sopsBinary = "binary"
)

var (
	dotenvMAC      = regexp.MustCompile(`(?m)^sops_mac=ENC\[`)
	dotenvMetadata = regexp.MustCompile(`(?m)^sops_.*\n`)
	iniMetadata    = regexp.MustCompile(`(?m)^\[sops\]$`)
	encryptedValue = regexp.MustCompile(`ENC\[AES256_GCM,[^\]]*\]`)
)

// sopsFormat is empty for a file that SOPS has not encrypted. It goes by the content, since such files are often renamed. JSON counts as YAML.
func sopsFormat(ctx context.Context, name, text string) string {
	var fields map[string]any
	switch docs, _ := manifest.Documents(ctx, name, []byte(text)); {
	case dotenvMAC.MatchString(text):
		return sopsDotenv
	case !slices.ContainsFunc(docs, hasSOPSMetadata) && iniMetadata.MatchString(text):
		return sopsINI
	case !slices.ContainsFunc(docs, hasSOPSMetadata):
		return ""
	case json.Unmarshal([]byte(text), &fields) == nil && len(fields) == 2 && isEncrypted(fields["data"], "str") && path.Ext(name) != ".json":
		return sopsBinary
	}
	return sopsYAML
}

// openSecretData decrypts a file whose content goes into a Secret. Any other file comes back as it is.
func (t *kustomizeTree) openSecretData(ctx context.Context, name string, data []byte, kind referenceKind) (plain []byte, wasEncrypted bool, err error) {
	text, err := manifest.Text(name, data)
	if err != nil || t.onlyFetches || !strings.Contains(text, sopsPrefix) {
		return data, false, nil // a file that is no text is not encrypted either
	}
	format := sopsFormat(ctx, name, text)
	var values []string
	switch {
	case format == "":
		return data, false, nil
	case sandbox.From(ctx) != nil:
		text, err = standInData(name, text, format, kind)
		values = sandbox.StandInsIn(text)
	case format == sopsYAML:
		text, values, err = decrypt(ctx, name, text)
	default:
		text, values, err = decryptData(name, text, format)
	}
	if err == nil && kind == secretEnvFile {
		text, err = manifest.Text(name, []byte(text))
		values = append(values, envValues(text)...)
		t.decrypted = slices.AppendSeq(t.decrypted, strings.Lines(text))
	}
	// A short value is hidden in its Secret, and would match by chance anywhere else.
	t.decrypted, t.secrets = append(append(t.decrypted, text), values...), append(t.secrets, slices.DeleteFunc(values, redact.IsShort)...)
	return []byte(text), true, err
}

func decryptData(name, text, format string) (plain string, values []string, _ error) {
	data, err := sopsdecrypt.Data([]byte(text), format)
	switch {
	case err != nil:
		return "", nil, sopsError(name, err)
	case format == sopsBinary:
		return string(data), []string{string(bytes.TrimSpace(data))}, nil
	}
	return string(data), envValues(string(data)), nil
}

// envValues returns the values in lines of KEY=value.
func envValues(text string) (values []string) {
	for line := range strings.Lines(text) {
		if _, value, found := strings.Cut(line, "="); found && strings.TrimSpace(value) != "" && !strings.HasPrefix(line, "#") {
			values = append(values, strings.TrimSpace(value))
		}
	}
	return values
}

// standInData is what a sandbox has in place of a file's clear text.
func standInData(name, text, format string, kind referenceKind) (string, error) {
	switch {
	case kind == secretFile:
		return sandbox.SecretStandIn(text), nil
	case format == sopsDotenv:
		return encryptedValue.ReplaceAllStringFunc(dotenvMetadata.ReplaceAllString(text, ""), sandbox.SecretStandIn), nil
	}
	return "", fmt.Errorf("%s: %w", name, sandbox.Denied("its keys need a SOPS key"))
}
