package sandbox

import (
	"crypto/sha256"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// A stand-in replaces a value that the sandbox keeps out of reach. It is the same in every run, so it is never a change.

const (
	envPrefix    = "kdeploy-env-"
	secretPrefix = "kdeploysecret"
)

var (
	standIn    = regexp.MustCompile(envPrefix + `[a-z0-9-]+|` + secretPrefix + `[0-9a-f]{27}`)
	notInAName = regexp.MustCompile(`[^a-z0-9]`)
)

// EnvStandIn is for an environment variable. It is readable, since a report shows it.
func EnvStandIn(name string) string {
	return envPrefix + notInAName.ReplaceAllString(strings.ToLower(name), "-")
}

// SecretStandIn is for a secret's name, or its encrypted text. Its 40 characters are also base64, and a DNS label.
func SecretStandIn(identity string) string {
	return fmt.Sprintf("%s%x", secretPrefix, sha256.Sum256([]byte(identity)))[:40]
}

// StandInsIn returns the distinct stand-ins in a text.
func StandInsIn(text string) []string {
	return slices.Compact(slices.Sorted(slices.Values(standIn.FindAllString(text, -1))))
}

// WithoutStandIns words the stand-ins in a message.
func WithoutStandIns(message string) string { return standIn.ReplaceAllString(message, "[stand-in]") }

// IsEnv tells the two kinds of stand-in apart.
func IsEnv(standIn string) bool { return strings.HasPrefix(standIn, envPrefix) }
