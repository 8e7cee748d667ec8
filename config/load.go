package config

import (
	"cmp"
	"context"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/kdeploy/kdeploy/internal/sandbox"
	"github.com/kdeploy/kdeploy/internal/text/expand"
)

// LoadOptions are the settings that override the files.
type LoadOptions struct {
	// Environment is one of the files' environments. A config that has some needs it.
	Environment string
	// Vars override the files' variables, as --var does.
	Vars map[string]string
	// TypedVars do the same with values of any of JSON's types. Vars win over them.
	TypedVars map[string]any
	// Masked are further texts that are secret, such as some in the variables.
	Masked []string
	// Timeout, if set, replaces the top-level timeout. A source's own stays.
	Timeout time.Duration
	// Settle does the same for settle.
	Settle *time.Duration
	// LookupEnv serves env and secret expressions. The default is os.LookupEnv.
	LookupEnv func(string) (string, bool)
}

// Load reads the files, merges later ones over earlier ones, expands
// expressions and validates the result. With no path it reads cluster.yaml.
//
// The Config has no disabled source, its local paths are absolute, and its
// Timeout, its backend and each chart's Release are set. Expressions for outputs stay as
// they are, until a run resolves them. The error joins all
// problems, each of them one line that starts with its file and position.
func Load(ctx context.Context, paths []string, opts LoadOptions) (*Config, error) {
	return load(ctx, paths, opts, func(d *decoder, root *node) {
		d.decodeSettings(root, "vars", "sources")
		d.decodeVars(root)
		disabled := d.decodeSources(root)
		d.config.checkIdentity(d.found)
		d.config.checkContent(d.found, disabled)
	})
}

// LoadIdentity is Load for work that renders nothing, such as destroy. It sets
// only APIVersion, Name, Cluster, State, Timeout, Settle, Dir, Files, Environment, the sources' names, and the place
// and the needs of their Pulumi stacks, so that a missing secret or a mistake elsewhere does not stand in the way.
func LoadIdentity(ctx context.Context, paths []string, opts LoadOptions) (*Config, error) {
	return load(ctx, paths, opts, func(d *decoder, root *node) {
		// Unknown keys are still errors: ignoring a misspelt "cluster" would select the wrong cluster.
		d.decodeSettings(root, "vars", "sources", "crds", "wait", "transforms", "outputs")
		d.decodeSourceNames(root)
		d.config.checkIdentity(d.found)
	})
}

func newDecoder(ctx context.Context, opts LoadOptions) *decoder {
	d := &decoder{config: &Config{lookupEnv: opts.LookupEnv, sandbox: sandbox.From(ctx), Timeout: opts.Timeout, Settle: opts.Settle}, found: newProblems(), freeMaps: map[keyPath]*node{}}
	for _, secret := range opts.Masked {
		d.config.expandedSecrets().add(secret)
	}
	return d
}

func load(ctx context.Context, paths []string, opts LoadOptions, decode func(*decoder, *node)) (*Config, error) {
	d := newDecoder(ctx, opts)
	root, err := d.readFiles(ctx, paths)
	if err == nil {
		root, err = d.enterEnvironment(ctx, root, opts)
	}
	if err != nil {
		return nil, err
	}
	d.found.positions[""] = root.at
	d.findSources(root, opts)
	d.declareVars(root, opts)
	decode(d, root)
	if d.config.APIVersion == "" {
		d.found.add("apiVersion", `missing; start the file with "apiVersion: `+APIVersion+`"`)
	}
	if err := d.found.err(d.config.expandedSecrets().list()); err != nil {
		return nil, err
	}
	d.config.makePathsAbsolute(d.found.positions)
	d.config.setDefaults()
	d.config.positions = d.found.positions
	d.noteInlineValues()
	for _, warning := range d.found.format(d.found.warnings, d.config.expandedSecrets().list()) {
		d.config.warnings = append(d.config.warnings, warning.Error())
	}
	return d.config, nil
}

func (d *decoder) readFiles(ctx context.Context, paths []string) (*node, error) {
	if len(paths) == 0 {
		paths = []string{"cluster.yaml"}
	}
	roots, err := d.readEach(ctx, paths)
	if err != nil {
		return nil, err
	}
	root := roots[0]
	d.config.Dir, d.config.paths = root.at.file.dir, paths
	for _, later := range roots[1:] {
		root = mergeByKey(root, later, mergeConfig)
	}
	return root, nil
}

func (d *decoder) readEach(ctx context.Context, paths []string) (roots []*node, _ error) {
	for _, path := range paths {
		f, err := newFile(path, len(d.config.Files))
		if err := cmp.Or(ctx.Err(), err); err != nil {
			return nil, err
		}
		roots, d.config.Files = append(roots, d.readFile(f)), append(d.config.Files, filepath.Clean(path))
	}
	if slices.Contains(roots, nil) {
		return nil, d.found.err(nil)
	}
	return roots, nil
}

// findSources notes the sources' names ahead of all else, since they decide what is an expression.
// It leaves every problem for the real decoding to report.
func (d *decoder) findSources(root *node, opts LoadOptions) {
	trial := &decoder{config: &Config{lookupEnv: d.config.lookupEnv, sandbox: d.config.sandbox}, found: newProblems()}
	trial.declareVars(root, opts)
	d.trial = trial
	for _, n := range trial.sourceNodes(root) {
		if n = trial.resolve(n, ""); !trial.isDisabled(n) {
			d.sources = append(d.sources, trial.resolve(n.get("name"), "").text)
		}
	}
}

// decodeSettings reads the top level, except for the keys to skip.
func (d *decoder) decodeSettings(root *node, skip ...string) {
	if d.config.Timeout != 0 {
		skip = append(skip, "timeout")
	}
	if d.config.Settle != nil {
		skip = append(skip, "settle")
	}
	settings := root.filterKeys(func(key string) bool {
		return !slices.Contains(skip, key) && key != environmentsKey && !strings.HasPrefix(key, anchorPrefix)
	})
	d.decodeFields(settings, "", reflect.ValueOf(d.config).Elem(), append(keysOf(reflect.TypeFor[Config]()), environmentsKey))
}

// anchorPrefix starts top-level keys that are ignored, so that they can hold anchors.
const anchorPrefix = "x-"

// decodeSources reads the enabled sources, and returns the others' names.
func (d *decoder) decodeSources(root *node) (disabled []string) {
	for _, n := range d.sourceNodes(root) {
		path := keyPath("sources").index(len(d.config.Sources))
		if n = d.resolve(n, path); d.isDisabled(n) {
			disabled = append(disabled, d.tryResolve(n.get("name")).text)
			continue
		}
		var source Source
		d.decode(n, path, &source)
		if d.found.unreadable[path.key("enabled")] {
			source.Enabled = nil
		}
		d.config.Sources = append(d.config.Sources, source)
		d.checkChartFolder(source, path)
	}
	return disabled
}

func (d *decoder) decodeSourceNames(root *node) {
	for _, n := range d.sourceNodes(root) {
		path := keyPath("sources").index(len(d.config.Sources))
		if n = d.resolve(n, path); !d.isDisabled(n) {
			var source Source
			d.decode(n.filterKeys(func(key string) bool {
				return slices.Contains([]string{"name", "pulumi", "stack", "stackRef", "backend"}, key)
			}), path, &source)
			if source.IsStack() {
				source.Needs = d.trial.needsOf(n, d.sources)
			}
			d.config.Sources = append(d.config.Sources, source)
		}
	}
}

// needsOf returns the sources that one needs, or whose outputs its Pulumi config uses.
func (d *decoder) needsOf(source *node, sources []string) []string {
	var needs []string
	for _, need := range asList(d.resolveAll(source.get("needs"), "")) {
		needs = append(needs, need.text)
	}
	settings, _ := valueText(d.resolveAll(source.get("config"), "").plain())
	for _, found := range expand.OutputLookalikes(settings) {
		needs = append(needs, found.Source)
	}
	return slices.DeleteFunc(needs, func(name string) bool { return !slices.Contains(sources, name) })
}

func (d *decoder) sourceNodes(root *node) []*node {
	list := d.resolve(root.get("sources"), "sources")
	d.found.positions["sources"] = list.at
	if list.kind == nullNode || !d.expect(list, listNode, "sources", `a list, each source starting with "- name:"`) {
		return nil
	}
	return list.items
}

func (d *decoder) isDisabled(source *node) bool {
	enabled, known := d.tryResolve(source.get("enabled")).boolean()
	return known && !enabled
}

func (c *Config) setDefaults() {
	c.Timeout = cmp.Or(c.Timeout, defaultTimeout)
	c.State.Backend = cmp.Or(c.State.Backend, defaultBackend)
	for i, source := range c.Sources {
		if source.Kind() == ChartSource {
			c.Sources[i].Release = cmp.Or(source.Release, source.Name)
		}
	}
}
