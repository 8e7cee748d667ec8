package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/kdeploy/kdeploy/internal/consent"
	"github.com/kdeploy/kdeploy/stacks"
)

// The flags here are local to their commands and not bound to Viper, so that an
// environment variable can never approve a destructive action.

func (c *cli) onlyFlag(cmd *cobra.Command, only *[]string) {
	cmd.Flags().StringArrayVar(only, "only", nil, "limit the command to this `SOURCE`; repeats")
	// This fails only for a flag that is missing or has a function already.
	_ = cmd.RegisterFlagCompletionFunc("only", c.completeSources)
}

// upFlags are those of up and rollback.
func (c *cli) upFlags(cmd *cobra.Command, opts *stacks.Options, yes *bool) {
	c.planFlags(cmd, opts)
	flags := cmd.Flags()
	flags.BoolVarP(yes, "yes", "y", false, "do not ask before deleting or replacing")
	flags.BoolVar(&opts.RollbackOnFailure, "rollback-on-failure", false, "reverse the writes of this run if it fails")
	flags.Var((*fileName)(&opts.Plan), "plan", "do what the preview that saved this `FILE` showed, with its flags, or refuse")
}

// fileName refuses an empty value: with an unset variable, --plan "$PLAN" would apply what nobody has reviewed.
type fileName string

func (f *fileName) String() string { return string(*f) }
func (*fileName) Type() string     { return "string" }

func (f *fileName) Set(name string) error {
	if *f = fileName(name); name == "" {
		return errors.New("it must name a file")
	}
	return nil
}

// planFlags are those that decide what up does, so preview takes them too.
func (c *cli) planFlags(cmd *cobra.Command, opts *stacks.Options) {
	consentFlags(cmd, opts, consent.Every)
	cmd.Flags().StringArrayVar(&opts.Upgrade, "upgrade", nil, "render the chart `SOURCE` again, with new random values and certificates; repeats")
	_ = cmd.RegisterFlagCompletionFunc("upgrade", c.completeSources) // the flag exists
	c.onlyFlag(cmd, &opts.Only)
}

// consentFlags defines a flag for each of the offered consents.
func consentFlags(cmd *cobra.Command, opts *stacks.Options, offered consent.Set) {
	for _, c := range consent.All() {
		if offered.Has(c.Set) {
			cmd.Flags().BoolVar(consent.FieldIn(opts, c), c.Flag, false, c.Help)
		}
	}
}

// noopYesFlag lets a script pass the same flags to commands that never ask.
func noopYesFlag(cmd *cobra.Command) {
	cmd.Flags().BoolP("yes", "y", false, "has no effect: "+cmd.Name()+" never asks")
}
