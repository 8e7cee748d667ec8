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

func (c *cli) completeSources(cmd *cobra.Command, _ []string, prefix string) ([]string, cobra.ShellCompDirective) {
	var names []string
	for _, source := range c.sourcesToComplete(cmd) {
		if strings.HasPrefix(source.Name, prefix) && !slices.Contains(names, source.Name) {
			names = append(names, source.Name)
		}
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}

// completeLabels offers KEY=VALUE for the part after the last comma.
func (c *cli) completeLabels(cmd *cobra.Command, _ []string, prefix string) ([]string, cobra.ShellCompDirective) {
	earlier := prefix[:strings.LastIndex(prefix, ",")+1]
	var selectors []string
	for _, source := range c.sourcesToComplete(cmd) {
		for key, value := range source.Labels {
			if selector := earlier + key + "=" + value; strings.HasPrefix(selector, prefix) {
				selectors = append(selectors, selector)
			}
		}
	}
	slices.Sort(selectors)
	return slices.Compact(selectors), cobra.ShellCompDirectiveNoFileComp
}

// sourcesToComplete returns none where the config cannot be read: the command itself will say why.
func (c *cli) sourcesToComplete(cmd *cobra.Command) (sources []config.Source) {
	// Cobra parses the flags of the line to complete only after the settings were first read.
	if err := c.read(cmd.Root().PersistentFlags()); err != nil {
		return nil
	}
	configs, _ := c.loadAll(cmd.Context(), config.LoadIdentity)
	for _, cfg := range configs {
		sources = append(sources, cfg.Sources...)
	}
	return sources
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
