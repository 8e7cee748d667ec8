package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"
)

func newRoot(c *cli) *cobra.Command {
	root := &cobra.Command{
		Use:   "kdeploy",
		Short: "Deploy YAML files, Kustomize directories and Helm charts to Kubernetes",
		Long: `kdeploy deploys YAML files, Kustomize directories and Helm charts to Kubernetes
from one cluster.yaml.

Every setting is also an environment variable, such as KDEPLOY_CONTEXT for
--context. A flag beats the environment, which beats the file. A command's own
flags, such as --yes and --only, are never read from the environment.

Exit codes: 0 success, 1 failure, 130 interrupted. With --detailed-exitcode, 2 says
that preview or diff found changes, or status a source that is not ready or has
drifted.`,
		Example: `  kdeploy init       # write a starter config
  kdeploy preview    # see what would change
  kdeploy up         # make it so`,
		Version:       buildVersions().Kdeploy,
		SilenceErrors: true,
		SilenceUsage:  true,
		PersistentPreRunE: func(cmd *cobra.Command, _ []string) error {
			return c.read(cmd.Root().PersistentFlags())
		},
		RunE: func(cmd *cobra.Command, _ []string) error {
			if c.json {
				return errors.New("no command given; see kdeploy --help")
			}
			return cmd.Help()
		},
	}
	root.SetOut(c.stdout)
	root.SetErr(c.stderr)
	root.SetFlagErrorFunc(usageError)
	defineSettings(root.PersistentFlags())
	_ = root.RegisterFlagCompletionFunc("environment", c.completeEnvironments) // the flag exists

	addGroup(root, "cluster", "With a cluster:", newUp(c), newPreview(c), newStatus(c), newTest(c), newList(c), newOutput(c), newHistory(c), newRollback(c),
		newDestroy(c), newForget(c), newImport(c), newPulumi(c))
	addGroup(root, "local", "Without a cluster:", newInit(c), newConfig(c), newValidate(c), newDiff(c), newRender(c), newPin(c), newOutdated(c), newSchema(c), newTypes(c))
	root.AddCommand(newVersion(c), newCompletion(c), newDocs(c))

	root.InitDefaultHelpCmd()
	for _, cmd := range root.Commands() {
		if cmd.Name() == "help" {
			cmd.Example = "  kdeploy help up"
		}
	}
	return root
}

func addGroup(root *cobra.Command, id, title string, commands ...*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: id, Title: title})
	for _, cmd := range commands {
		cmd.GroupID = id
		root.AddCommand(cmd)
	}
}

func usageError(cmd *cobra.Command, err error) error {
	return fmt.Errorf("%w; see %s --help", err, cmd.CommandPath())
}

// noArgs rejects positional arguments. Its hint covers the two that users most likely
// meant: a config file and a source.
func noArgs(cmd *cobra.Command, args []string) error {
	if len(args) == 0 {
		return nil
	}
	hint := "name a config file with -c"
	if cmd.Flags().Lookup("only") != nil {
		hint += ", and a source with --only"
	}
	return usageError(cmd, fmt.Errorf("unexpected argument %q: %s", args[0], hint))
}

func oneArg(what string) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) != 1 {
			return usageError(cmd, fmt.Errorf("%s takes one argument, %s", cmd.Name(), what))
		}
		return nil
	}
}

func optionalArg(what string) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) == 0 {
			return nil
		}
		return oneArg(what)(cmd, args)
	}
}
