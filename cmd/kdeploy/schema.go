package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/kdeploy/kdeploy/config"
	"github.com/kdeploy/kdeploy/internal/source/desired"
	"github.com/kdeploy/kdeploy/internal/ui"
	"github.com/kdeploy/kdeploy/internal/validate/crdschema"
)

// writtenFiles is the JSON document of the commands that write files.
type writtenFiles struct {
	Files []string `json:"files"`
}

func newSchema(c *cli) *cobra.Command {
	var dir string
	cmd := &cobra.Command{
		Use:   "schema",
		Short: "Print the JSON Schema of cluster.yaml, or write those of the CRDs",
		Long: `Print the JSON Schema of cluster.yaml, for editors and linters. With --crds,
render the config and write a schema for each kind and version that its CRDs
define, replacing files of the same name.`,
		Example: `  kdeploy schema > cluster.schema.json
  kdeploy schema --crds schemas`,
		Args:              noArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if cmd.Flags().Changed("crds") {
				return c.writeCRDSchemas(cmd.Context(), dir)
			}
			schema, err := config.Schema()
			if err != nil {
				return err
			}
			c.printedJSON = true
			_, err = c.stdout.Write(schema)
			return outputError(err)
		},
	}
	cmd.Flags().StringVar(&dir, "crds", "", "write the schemas of the config's CRDs into `DIR`")
	return cmd
}

func (c *cli) writeCRDSchemas(ctx context.Context, dir string) error {
	if dir == "" {
		return errors.New("--crds is empty; it must name a folder")
	}
	set, err := c.renderOffline(ctx, desired.Options{})
	if err != nil {
		return err
	}
	files, err := crdschema.Files(set.CRDs())
	if err != nil {
		return err
	}
	done := writtenFiles{Files: []string{}}
	if len(files) == 0 {
		return c.printResult(done, "Nothing to write: the config has no CRDs.")
	}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if !filepath.IsLocal(name) {
			return fmt.Errorf("the schema %q would be outside %s; check the CRD's group, kind and versions", name, dir)
		}
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
			return err
		}
		if err := os.WriteFile(path, files[name], 0o666); err != nil {
			return err
		}
		done.Files = append(done.Files, path)
	}
	return c.printResult(done, fmt.Sprintf("Wrote %s to %s.", ui.Count(len(files), "schema"), dir))
}
