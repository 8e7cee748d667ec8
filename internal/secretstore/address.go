package secretstore

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// store is one kind of secret store. The clouds' schemes are those of gocloud's runtimevar.
type store struct {
	scheme  string
	example string
	// names matches the part of an address between the scheme and the options.
	names   *regexp.Regexp
	options []string
	read    func(context.Context, address) ([]byte, error)
}

const vaultScheme = "vault"

func stores() []store {
	return []store{{
		scheme: vaultScheme, example: "secret/db#password",
		names:   regexp.MustCompile(`^/?[^/:@]+(/[^/]+)+$`),
		options: []string{"version"},
		read:    readVault,
	}, {
		scheme: "awssecretsmanager", example: "prod/db#password",
		names:   regexp.MustCompile(`^(arn:[\w-]+:secretsmanager:[\w-]+:\d+:secret:)?[\w/+=.@!-]+$`),
		options: []string{"region", "profile", "role", "endpoint", "version"},
		read:    readSecretsManager,
	}, {
		scheme: "awsparamstore", example: "/prod/db/password",
		names:   regexp.MustCompile(`^(arn:[\w-]+:ssm:[\w-]+:\d+:parameter/)?[\w/.-]+$`),
		options: []string{"region", "profile", "role", "endpoint", "version"},
		read:    readParameterStore,
	}, {
		scheme: "gcpsecretmanager", example: "projects/PROJECT/secrets/NAME",
		names:   regexp.MustCompile(`^projects/[\w.:-]+(/locations/[a-z0-9-]+)?/secrets/[\w-]+(/versions/[\w-]+)?$`),
		options: []string{"endpoint"},
		read:    readGoogle,
	}}
}

// address is SCHEME://NAME?OPTIONS#KEY.
type address struct {
	store   store
	name    string
	options url.Values
	key     string
}

// String leaves out the options, since an endpoint may hold a password.
func (a address) String() string { return a.store.scheme + "://" + a.name }

// parse quotes nothing of the text, which may be the password itself. url.Parse would take an ARN's colons for a port.
func parse(text string) (address, error) {
	scheme, rest, _ := strings.Cut(strings.TrimSpace(text), "://")
	var a address
	var schemes []string
	for _, s := range stores() {
		schemes = append(schemes, s.scheme+"://")
		if s.scheme == scheme {
			a.store = s
		}
	}
	if a.store.read == nil {
		return address{}, fmt.Errorf("the address must start with one of %s; for another store, write {command: [PROGRAM, ARGUMENT]}", strings.Join(schemes, ", "))
	}
	rest, key, hasKey := strings.Cut(rest, "#")
	name, query, _ := strings.Cut(rest, "?")
	a.name, a.key = name, key
	example := scheme + "://" + a.store.example
	isValid := a.store.names.MatchString(name) && !slices.Contains(strings.Split(name, "/"), "..")
	switch {
	case !isValid && scheme == vaultScheme:
		return address{}, fmt.Errorf("write the mount, the path and the key, as in %s; the server and the login come from VAULT_ADDR and VAULT_TOKEN", example)
	case !isValid:
		return address{}, fmt.Errorf("the address does not name a secret; write it as in %s", example)
	case key == "" && (hasKey || scheme == vaultScheme):
		return address{}, errors.New("the address names no key of the secret; end it with #KEY, such as #password")
	case strings.Contains(key, "?"):
		return address{}, errors.New("the options must come before the key; write NAME?OPTION=VALUE#KEY")
	}
	var err error
	a.options, err = a.store.parseOptions(query)
	return a, err
}

func (s store) parseOptions(query string) (url.Values, error) {
	options, err := url.ParseQuery(query)
	// gocloud's addresses name a decoder. These two leave the secret as it is.
	if decoder := options.Get("decoder"); decoder == "string" || decoder == "bytes" {
		options.Del("decoder")
	}
	isValid := err == nil
	for name, values := range options {
		isValid = isValid && slices.Contains(s.options, name) && len(values) == 1 && values[0] != ""
	}
	if !isValid {
		return nil, fmt.Errorf("write the options as ?OPTION=VALUE&OPTION=VALUE, each once; %s:// takes %s", s.scheme, strings.Join(s.options, ", "))
	}
	if options.Has("endpoint") && !isEndpoint(options.Get("endpoint")) {
		return nil, errors.New("the endpoint must be a URL without a login, such as https://secrets.example.com")
	}
	if _, err := strconv.ParseUint(options.Get("version"), 10, 32); err != nil && s.scheme == vaultScheme && options.Has("version") {
		return nil, errors.New("the version must be a number, as in ?version=3")
	}
	return options, nil
}

func isEndpoint(text string) bool {
	u, err := url.Parse(text)
	return err == nil && (u.Scheme == "https" || u.Scheme == "http") && u.Host != "" && u.User == nil
}
