package config

import (
	"cmp"
	"context"
	"errors"
	"path"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/kdeploy/kdeploy/internal/secretstore"
	"github.com/kdeploy/kdeploy/internal/text/spell"
)

const environmentsKey = "environments"

// environment is one entry of environments. Load merges it into the config, so a Config has none.
type environment struct {
	Context string         `json:"context,omitempty" doc:"The kubeconfig context. Another one in --context is refused."`
	Files   []string       `json:"files,omitempty" doc:"Config files to merge over this one."`
	Vars    map[string]any `json:"vars,omitempty" doc:"Variables. They win over those of the files, and --var wins over them."`
}

// Environments returns the names in the files' environments, in their order.
func Environments(ctx context.Context, paths []string) ([]string, error) {
	d := newDecoder(ctx, LoadOptions{})
	root, err := d.readFiles(ctx, paths)
	if err != nil {
		return nil, err
	}
	names := d.environmentNames(root)
	return names, d.found.err(nil)
}

// MatchEnvironments returns the environments that match the names or globs, in the order of those.
// A pattern that matches none is an error.
func MatchEnvironments(ctx context.Context, paths, patterns []string) (names []string, _ error) {
	known, err := Environments(ctx, paths)
	if err != nil {
		return nil, err
	}
	for _, pattern := range patterns {
		matches := slices.DeleteFunc(slices.Clone(known), func(name string) bool {
			matches, _ := path.Match(pattern, name) // a malformed pattern matches nothing
			return !matches
		})
		if len(matches) == 0 {
			_, err := LoadIdentity(ctx, paths, LoadOptions{Environment: pattern}) // its error lists the environments
			return nil, cmp.Or(err, errors.New("the name of an environment is empty"))
		}
		names = append(names, slices.DeleteFunc(matches, func(name string) bool { return slices.Contains(names, name) })...)
	}
	return names, nil
}

func (d *decoder) environmentNames(root *node) (names []string) {
	all := d.resolve(root.get(environmentsKey), environmentsKey)
	if all.kind == nullNode || !d.expect(all, mapNode, environmentsKey, "a map of names, such as prod: {context: gke-prod}") {
		return nil
	}
	for _, e := range all.entries {
		path := keyPath(environmentsKey).key(e.key)
		d.found.positions[path] = e.at
		checkName(d.found, path, e.key)
		names = append(names, e.key)
		// The values are left alone, since another environment's may need secrets that are not set.
		if n := d.resolve(e.value, path); n.kind != nullNode && d.expect(n, mapNode, path, "a map with context, files or vars") {
			for _, field := range n.entries {
				if allowed := keysOf(reflect.TypeFor[environment]()); !slices.Contains(allowed, field.key) {
					d.unknownField(n, field, path, allowed)
				}
			}
		}
	}
	return names
}

// enterEnvironment merges an environment's files over root. Own has its context and its variables, which go over those.
func (d *decoder) enterEnvironment(ctx context.Context, root *node, opts LoadOptions) (_, own *node, _ error) {
	own = &node{kind: mapNode, at: root.at}
	names, name := d.environmentNames(root), opts.Environment
	at := root.get(environmentsKey).at
	switch {
	case len(d.found.list) > 0 && root.get(environmentsKey).kind != nullNode:
	case name == "" && len(names) == 0:
		return root, own, nil
	case name == "":
		d.found.addAt(at, "", "this config has environments; choose with -e from %s", strings.Join(names, ", "))
	case len(names) == 0:
		d.found.addAt(at, "", "there is no environment %q, since this config has none; leave out -e and KDEPLOY_ENVIRONMENT", name)
	case !slices.Contains(names, name):
		d.found.addAt(at, "", "there is no environment %q among %s; %s", name, strings.Join(names, ", "), spell.Suggest(name, names))
	}
	if err := d.found.err(nil); err != nil {
		return nil, nil, err
	}
	d.config.Environment, d.config.Environments = name, names
	path := keyPath(environmentsKey).key(name)
	chosen := d.resolve(d.resolve(root.get(environmentsKey), environmentsKey).get(name), path)
	for _, e := range chosen.entries {
		switch {
		case latest(e.value).kind == nullNode:
		case e.key == "vars":
			own.entries = append(own.entries, e)
		case e.key == "context":
			own.entries = append(own.entries, entry{key: "cluster", at: e.at, value: &node{kind: mapNode, at: e.at, entries: []entry{e}}})
		}
	}

	var entered environment
	d.declareVars(mergeByKey(root, own, mergeConfig), opts)
	if chosen.kind == mapNode {
		d.decode(chosen.filterKeys(func(key string) bool { return key == "files" }), path, &entered)
	}
	if err := d.found.err(d.config.expandedSecrets().list()); err != nil {
		return nil, nil, err
	}
	for i, file := range entered.Files {
		if !filepath.IsAbs(file) {
			entered.Files[i] = filepath.Join(filepath.Dir(d.found.positions[path.key("files").index(i)].file.name), file)
		}
	}
	overlays, err := d.readEach(ctx, entered.Files)
	if err != nil {
		return nil, nil, err
	}
	for _, overlay := range overlays {
		if nested := overlay.get(environmentsKey); nested.kind != nullNode {
			d.found.addAt(nested.at, environmentsKey, "an environment's file cannot have environments; move them to %s", root.at.file.name)
		}
		root = mergeByKey(root, overlay, mergeConfig)
	}
	return root, own, nil
}

// OtherEnvironments loads the config's other environments as LoadIdentity does, to tell whether they are kept
// apart from this one. It leaves out those that need secrets or environment variables for that, which may differ when they are run.
// The operations call this; a program that only runs them need not.
func (c *Config) OtherEnvironments(ctx context.Context) []*Config {
	var others []*Config
	for _, name := range c.Environments {
		if name == c.Environment {
			continue
		}
		opts := LoadOptions{Environment: name, LookupEnv: func(string) (string, bool) { return "", false }}
		d := newDecoder(ctx, opts)
		d.stores = secretstore.Without()
		if other, err := d.load(ctx, c.paths, opts, (*decoder).decodeIdentity); err == nil {
			others = append(others, other)
		}
	}
	return others
}

// SourcesOfEnvironment reads the sources of another of the config's environments, to tell whether they share a version
// with this one's. Only Sources and VersionPlace can be used. A value that cannot be read, such as a secret, stays empty.
// UpdateCharts calls this; a program that only runs it need not.
func (c *Config) SourcesOfEnvironment(ctx context.Context, name string) (*Config, error) {
	opts := LoadOptions{Environment: name, LookupEnv: c.lookupEnv}
	d := newDecoder(ctx, opts)
	d.stores = secretstore.Without()
	root, err := d.open(ctx, c.paths, opts)
	if err != nil {
		return nil, err
	}
	d.decodeSources(root)
	d.config.positions = d.found.positions
	return d.config, nil
}
