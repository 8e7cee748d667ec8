package main

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/kdeploy/kdeploy/config"
	"github.com/kdeploy/kdeploy/stacks"
	"github.com/kdeploy/kdeploy/stacks/report"
)

func newValidate(c *cli) *cobra.Command {
	var opts stacks.Options
	cmd := &cobra.Command{
		Use:   "validate",
		Short: "Check the config, the sources and their custom resources",
		Long: `Check the config, render every source, and check custom resources against the
CRDs in the config. Validate needs no cluster. Up and preview run the same
checks first.`,
		Example: `  kdeploy validate
  kdeploy validate -c cluster.yaml -c prod.yaml --offline`,
		Args:              noArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			configs, err := c.loadEach(cmd.Context(), config.LoadOffline)
			if err != nil {
				return err
			}
			_, err = c.inspect(cmd.Context(), stacks.Validate, configs, opts, func(r *report.Report) error {
				if len(r.Errors) > 0 {
					return nil
				}
				var unchecked []string
				for _, source := range r.Sources {
					if source.Status == report.Deferred {
						unchecked = append(unchecked, source.Name)
					}
				}
				if len(unchecked) > 0 {
					return c.out().Headed(r, r.Deployment+" is valid, as far as it can be rendered. Not checked: "+strings.Join(unchecked, ", ")+".")
				}
				return c.out().Headed(r, r.Deployment+" is valid.")
			})
			return err
		},
	}
	c.selectionFlags(cmd, &opts)
	return cmd
}
