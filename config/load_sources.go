package config

import (
	"context"

	"github.com/kdeploy/kdeploy/internal/secretstore"
)

// LoadSources reads the sources and what resolves their addresses, without checking them. Their local paths are absolute,
// and a value that cannot be read stays empty. ImportHelm calls this; a program that only runs it need not.
func LoadSources(ctx context.Context, paths []string, opts LoadOptions) (*Config, error) {
	d := newDecoder(ctx, opts)
	d.stores = secretstore.Without()
	root, err := d.open(ctx, paths, opts)
	if err != nil {
		return nil, err
	}
	d.decodeSecrets(root)
	d.config.Vars, d.config.scopes[""] = d.decodeVars(root.get("vars")), d.scope
	d.decodeSources(root)
	d.config.makePathsAbsolute(d.found.positions)
	d.config.positions = d.found.positions
	return d.config, nil
}
