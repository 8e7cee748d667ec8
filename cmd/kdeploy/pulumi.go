package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/kdeploy/kdeploy/config"
	"github.com/kdeploy/kdeploy/stacks"
)

func newPulumi(c *cli) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "pulumi [flags] -- ARGS",
		Short: "Run the embedded Pulumi CLI on this deployment's state",
		Long: `Run the embedded Pulumi CLI on this deployment's state, to inspect or edit it.
Everything after -- goes to Pulumi, and its output and exit code come back as
they are. It has the commands stack, state and version. Those that change the
cluster are kdeploy's own: up, preview and destroy.`,
		Example: `  kdeploy pulumi -- stack ls
  kdeploy pulumi -c prod.yaml -- stack export --stack src-app
  kdeploy pulumi -- stack history --stack src-app`,
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				return usageError(cmd, errors.New("no command for Pulumi after --"))
			}
			return nil
		},
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, args []string) error {
			cfg, err := c.load(cmd.Context(), config.LoadIdentity)
			if err != nil {
				return err
			}
			command := stacks.PulumiCommand{Args: args, Stdin: c.stdin, Stdout: c.stdout, Stderr: c.stderr}
			code, err := stacks.RunPulumi(cmd.Context(), cfg, command, c.withSettings(stacks.Options{}))
			if err != nil {
				return err
			}
			return exitCode(code)
		},
	}
	// Flags after the first argument go to Pulumi, even without a --.
	cmd.Flags().SetInterspersed(false)
	return cmd
}
