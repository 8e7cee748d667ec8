package main

import (
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kdeploy/kdeploy/config"
	"github.com/kdeploy/kdeploy/internal/consent"
	"github.com/kdeploy/kdeploy/stacks"
)

func newDestroy(c *cli) *cobra.Command {
	var opts stacks.Options
	var yes bool
	cmd := &cobra.Command{
		Use:   "destroy",
		Short: "Remove the deployment from the cluster",
		Long: `Remove the deployment's objects, in the reverse order of up. Destroy works from
the state and renders no source.

Namespaces, PVCs, PVs, CRDs that still have instances, and the resources of Pulumi
projects are kept unless you pass --delete-data. Projects come last.
Without --yes, destroy asks on a terminal and refuses off one.`,
		Example: `  kdeploy destroy
  kdeploy destroy --yes --delete-data`,
		Args:              noArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			cfg, err := c.load(cmd.Context(), config.LoadIdentity)
			if err != nil {
				return err
			}
			if !yes && !c.isInteractive() {
				return errors.New("destroy deletes the deployment's objects, and there is no terminal to ask on; pass --yes to go ahead")
			}
			target := cfg.Name
			if len(opts.Skip) > 0 || opts.Selector != "" {
				target = "the selected sources of " + cfg.Name
			} else if len(opts.Only) > 0 {
				target = strings.Join(opts.Only, ", ") + " of " + cfg.Name
			}
			return c.runWithPrompt(cmd.Context(), stacks.Destroy, cfg, opts, yes, "Destroy "+target+"?")
		},
	}
	c.selectionFlags(cmd, &opts)
	consentFlags(cmd, &opts, consent.DeleteData)
	cmd.Flags().BoolVarP(&yes, "yes", "y", false, "do not ask")
	return cmd
}
