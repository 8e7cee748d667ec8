package fetch

import (
	"crypto/sha256"
	"fmt"
	"regexp"
	"strings"

	"github.com/kdeploy/kdeploy/config"
)

// IsHTTP reports whether a location is an http or https URL.
func IsHTTP(location string) bool {
	return strings.HasPrefix(location, "http://") || strings.HasPrefix(location, "https://")
}

// IsOCI reports whether a location is in an OCI registry.
func IsOCI(location string) bool { return strings.HasPrefix(location, "oci://") }

// urlParts also splits URLs that net/url rejects, such as one whose password has a slash or a space.
var urlParts = regexp.MustCompile(`^([a-z]+://)?([^/?#]+@|[^/?#:\[]*:(?:\d*[^/?#\d@]|[/?#])[^@]*@)?([^/?#]*)([^?#]*)(\?[^#]*)?`)

// Redact returns a URL without its credentials. A query may hold a token, so a
// digest stands in for it.
func Redact(address string) string {
	if !strings.Contains(address, "://") {
		return address // git@host:path and @name hold no password
	}
	parts := urlParts.FindStringSubmatch(address)
	scheme, user, host, path, query := parts[1], parts[2], parts[3], parts[4], parts[5]
	if user != "git@" {
		user = ""
	}
	if query != "" {
		sum := sha256.Sum256([]byte(query))
		query = fmt.Sprintf("?query-%x", sum[:6])
	}
	return scheme + user + host + path + query
}

// Host returns the host and port of a URL.
func Host(address string) string { return urlParts.FindStringSubmatch(address)[3] }

func hasCredentials(auth config.Auth) bool { return auth.Username != "" || auth.Password != "" }
