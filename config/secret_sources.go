package config

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/kdeploy/kdeploy/internal/redact"
	"github.com/kdeploy/kdeploy/internal/sandbox"
	"github.com/kdeploy/kdeploy/internal/secretstore"
	"github.com/kdeploy/kdeploy/internal/text/expand"
	"github.com/kdeploy/kdeploy/internal/text/spell"
)

const secretsKey = "secrets"

// SecretSource says where a secret comes from. It has one of Address and Command. In a file an address stands alone.
type SecretSource struct {
	// Address names a secret in a store, such as vault://secret/data/db#password.
	Address string   `json:"-"`
	Command []string `json:"command" doc:"A program and its arguments, without a shell. The secret is what it prints."`
	// Dir is where the command runs. The default is the config's Dir.
	Dir string `json:"-"`
}

// decodeSecrets keeps an entry that has a problem, so that its secret is not looked for in the environment instead.
func (d *decoder) decodeSecrets(root *node) {
	all := d.resolve(root.get(secretsKey), secretsKey)
	if all.kind == nullNode || !d.expect(all, mapNode, secretsKey, "a map of names, such as DB: vault://secret/data/db#password") {
		return
	}
	d.config.SecretSources = map[string]SecretSource{}
	for _, e := range d.resolveMap(all, secretsKey) {
		path, source := keyPath(secretsKey).key(e.key), SecretSource{}
		switch value := d.resolveAll(e.value, path); {
		case value.kind == nullNode:
			continue
		case d.isDeferred(value):
			d.reject(value, path, "a secret's place cannot come from a secret or an output; use a variable or env")
		case value.kind == mapNode && value.get("command").kind == scalarNode:
			d.reject(value.get("command"), path, "a command runs without a shell; write it as a list, such as [op, read, \"op://vault/item/field\"]")
		case value.kind == mapNode:
			d.decode(value, path, &source)
			source.Dir = cmp.Or(d.found.positions[path.key("command")], value.at).file.dir
		default:
			d.decode(value, path, &source.Address)
		}
		d.config.SecretSources[e.key] = source
	}
}

func (c *Config) checkSecretSources(found *problems) {
	for _, name := range slices.Sorted(maps.Keys(c.SecretSources)) {
		path := keyPath(secretsKey).key(name)
		if !expand.IsName(name) {
			found.add(path, `%q cannot name a secret; use letters, digits, "_", "-" and "."`, name)
		} else if err := c.SecretSources[name].check(); err != nil {
			found.add(path, "%w", err)
		}
	}
}

func (s SecretSource) check() error {
	switch {
	case (s.Address == "") == (len(s.Command) == 0):
		return errors.New("give either a store's address, such as vault://secret/data/db#password, or {command: [PROGRAM, ARGUMENT]}")
	case s.Address != "":
		return secretstore.Check(s.Address)
	case s.Command[0] == "":
		return errors.New("the command's program is empty; name one")
	default:
		return nil
	}
}

// errNotRead is about a secret in a store that the operation does not go to.
var errNotRead = errors.New("is in a store, which this command does not read")

// secretText reads a secret. Without mayRead, it takes only one that is at hand.
func (c *Config) secretText(name string, stores secretstore.Reader, mayRead bool) (value string, err error) {
	value, isGiven := c.givenSecrets[name]
	source, isStored := c.SecretSources[name]
	if c.sandbox != nil { // another place is another secret
		return sandbox.SecretStandIn(name + source.Address + strings.Join(source.Command, " ")), nil
	}
	remedy := "give it a value"
	switch {
	case isGiven:
	case !isStored:
		remedy = "give the environment variable " + name + " a value"
		if value, isGiven = c.lookup(name); !isGiven {
			return "", c.unsetSecret(name)
		}
	case !mayRead:
		return "", fmt.Errorf("secret.%s %w", name, errNotRead)
	case source.check() != nil:
		err = errors.New("its entry under secrets has a mistake, which kdeploy validate shows")
	case source.Address != "":
		value, err = stores.Read(source.Address)
	default:
		value, err = stores.Run(source.Command, cmp.Or(source.Dir, c.Dir))
	}
	switch {
	case err != nil:
		// Not wrapped: a program that does not exist is a failure, and no secret that is merely unset.
		return "", fmt.Errorf("secret.%s: %v", name, err) //nolint:errorlint
	case value == "":
		return "", fmt.Errorf("secret.%s is empty; %s", name, remedy)
	}
	return value, nil
}

func (c *Config) unsetSecret(name string) error {
	if meant := spell.Closest(name, slices.Sorted(maps.Keys(c.SecretSources))); meant != "" {
		return fmt.Errorf("secret.%s %w; did you mean %q?", name, expand.ErrNotSet, meant)
	}
	return fmt.Errorf("secret.%s %w; export the environment variable %[1]s", name, expand.ErrNotSet)
}

func (c *Config) envText(name string) (string, error) {
	if c.sandbox != nil {
		return sandbox.EnvStandIn(name), nil
	}
	value, set := c.lookup(name)
	if !set {
		return "", fmt.Errorf("env.%s %w; export the environment variable %[1]s", name, expand.ErrNotSet)
	}
	return value, nil
}

func (c *Config) lookup(name string) (string, bool) {
	if c.lookupEnv == nil {
		return os.LookupEnv(name)
	}
	return c.lookupEnv(name)
}

// sourceKeyOf returns "auth" for sources[2].auth.password, and nothing for a path outside the sources.
func sourceKeyOf(path keyPath) string {
	keys := strings.FieldsFunc(string(path), func(r rune) bool { return r == '.' || r == '[' })
	if len(keys) > 2 && keys[0] == "sources" {
		return keys[2]
	}
	return ""
}

// isAddress reports whether a path is in a key that a source is fetched with.
func isAddress(path keyPath) bool {
	return slices.Contains([]string{"files", "kustomize", "chart", "repo", "version", "valuesFiles", "auth"}, sourceKeyOf(path))
}

// canWait reports whether a secret in the text at a path is left for the run.
// Those in the other keys say what the deployment is and where, so Load reads them.
func canWait(path keyPath) bool {
	return isAddress(path) || sourceKeyOf(path) == "transforms" || strings.HasPrefix(string(path), "transforms[")
}

// withSecrets fills in the secrets of a value that cannot wait for the run. Its outputs stay deferred.
func (d *decoder) withSecrets(n *node, path keyPath) *node {
	if !d.parser.IsDeferred(n.text) {
		return n
	}
	r := d.config.newResolver(d.parser, nil, d.stores)
	r.isStrict = !d.allowsStandIns
	parts, hasShortSecret := d.parser.SplitDeferred(n.text), false
	for i, part := range parts {
		if part.Expression == nil || part.Expression.Reads(expand.Outputs) {
			continue
		}
		value, err := r.value(part.Text, path)
		if value == (omitted{}) && len(parts) == 1 {
			return &node{at: n.at, omitted: true}
		} else if value == (omitted{}) {
			err = errNoText
		}
		if err != nil {
			d.reportOnce(n.at, path, err)
			return n.broken()
		}
		parts[i] = expand.Part{Text: expand.TextOf(value)}
		hasShortSecret = hasShortSecret || redact.IsShort(parts[i].Text)
	}
	filled := textNode(d.parser.Join(parts), n.at)
	if hasShortSecret {
		r.hide(filled.text)
	}
	return filled
}
