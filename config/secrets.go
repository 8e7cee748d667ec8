package config

import (
	"cmp"
	"maps"
	"net/url"
	"slices"
	"strings"
	"sync"
)

// Secrets returns what must never be shown: the value of every secret that has been read so far, what
// expressions have made of those, each text of the config that was made with a very short one, the
// sources' passwords, and a password in a backend's URL. The longest comes first, which is the
// order in which to mask them.
func (c *Config) Secrets() []string {
	secrets := append(c.expandedSecrets().list(), urlPasswords(c.State.Backend)...)
	for _, source := range c.Sources {
		if secrets = append(secrets, urlPasswords(source.Backend)...); source.Auth.Password != "" && !c.Parser().IsDeferred(source.Auth.Password) {
			secrets = append(secrets, source.Auth.Password)
		}
	}
	return longestFirst(secrets)
}

func longestFirst(secrets []string) []string {
	slices.SortFunc(secrets, func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) })
	return slices.DeleteFunc(slices.Compact(secrets), func(s string) bool { return s == "" })
}

// urlPasswords returns a URL's passwords, both decoded and as they are written.
func urlPasswords(address string) []string {
	parsed, err := url.Parse(address)
	if err != nil {
		return nil
	}
	passwords := parsed.Query()["password"]
	for pair := range strings.SplitSeq(parsed.RawQuery, "&") {
		if written, ok := strings.CutPrefix(pair, "password="); ok {
			passwords = append(passwords, written)
		}
	}
	if password, ok := parsed.User.Password(); ok {
		_, rest, _ := strings.Cut(address, "//")
		if end := strings.IndexAny(rest, "/?#"); end >= 0 {
			rest = rest[:end]
		}
		_, written, _ := strings.Cut(rest[:max(0, strings.LastIndex(rest, "@"))], ":")
		passwords = append(passwords, password, written)
	}
	return passwords
}

type secretSet struct {
	mutex  sync.Mutex
	values map[string]bool
}

func (c *Config) expandedSecrets() *secretSet {
	if c.secrets.Load() == nil {
		c.secrets.CompareAndSwap(nil, &secretSet{values: map[string]bool{}})
	}
	return c.secrets.Load().(*secretSet)
}

func (s *secretSet) add(value string) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.values[value] = true
}

func (s *secretSet) list() []string {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return longestFirst(slices.Collect(maps.Keys(s.values)))
}
