package main

import (
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kdeploy/kdeploy/stacks"
)

func newInit(c *cli) *cobra.Command {
	return &cobra.Command{
		Use:   "init",
		Short: "Write a starter config",
		Long: `Write a small cluster.yaml that works as it is, the manifest that it deploys,
and cluster.schema.json, with which editors complete and check the config. The
deployment is named after the folder. If one of the files exists, init writes
nothing.`,
		Example: `  kdeploy init
  kdeploy init -c platform/cluster.yaml`,
		Args:              noArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(*cobra.Command, []string) error {
			if len(c.configs) > 1 {
				return errors.New("init writes one config; name one file with -c")
			}
			paths, err := stacks.Init(c.configs[0])
			if err != nil {
				return err
			}
			next := "Next: kdeploy preview, then kdeploy up"
			if c.configs[0] != defaultConfig {
				next += ", each with the same -c"
			}
			return c.printResult(writtenFiles{paths}, "Wrote "+strings.Join(paths, ", ")+".\n"+next+".")
		},
	}
}
