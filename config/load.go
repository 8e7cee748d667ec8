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
	"github.com/kdeploy/kdeploy/internal/secretstore"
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
	// Secrets are values for ${{ secret.NAME }}. They win over the stores and the environment.
	Secrets map[string]string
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
// The Config has no disabled source and no need of one, its local paths are absolute, and its
// Timeout, its backend and each chart's Release are set. Expressions for outputs and secrets stay
// in it, until a run needs them. Only the secrets that say what the deployment is and where are
// read now. The error joins all problems, each of them one line that starts with its file and position.
func Load(ctx context.Context, paths []string, opts LoadOptions) (*Config, error) {
	return newDecoder(ctx, opts).load(ctx, paths, opts, (*decoder).decodeAll)
}

// LoadOffline is Load for work that needs neither the cluster nor the state, such as validate. It goes to no secret store,
// and puts a stand-in for a secret that is not set. So its Config must not be deployed.
func LoadOffline(ctx context.Context, paths []string, opts LoadOptions) (*Config, error) {
	d := newDecoder(ctx, opts)
	d.stores, d.allowsStandIns = secretstore.Without(), true
	return d.load(ctx, paths, opts, (*decoder).decodeAll)
}

func (d *decoder) decodeAll(root *node) {
	d.decodeSecrets(root)
	d.decodeSettings(root, "vars", "sources")
	d.config.Vars, d.config.scopes[""] = d.decodeVars(root.get("vars")), d.scope
	disabled := d.decodeSources(root)
	d.config.checkIdentity(d.found)
	d.config.checkContent(d.found, disabled)
	for i, source := range d.config.Sources {
		d.config.Sources[i].Needs = d.config.NeedsOf(source)
	}
}

// LoadIdentity is Load for work that renders nothing, such as destroy. It sets
// only APIVersion, Name, Cluster, State, Timeout, Settle, Dir, Files, Environment, the sources' names and labels, and the place
// and the needs of their Pulumi stacks, so that a missing secret or a mistake elsewhere does not stand in the way.
func LoadIdentity(ctx context.Context, paths []string, opts LoadOptions) (*Config, error) {
	return newDecoder(ctx, opts).load(ctx, paths, opts, (*decoder).decodeIdentity)
}

func (d *decoder) decodeIdentity(root *node) {
	d.identityOnly = true
	d.quietly(func() { d.decodeSecrets(root) })
	// Unknown keys are still errors: ignoring a misspelt "cluster" would select the wrong cluster.
	d.decodeSettings(root, "vars", "sources", "crds", "wait", "transforms", "outputs")
	d.decodeSourceNames(root)
	d.config.checkIdentity(d.found)
}

func newDecoder(ctx context.Context, opts LoadOptions) *decoder {
	parser := expand.NewParser()
	d := &decoder{
		config: &Config{
			Timeout: opts.Timeout, Settle: opts.Settle,
			lookupEnv: opts.LookupEnv, givenSecrets: opts.Secrets, sandbox: sandbox.From(ctx), parser: &parser, scopes: map[string]*scope{},
		},
		found: newProblems(), parser: parser, scope: &scope{}, documents: map[string]*node{}, freeMaps: map[keyPath]*node{},
		stores: secretstore.NewReader(ctx, secretstore.All),
	}
	for _, secret := range opts.Masked {
		d.config.expandedSecrets().add(secret)
	}
	return d
}

// open reads and merges the files, and declares the names that their expressions can use.
func (d *decoder) open(ctx context.Context, paths []string, opts LoadOptions) (*node, error) {
	root, err := d.readFiles(ctx, paths)
	if err != nil {
		return nil, err
	}
	root, own, err := d.enterEnvironment(ctx, root, opts)
	if err != nil {
		return nil, err
	}
	declared, root := root.get("vars"), mergeByKey(root, own, mergeConfig)
	d.found.positions[""] = root.at
	d.findSources(root, opts)
	d.declareVars(root, opts)
	d.findUndeclaredVars(root, declared, own.get("vars"))
	return root, nil
}

func (d *decoder) load(ctx context.Context, paths []string, opts LoadOptions, decode func(*decoder, *node)) (*Config, error) {
	root, err := d.open(ctx, paths, opts)
	if err != nil {
		return nil, err
	}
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
	trial := &decoder{config: new(*d.config), found: newProblems(), parser: d.parser, documents: map[string]*node{}}
	trial.declareVars(root, opts)
	var names []string
	trial.instances(root, trial.nextSourcePath, func(n instance) {
		if !n.disabled {
			names = append(names, trial.resolve(n.get("name"), "").text)
		}
	})
	// What yaml() has read so far was escaped for no source.
	d.parser, d.documents = d.parser.WithSources(names), map[string]*node{}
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
		return !slices.Contains(skip, key) && key != environmentsKey && key != secretsKey && !strings.HasPrefix(key, anchorPrefix)
	})
	d.decodeFields(settings, "", reflect.ValueOf(d.config).Elem(), append(keysOf(reflect.TypeFor[Config]()), environmentsKey))
}

// anchorPrefix starts top-level keys that are ignored, so that they can hold anchors.
const anchorPrefix = "x-"

func (c *Config) setDefaults() {
	c.Timeout = cmp.Or(c.Timeout, defaultTimeout)
	c.State.Backend = cmp.Or(c.State.Backend, defaultBackend)
	for i, source := range c.Sources {
		if source.Kind() == ChartSource {
			c.Sources[i].Release = cmp.Or(source.Release, source.Name)
		}
	}
}
