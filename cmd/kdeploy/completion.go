package main

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kdeploy/kdeploy/config"
)

func newCompletion(c *cli) *cobra.Command {
	const shells = "bash, zsh, fish or powershell"
	return &cobra.Command{
		Use:   "completion SHELL",
		Short: "Print a script for shell completion",
		Long:  "Print a completion script for " + shells + ". It completes\ncommands, flags, and the names of the config's sources.",
		Example: `  source <(kdeploy completion bash)
  kdeploy completion zsh > "${fpath[1]}/_kdeploy"
  kdeploy completion fish > ~/.config/fish/completions/kdeploy.fish`,
		Args:      oneArg("the shell: " + shells),
		ValidArgs: []string{"bash", "zsh", "fish", "powershell"},
		RunE: func(cmd *cobra.Command, args []string) error {
			switch root := cmd.Root(); args[0] {
			case "bash":
				return outputError(root.GenBashCompletionV2(c.stdout, true))
			case "zsh":
				return outputError(root.GenZshCompletion(c.stdout))
			case "fish":
				return outputError(root.GenFishCompletion(c.stdout, true))
			case "powershell":
				return outputError(root.GenPowerShellCompletionWithDesc(c.stdout))
			}
			return fmt.Errorf("no completion for %q; choose %s", args[0], shells)
		},
	}
}

// completeSources offers nothing where the config cannot be read: the command itself will say why.
func (c *cli) completeSources(cmd *cobra.Command, _ []string, prefix string) ([]string, cobra.ShellCompDirective) {
	// Cobra parses the flags of the line to complete only after the settings were first read.
	if err := c.read(cmd.Root().PersistentFlags()); err != nil {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	cfg, err := c.load(cmd.Context(), config.LoadIdentity)
	if err != nil {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	var names []string
	for _, source := range cfg.Sources {
		if strings.HasPrefix(source.Name, prefix) {
			names = append(names, source.Name)
		}
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}

// completeOutputs offers the names in the config, since the state may take long to reach.
func (c *cli) completeOutputs(cmd *cobra.Command, args []string, prefix string) ([]string, cobra.ShellCompDirective) {
	if len(args) > 0 || c.read(cmd.Root().PersistentFlags()) != nil {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	cfg, err := c.load(cmd.Context(), config.LoadOffline)
	if err != nil {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	names := slices.Sorted(maps.Keys(cfg.Outputs))
	return slices.DeleteFunc(names, func(name string) bool { return !strings.HasPrefix(name, prefix) }), cobra.ShellCompDirectiveNoFileComp
}

func (c *cli) completeEnvironments(cmd *cobra.Command, _ []string, prefix string) ([]string, cobra.ShellCompDirective) {
	if c.read(cmd.Root().PersistentFlags()) != nil {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	names, _ := config.Environments(cmd.Context(), c.configs) // the command itself will say what is wrong
	return slices.DeleteFunc(names, func(name string) bool { return !strings.HasPrefix(name, prefix) }), cobra.ShellCompDirectiveNoFileComp
}
