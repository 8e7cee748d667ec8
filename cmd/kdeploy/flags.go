package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/kdeploy/kdeploy/internal/consent"
	"github.com/kdeploy/kdeploy/stacks"
)

// The flags here are local to their commands and not bound to Viper, so that an
// environment variable can never approve a destructive action.

// selectionFlags defines --only, --skip and --selector.
func (c *cli) selectionFlags(cmd *cobra.Command, opts *stacks.Options) {
	flags := cmd.Flags()
	flags.StringArrayVar(&opts.Only, "only", nil, "limit the command to this `SOURCE`, a name or a glob; repeats")
	flags.StringArrayVar(&opts.Skip, "skip", nil, "leave out this `SOURCE`, a name or a glob; repeats")
	flags.VarP((*labelSelector)(&opts.Selector), "selector", "l", "limit the command to the sources whose labels match this `SELECTOR`, such as tier=app")
	// These fail only for a flag that is missing or has a function already.
	_ = cmd.RegisterFlagCompletionFunc("only", c.completeSources)
	_ = cmd.RegisterFlagCompletionFunc("skip", c.completeSources)
	_ = cmd.RegisterFlagCompletionFunc("selector", c.completeLabels)
}

// labelSelector refuses an empty value, with which -l "$UNSET" would select everything. It also refuses a second
// value, which kubectl and helmfile read in different ways.
type labelSelector string

func (s *labelSelector) String() string { return string(*s) }
func (*labelSelector) Type() string     { return "string" }

func (s *labelSelector) Set(selector string) error {
	switch {
	case selector == "":
		return errors.New("it must name a label")
	case *s != "":
		return errors.New("give one selector: 'a=1,b=2' requires both labels, and 'a in (1,2)' allows either value")
	}
	*s = labelSelector(selector)
	return nil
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
	c.selectionFlags(cmd, opts)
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
