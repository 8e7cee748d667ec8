package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/kdeploy/kdeploy/config"
	"github.com/kdeploy/kdeploy/internal/ui"
	"github.com/kdeploy/kdeploy/stacks"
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
	var paths []string
	_, err := c.withConfig(ctx, config.LoadOffline, stacks.Options{}, func(cfg *config.Config, opts stacks.Options) (err error) {
		paths, err = stacks.WriteCRDSchemas(ctx, cfg, dir, opts)
		return err
	})
	if err != nil {
		return err
	}
	if len(paths) == 0 {
		return c.printNoCRDs()
	}
	return c.printResult(writtenFiles{paths}, fmt.Sprintf("Wrote %s to %s.", ui.Count(len(paths), "schema"), dir))
}

func (c *cli) printNoCRDs() error {
	return c.printResult(writtenFiles{Files: []string{}}, "Nothing to write: the config has no CRDs.")
}
