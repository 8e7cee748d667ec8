// Package stacks brings a config to a cluster. It plans with the API server,
// and runs a Pulumi stack for each source and for each shard of CRDs.
//
// A program that uses it must call Reexec first. Up, Preview and the like return a
// report, also when they fail; the report's Errors then list the same problems as the error.
// The functions that return no report, such as Render, send their warnings to Options.OnEvent.
package stacks

import (
	"context"

	"github.com/kdeploy/kdeploy/config"
	"github.com/kdeploy/kdeploy/internal/pulumi/engine"
	"github.com/kdeploy/kdeploy/internal/rollout"
	"github.com/kdeploy/kdeploy/stacks/report"
)

// Reexec must be the first call in main, or in TestMain. A run starts its own
// binary as Pulumi's engine, and in that process Reexec does not return.
func Reexec() { engine.Reexec() }

// Up makes the cluster match the config.
func Up(ctx context.Context, cfg *config.Config, opts Options) (*report.Report, error) {
	return reportOf(Owner{}.perform(ctx, cfg, opts, rollout.Up))
}

// Preview reports what Up would do. It takes no lock and writes nothing.
func Preview(ctx context.Context, cfg *config.Config, opts Options) (*report.Report, error) {
	return reportOf(Owner{}.perform(ctx, cfg, opts, rollout.Preview))
}

// Rollback goes back to a revision, or for 0 to the last good one before the present. It works from the state,
// and leaves CRDs and Pulumi projects as they are.
func Rollback(ctx context.Context, cfg *config.Config, revision int, opts Options) (*report.Report, error) {
	return reportOf(Owner{}.perform(ctx, cfg, opts, withArgument(rollout.Rollback, revision)))
}

// PreviewRollback reports what Rollback would do.
func PreviewRollback(ctx context.Context, cfg *config.Config, revision int, opts Options) (*report.Report, error) {
	return reportOf(Owner{}.perform(ctx, cfg, opts, withArgument(rollout.PreviewRollback, revision)))
}

// History reports the Revisions. For a number other than 0 it reports that one, and its Summary, Changes and Hooks.
func History(ctx context.Context, cfg *config.Config, revision int, opts Options) (*report.Report, error) {
	return reportOf(Owner{}.perform(ctx, cfg, opts, withArgument(rollout.History, revision)))
}

// Status is Preview with each source's readiness and the last run. What would stop Up is among its warnings.
func Status(ctx context.Context, cfg *config.Config, opts Options) (*report.Report, error) {
	opts.ForceConflicts, opts.AllowReplace = true, true
	return reportOf(Owner{}.perform(ctx, cfg, opts, rollout.Status))
}

// Test runs the test hooks of the charts as they are deployed, and reports the Tests with their logs.
func Test(ctx context.Context, cfg *config.Config, opts Options) (*report.Report, error) {
	return reportOf(Owner{}.perform(ctx, cfg, opts, rollout.Test))
}

// List reports the Deployments in a backend. Of the config it uses only Cluster, State.Backend and Dir.
// Without a backend it reports all deployments that have their state or their objects in the cluster.
func List(ctx context.Context, cfg *config.Config, opts Options) (*report.Report, error) {
	return reportOf(Owner{}.perform(ctx, cfg, opts, rollout.List))
}

// Validate checks the config and its sources without a cluster.
func Validate(ctx context.Context, cfg *config.Config, opts Options) (*report.Report, error) {
	return reportOf(Owner{}.perform(ctx, cfg, opts, rollout.Validate))
}

// Destroy removes the deployment. It works from the state, and renders no source.
func Destroy(ctx context.Context, cfg *config.Config, opts Options) (*report.Report, error) {
	return reportOf(Owner{}.perform(ctx, cfg, opts, rollout.Destroy))
}

// Output is one of a deployment's top-level outputs.
type Output struct {
	// Value is in the clear, also where Secret is set.
	Value  any
	Secret bool
}

// Outputs returns the config's top-level outputs, as the last Up stored them.
func Outputs(ctx context.Context, cfg *config.Config, opts Options) (map[string]Output, error) {
	outcome, err := Owner{}.perform(ctx, cfg, opts, rollout.Outputs)
	return outcome.Outputs, err
}

// Forget stops managing a source, and deletes nothing.
func Forget(ctx context.Context, cfg *config.Config, source string, opts Options) (*report.Report, error) {
	return ForgetSources(ctx, cfg, Forgetting{Sources: []string{source}}, opts)
}

// Forgetting says what ForgetSources lets go of.
type Forgetting struct {
	// Sources must be empty if All is set.
	Sources []string
	All     bool
	// ToHelm writes Helm's record of each chart. That needs the whole config, with the charts as they are deployed.
	ToHelm bool
}

// ForgetSources is Forget for several sources, or for a handover to Helm.
func ForgetSources(ctx context.Context, cfg *config.Config, what Forgetting, opts Options) (*report.Report, error) {
	return reportOf(Owner{}.perform(ctx, cfg, opts, withArgument(rollout.Forget, rollout.Forgetting(what))))
}

func reportOf(outcome *Outcome, err error) (*report.Report, error) { return outcome.Report, err }
