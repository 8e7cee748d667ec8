package main

import (
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

func newDocs(c *cli) *cobra.Command {
	return &cobra.Command{
		Use:     "docs",
		Short:   "Print the reference of all commands as Markdown",
		Example: "  kdeploy docs > docs/commands.md",
		Hidden:  true,
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			_, err := io.WriteString(c.stdout, reference(cmd.Root()))
			return outputError(err)
		},
	}
}

func reference(root *cobra.Command) string {
	index := "| command | does |\n| --- | --- |\n"
	var sections string
	for _, cmd := range root.Commands() {
		if !cmd.IsAvailableCommand() {
			continue
		}
		if cmd.HasSubCommands() {
			cmd = cmd.Commands()[0] // import has only helm
		}
		index += fmt.Sprintf("| [`%s`](#%s) | %s |\n", strings.TrimPrefix(cmd.CommandPath(), "kdeploy "), strings.ReplaceAll(cmd.CommandPath(), " ", "-"), cmd.Short)
		sections += fmt.Sprintf("\n## %s\n\n```\n%s\n```\n\n%s\n\n```sh\n%s\n```\n%s",
			cmd.CommandPath(), cmd.UseLine(), cmd.Long, unindent(cmd.Example), flagTable(cmd.LocalNonPersistentFlags()))
	}
	return "# Commands\n\n<!-- Generated from the help: kdeploy docs > docs/commands.md -->\n\n" + root.Long + "\n\n" + index +
		"\n## Settings\n\nEvery command takes these.\n" + flagTable(root.PersistentFlags()) + sections
}

func unindent(example string) string {
	return strings.ReplaceAll(strings.TrimSpace(example), "\n  ", "\n")
}

func flagTable(flags *pflag.FlagSet) string {
	var rows string
	flags.VisitAll(func(flag *pflag.Flag) {
		argument, usage := pflag.UnquoteUsage(flag)
		name := strings.TrimSpace("--" + flag.Name + " " + argument)
		if flag.Shorthand != "" {
			name = "-" + flag.Shorthand + ", " + name
		}
		rows += fmt.Sprintf("| `%s` | %s |\n", name, usage)
	})
	if rows == "" {
		return ""
	}
	return "\n| flag | meaning |\n| --- | --- |\n" + rows
}
