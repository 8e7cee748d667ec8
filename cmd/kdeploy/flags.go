package main

import (
	"errors"

	"github.com/spf13/cobra"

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
	flags.BoolVar(&opts.RollbackOnFailure, "rollback-on-failure", false, "go back to the last good revision if the run fails")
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
	flags := cmd.Flags()
	flags.BoolVar(&opts.Adopt, "adopt", false, "take over objects that exist and are not this deployment's")
	flags.BoolVar(&opts.ForceConflicts, "force-conflicts", false, "take over fields that a controller owns")
	flags.BoolVar(&opts.AllowReplace, "allow-replace", false, "delete and recreate objects whose immutable fields change, and Pulumi projects' resources")
	deleteDataFlag(cmd, opts)
	flags.BoolVar(&opts.MigrateCRDs, "migrate-crds", false, "rewrite stored resources, so that a CRD can drop a version")
	flags.BoolVar(&opts.RemoveExtras, "remove-extras", false, "remove fields added by hand, and what only an adopted Helm release had")
	flags.StringArrayVar(&opts.Upgrade, "upgrade", nil, "render the chart `SOURCE` afresh, as an upgrade; repeats")
	_ = cmd.RegisterFlagCompletionFunc("upgrade", c.completeSources) // the flag exists
	c.onlyFlag(cmd, &opts.Only)
}

func deleteDataFlag(cmd *cobra.Command, opts *stacks.Options) {
	cmd.Flags().BoolVar(&opts.DeleteData, "delete-data", false, "also delete Namespaces, PVCs, PVs, CRDs that still have instances, and Pulumi projects' resources")
}

// noopYesFlag lets a script pass the same flags to commands that never ask.
func noopYesFlag(cmd *cobra.Command) {
	cmd.Flags().BoolP("yes", "y", false, "has no effect: "+cmd.Name()+" never asks")
}
