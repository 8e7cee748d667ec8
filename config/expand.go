package config

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/kdeploy/kdeploy/internal/sandbox"
	"github.com/kdeploy/kdeploy/internal/text/expand"
	"github.com/kdeploy/kdeploy/internal/text/spell"
)

// Expand replaces the ${{ }} expressions in text, as "substitute: true" does.
// The paths of file expressions start at dir, or at Dir if dir is empty. A list
// or map is written as JSON. Each error starts with its line in text. Expand is
// safe for concurrent use.
func (c *Config) Expand(text, dir string) (string, error) {
	var expansion budget
	var sources []string
	if c.resolver != nil {
		sources = c.resolver.sources
	}
	expanded, failures := expand.Text(text, func(ref expand.Ref) (string, error) {
		return c.refText(ref, cmp.Or(dir, c.Dir), c.varText, &expansion)
	}, sources...)
	var errs []error
	for _, failure := range failures {
		if !errors.Is(failure, errReported) {
			errs = append(errs, failure)
		}
	}
	return expanded, errors.Join(errs...)
}

func (c *Config) varText(name string) (string, error) {
	value, written := any(c.Vars), &node{}
	for rest, outermost := name, true; rest != ""; outermost = false {
		fields, _ := value.(map[string]any)
		key, further, found := expand.CutKey(rest, func(key string) bool { return fields[key] != nil })
		if !found {
			return "", unsetVar(name, slices.Sorted(maps.Keys(c.Vars)))
		}
		value, written, rest = fields[key], written.get(key), further
		if outermost {
			written = cmp.Or(c.writtenVars[key], written)
		}
	}
	if c.resolver != nil {
		var err error
		if value, err = c.resolver.value(value); err != nil {
			return "", err
		}
	}
	// 1.10 keeps its spelling, unless the caller has changed it since Load.
	if written.kind == scalarNode && written.value == value {
		return written.text, nil
	}
	return valueText(value)
}

func valueText(value any) (string, error) {
	if text, ok := value.(string); ok {
		return text, nil
	}
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false) // escaping could change a secret into a form that is not masked
	err := encoder.Encode(value)
	return strings.TrimSuffix(text.String(), "\n"), err
}

func unsetVar(name string, known []string) error {
	if match := spell.Closest(name, known); match != "" && match != name {
		return fmt.Errorf("vars.%s is not set; did you mean %q?", name, match)
	}
	return fmt.Errorf("vars.%[1]s is not set; add it under vars, or pass --var %[1]s=VALUE", name)
}

// refText returns the value of one expression, and counts its size against the expansion budget.
func (c *Config) refText(ref expand.Ref, dir string, varText func(string) (string, error), expansion *budget) (text string, err error) {
	if expansion.exhausted() {
		return "", errReported
	}
	switch ref.Scope {
	case expand.Vars:
		text, err = varText(ref.Name)
	case expand.Outputs:
		text, err = c.resolver.text(ref)
	case expand.File:
		path := absolute(dir, ref.Name)
		if text, err = c.readText(path); err != nil {
			err = fmt.Errorf("%s: cannot read %s: %w", ref, path, err)
		}
	default:
		text, err = c.envText(ref)
	}
	if err != nil {
		return "", err
	}
	return text, expansion.spend(len(text))
}

func (c *Config) envText(ref expand.Ref) (string, error) {
	lookup := c.lookupEnv
	if lookup == nil {
		lookup = os.LookupEnv
	}
	var value string
	set := true
	switch {
	case c.sandbox == nil:
		value, set = lookup(ref.Name)
	case ref.Scope == expand.Secret:
		value = sandbox.SecretStandIn(ref.Name)
	default:
		value = sandbox.EnvStandIn(ref.Name)
	}
	switch {
	case !set:
		return "", fmt.Errorf("%s is not set; export the environment variable %s", ref, ref.Name)
	case ref.Scope == expand.Secret && value == "":
		return "", fmt.Errorf("%s is empty; give the environment variable %s a value", ref, ref.Name)
	case ref.Scope == expand.Secret:
		c.expandedSecrets().add(value)
	}
	return value, nil
}
