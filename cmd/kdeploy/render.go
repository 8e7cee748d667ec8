package main

import (
	"context"
	"fmt"
	"io"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/kdeploy/kdeploy/config"
	"github.com/kdeploy/kdeploy/internal/object"
	"github.com/kdeploy/kdeploy/internal/text/yamltext"
	"github.com/kdeploy/kdeploy/stacks"
)

func newRender(c *cli) *cobra.Command {
	var opts stacks.Options
	cmd := &cobra.Command{
		Use:   "render",
		Short: "Print the final objects as YAML",
		Long: `Print the objects of every source after the transforms, hooks included. With
--json they are one List. Secret data is masked unless you pass --show-secrets.
Render needs no cluster; cluster.kubeVersion sets the version that charts see.`,
		Example: `  kdeploy render --only argocd
  kdeploy render --json | jq -r '.items[].kind' | sort | uniq -c`,
		Args:              noArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			var objects []stacks.Manifest
			_, err := c.withConfig(cmd.Context(), config.Load, opts, func(cfg *config.Config, opts stacks.Options) (err error) {
				objects, err = stacks.Render(cmd.Context(), cfg, opts)
				return err
			})
			if err != nil {
				return err
			}
			if c.json {
				return outputError(c.printJSON(asList(objects)))
			}
			return outputError(writeYAML(cmd.Context(), c.stdout, objects))
		},
	}
	c.selectionFlags(cmd, &opts)
	cmd.Flags().BoolVar(&opts.ShowSecrets, "show-secrets", false, "print secrets in the clear")
	return cmd
}

func asList(objects []stacks.Manifest) map[string]any {
	items := make([]map[string]any, len(objects))
	for i, o := range objects {
		items[i] = o.Object
	}
	return map[string]any{"apiVersion": "v1", "kind": "List", "items": items}
}

func writeYAML(ctx context.Context, w io.Writer, objects []stacks.Manifest) error {
	for _, o := range objects {
		if err := ctx.Err(); err != nil {
			return err
		}
		text, err := object.YAMLSafeJSON(o.Object)
		if err == nil {
			text, err = yamltext.FromJSON(text)
		}
		if err != nil {
			return fmt.Errorf("%s/%s: %w", o.GetKind(), o.GetName(), err)
		}
		if _, err := fmt.Fprintf(w, "---\n# Source: %s, %s\n%s", o.Source, oneLine(o.Origin), text); err != nil {
			return err
		}
	}
	return nil
}

// oneLine quotes a file name that could end a comment, such as one with a line break.
func oneLine(name string) string {
	if quoted := strconv.Quote(name); quoted != `"`+name+`"` {
		return quoted
	}
	return name
}
