package main

import (
	"encoding/json"

	"github.com/spf13/cobra"
	"sigs.k8s.io/yaml"

	"github.com/kdeploy/kdeploy/config"
	"github.com/kdeploy/kdeploy/internal/ui"
)

func newConfig(c *cli) *cobra.Command {
	return &cobra.Command{
		Use:   "config",
		Short: "Print the config as expanded",
		Long: `Print the config that the other commands work with: the files merged, the
environment entered, a source for each item of each, and the expressions
evaluated. Expressions for secrets and outputs are printed as expressions. Config
needs no cluster, and reads no secret store.`,
		Example: `  kdeploy config -e prod
  kdeploy config -e prod --json | jq -r '.sources[].name'`,
		Args:              noArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			cfg, err := c.load(cmd.Context(), config.LoadOffline)
			if err != nil {
				return err
			}
			text, err := cfg.YAML()
			if err != nil {
				return err
			}
			c.showProgress(cmd.Context(), func(progress *ui.Progress) { progress.Warn(cfg.Warnings()...) })
			if !c.json {
				_, err = c.stdout.Write(text)
				return outputError(err)
			}
			if text, err = yaml.YAMLToJSON(text); err != nil {
				return err
			}
			return outputError(c.printJSON(json.RawMessage(text)))
		},
	}
}
