package main

import (
	"fmt"
	"maps"
	"slices"

	"github.com/spf13/cobra"

	"github.com/kdeploy/kdeploy/config"
	"github.com/kdeploy/kdeploy/internal/redact"
	"github.com/kdeploy/kdeploy/internal/text/spell"
	"github.com/kdeploy/kdeploy/stacks"
)

func newOutput(c *cli) *cobra.Command {
	var showSecrets bool
	cmd := &cobra.Command{
		Use:   "output [NAME]",
		Short: "Print the deployment's outputs",
		Long: `Print the config's top-level outputs, as the last up stored them. With a name it
prints that value alone: text as it is, and anything else as JSON. Secrets are
masked unless you pass --show-secrets.`,
		Example: `  kdeploy output
  kdeploy output --json
  kdeploy output password --show-secrets`,
		Args:              optionalArg("the name of an output"),
		ValidArgsFunction: c.completeOutputs,
		RunE: func(cmd *cobra.Command, args []string) error {
			cfg, err := c.load(cmd.Context(), config.LoadIdentity)
			if err != nil {
				return err
			}
			outputs, err := stacks.Outputs(cmd.Context(), cfg, stacks.Options{Kubeconfig: c.kubeconfig})
			if err != nil {
				return err
			}
			values := map[string]any{}
			for name, output := range outputs {
				if values[name] = output.Value; output.Secret && !showSecrets {
					values[name] = redact.Placeholder
				}
			}
			switch {
			case len(args) > 0:
				return c.printOutput(values, args[0])
			case c.json:
				return outputError(c.printJSON(values))
			default:
				return outputError(c.out().Outputs(values))
			}
		},
	}
	cmd.Flags().BoolVar(&showSecrets, "show-secrets", false, "print secrets in the clear")
	return cmd
}

func (c *cli) printOutput(values map[string]any, name string) error {
	value, found := values[name]
	text, isText := value.(string)
	switch {
	case len(values) == 0:
		return fmt.Errorf("there is no output %q; add it under outputs in the config, and run kdeploy up", name)
	case !found:
		return fmt.Errorf("there is no output %q; %s", name, spell.Suggest(name, slices.Sorted(maps.Keys(values))))
	case isText && !c.json:
		// It is data for a script, as the YAML from render is.
		_, err := fmt.Fprintln(c.stdout, text)
		return outputError(err)
	default:
		return outputError(c.printJSON(value))
	}
}
