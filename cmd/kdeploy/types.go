package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kdeploy/kdeploy/internal/crdtypes"
	"github.com/kdeploy/kdeploy/internal/source/desired"
	"github.com/kdeploy/kdeploy/internal/ui"
)

func newTypes(c *cli) *cobra.Command {
	var opts desired.Options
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
			if !slices.Contains(crdtypes.Languages(), language) {
				return usageError(cmd, fmt.Errorf("--language is %q; it must be one of %s", language, strings.Join(crdtypes.Languages(), ", ")))
			}
			if dir == "" {
				return usageError(cmd, errors.New("--out must name a folder"))
			}
			return c.writeTypes(cmd.Context(), opts, crdtypes.Language(language), dir)
		},
	}
	c.onlyFlag(cmd, &opts.Only)
	cmd.Flags().StringVar(&language, "language", "", "the SDK's `LANGUAGE`: "+strings.Join(crdtypes.Languages(), ", "))
	cmd.Flags().StringVar(&dir, "out", "", "write it into `DIR`")
	_ = cmd.RegisterFlagCompletionFunc("language", cobra.FixedCompletions(crdtypes.Languages(), cobra.ShellCompDirectiveNoFileComp)) // the flag exists
	return cmd
}

func (c *cli) writeTypes(ctx context.Context, opts desired.Options, language crdtypes.Language, dir string) error {
	set, err := c.renderOffline(ctx, opts)
	if err != nil {
		return err
	}
	crds := set.CRDs()
	if len(crds) == 0 {
		return c.printResult(writtenFiles{Files: []string{}}, "Nothing to write: the config has no CRDs.")
	}
	var goPackage string
	var goMod []byte
	if language == crdtypes.Go {
		if goPackage, goMod, err = crdtypes.GoPackage(dir); err != nil {
			return err
		}
	}
	if os.Getenv("GOGC")+os.Getenv("GOMEMLIMIT") == "" {
		// The generators hold all of the SDK, which can be more than the limit.
		debug.SetMemoryLimit(math.MaxInt64)
		debug.SetGCPercent(100)
	}
	files, err := crdtypes.Generate(crds, language, goPackage)
	if err := cmp.Or(ctx.Err(), err); err != nil {
		return err
	}
	if goMod != nil {
		files["go.mod"] = goMod
	}
	paths, err := crdtypes.Write(dir, files)
	if err != nil {
		return err
	}
	return c.printResult(writtenFiles{paths}, fmt.Sprintf("Wrote the types of %s to %s.", ui.Count(len(crds), "CRD"), dir))
}
