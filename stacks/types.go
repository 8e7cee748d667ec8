package stacks

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kdeploy/kdeploy/config"
	"github.com/kdeploy/kdeploy/internal/crdtypes"
	"github.com/kdeploy/kdeploy/internal/secretstore"
	"github.com/kdeploy/kdeploy/internal/validate/crdschema"
)

// TypeLanguages lists the languages that WriteTypes takes.
func TypeLanguages() []string { return crdtypes.Languages() }

// WriteTypes writes a Pulumi SDK for the config's CRDs into dir, and returns its files and the number of CRDs.
// It replaces the files that it has written before, and no others. Without CRDs it writes nothing.
func WriteTypes(ctx context.Context, cfg *config.Config, language, dir string, opts Options) (paths []string, crds int, _ error) {
	if !slices.Contains(TypeLanguages(), language) {
		return nil, 0, fmt.Errorf("the language is %q; it must be one of %s", language, strings.Join(TypeLanguages(), ", "))
	}
	set, err := renderOffline(ctx, cfg, opts, secretstore.None)
	if err != nil {
		return nil, 0, err
	}
	definitions := set.CRDs()
	if len(definitions) == 0 {
		return nil, 0, nil
	}
	var goPackage string
	var goMod []byte
	if crdtypes.Language(language) == crdtypes.Go {
		if goPackage, goMod, err = crdtypes.GoPackage(dir); err != nil {
			return nil, 0, err
		}
	}
	files, err := crdtypes.Generate(definitions, crdtypes.Language(language), goPackage)
	if err := cmp.Or(ctx.Err(), err); err != nil {
		return nil, 0, err
	}
	if goMod != nil {
		files["go.mod"] = goMod
	}
	paths, err = crdtypes.Write(dir, files)
	return paths, len(definitions), err
}

// WriteCRDSchemas writes a JSON Schema into dir for each kind and version that the config's CRDs define, and
// returns the files. It replaces files of the same name.
func WriteCRDSchemas(ctx context.Context, cfg *config.Config, dir string, opts Options) (paths []string, _ error) {
	set, err := renderOffline(ctx, cfg, opts, secretstore.None)
	if err != nil {
		return nil, err
	}
	files, err := crdschema.Files(set.CRDs())
	if err != nil {
		return nil, err
	}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if !filepath.IsLocal(name) {
			return paths, fmt.Errorf("the schema %q would be outside %s; check the CRD's group, kind and versions", name, dir)
		}
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
			return paths, err
		}
		if err := os.WriteFile(path, files[name], 0o666); err != nil {
			return paths, err
		}
		paths = append(paths, path)
	}
	return paths, nil
}
