// Package secretstore reads a secret from Vault, OpenBao, AWS or Google, or from a command. No error holds a secret's value.
package secretstore

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/kdeploy/kdeploy/internal/limited"
	"github.com/kdeploy/kdeploy/internal/sandbox"
)

const (
	// readTimeout covers the login and the retries.
	readTimeout = 30 * time.Second
	sizeLimit   = limited.Settings
)

// Check reports what is wrong with an address. It uses no network.
func Check(address string) error {
	_, err := parse(address)
	return err
}

// Read returns the secret at an address. It logs in as the store's own tools do.
func Read(ctx context.Context, address string) (string, error) {
	a, err := parse(address)
	if err != nil {
		return "", err
	}
	if sandbox.From(ctx) != nil {
		return "", fmt.Errorf("%s: %w", a, sandbox.Denied("it needs a login"))
	}
	timed, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	value, err := a.store.read(timed, a)
	if ctx.Err() != nil {
		return "", ctx.Err()
	}
	if err == nil && a.key != "" {
		value, err = pick(value, a.key)
	}
	if err == nil {
		err = checkText(value)
	}
	if err != nil {
		return "", fmt.Errorf("%s: %w", a, err)
	}
	return string(value), nil
}

// pick returns one key of a JSON object: a string as its text, and anything else as JSON.
func pick(secret []byte, key string) ([]byte, error) {
	var fields map[string]json.RawMessage
	// Editors and shells on Windows start a file with a byte order mark. The decoder's error would quote the secret.
	if json.Unmarshal(bytes.TrimPrefix(secret, []byte("\ufeff")), &fields) != nil {
		return nil, fmt.Errorf("the secret is not a JSON object, so it has no key %q; remove #%[1]s to read all of it", key)
	}
	value, found := fields[key]
	switch {
	case len(fields) == 0:
		return nil, fmt.Errorf("the secret has no key %q, nor any other", key)
	case !found:
		return nil, fmt.Errorf("the secret has no key %q; choose from %s", key, strings.Join(slices.Sorted(maps.Keys(fields)), ", "))
	}
	var text string // null gives the empty text
	if json.Unmarshal(value, &text) == nil {
		return []byte(text), nil
	}
	return value, nil
}

// checkText refuses bytes that JSON would replace on their way to the cluster.
func checkText(value []byte) error {
	if !utf8.Valid(value) {
		return errors.New("the secret is not UTF-8 text; encode it in base64")
	}
	return nil
}
