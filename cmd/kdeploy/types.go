package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kdeploy/kdeploy/config"
	"github.com/kdeploy/kdeploy/internal/ui"
	"github.com/kdeploy/kdeploy/stacks"
)

func newTypes(c *cli) *cobra.Command {
	var opts stacks.Options
	var language, dir string
	cmd := &cobra.Command{
		Use:   "types --language LANGUAGE --out DIR",
		Short: "Write a Pulumi SDK for the config's CRDs",
		Long: `Write a Pulumi SDK with a resource for each kind and version that the config's
CRDs serve. The stock Kubernetes provider deploys them. Run again, it replaces
the files that it has written, and no others.`,
		Example: `  kdeploy types --language python --out crds
  kdeploy types --language go --out internal/crds --only cert-manager`,
		Args:              noArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if !slices.Contains(stacks.TypeLanguages(), language) {
				return usageError(cmd, fmt.Errorf("--language is %q; it must be one of %s", language, strings.Join(stacks.TypeLanguages(), ", ")))
			}
			if dir == "" {
				return usageError(cmd, errors.New("--out must name a folder"))
			}
			return c.writeTypes(cmd.Context(), opts, language, dir)
		},
	}
	c.selectionFlags(cmd, &opts)
	cmd.Flags().StringVar(&language, "language", "", "the SDK's `LANGUAGE`: "+strings.Join(stacks.TypeLanguages(), ", "))
	cmd.Flags().StringVar(&dir, "out", "", "write it into `DIR`")
	_ = cmd.RegisterFlagCompletionFunc("language", cobra.FixedCompletions(stacks.TypeLanguages(), cobra.ShellCompDirectiveNoFileComp)) // the flag exists
	return cmd
}

func (c *cli) writeTypes(ctx context.Context, opts stacks.Options, language, dir string) error {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(typesGCPercent)
	}
	var paths []string
	var crds int
	_, err := c.withConfig(ctx, config.LoadOffline, opts, func(cfg *config.Config, opts stacks.Options) (err error) {
		paths, crds, err = stacks.WriteTypes(ctx, cfg, language, dir, opts)
		return err
	})
	if err != nil {
		return err
	}
	if crds == 0 {
		return c.printNoCRDs()
	}
	return c.printResult(writtenFiles{paths}, fmt.Sprintf("Wrote the types of %s to %s.", ui.Count(crds, "CRD"), dir))
}
