// Package stacks brings a config to a cluster. It plans with the API server,
// and runs a Pulumi stack for each source and for each shard of CRDs.
//
// A program that uses it must call Reexec first. Each operation returns a
// report, also when it fails; the report's Errors then list the same problems as the error.
package stacks

import (
	"context"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kdeploy/kdeploy/config"
	"github.com/kdeploy/kdeploy/internal/consent"
	"github.com/kdeploy/kdeploy/internal/fault"
	"github.com/kdeploy/kdeploy/internal/pulumi/engine"
	"github.com/kdeploy/kdeploy/internal/redact"
	"github.com/kdeploy/kdeploy/internal/rollout"
	"github.com/kdeploy/kdeploy/internal/source/desired"
	"github.com/kdeploy/kdeploy/stacks/report"
)

// Options tune an operation. The zero value is the command without flags.
type Options struct {
	// Kubeconfig is a file. Empty means the config's, $KUBECONFIG, ~/.kube/config, or the pod's own credentials.
	Kubeconfig string
	// Only limits the operation to these sources.
	Only []string

	// Adopt takes over objects that exist and are not this deployment's.
	Adopt bool
	// ForceConflicts takes over fields that a controller owns.
	ForceConflicts bool
	// AllowReplace deletes and recreates objects whose immutable fields change, and a Pulumi project's resources.
	AllowReplace bool
	// DeleteData also deletes Namespaces, PVCs, PVs, CRDs that still have instances, and a Pulumi project's resources.
	DeleteData bool
	// MigrateCRDs rewrites the resources of a CRD that drops a version in which some may be stored.
	MigrateCRDs bool
	// RemoveExtras removes what the report lists under Extras.
	RemoveExtras bool
	// Upgrade names charts to render afresh, as an upgrade, although they are unchanged.
	Upgrade []string

	// SavePlan is a file to which a preview writes its plan.
	SavePlan string
	// Plan is such a file. Up or Rollback then does what that preview showed, with its Only and its consent, or fails with ErrPlanDiffers.
	Plan string
	// RollbackOnFailure goes back to the last good revision if Up or Rollback fails after its first write. The
	// operation fails all the same, and its report has that of the rollback.
	RollbackOnFailure bool

	// Offline takes remote sources from the cache only.
	Offline bool
	// Parallel bounds the requests and the stacks that are under way at once.
	Parallel int
	// Transforms run after the config's.
	Transforms []Transform

	// OnEvent follows the progress. It holds up the run until it returns.
	OnEvent func(report.Event)
	// Confirm is shown the plan before anything is deleted or replaced, and can stop the run. Nil agrees.
	// It is asked again if a deferred source turns out to delete or replace something.
	Confirm func(plan *report.Report) bool
	// OnPlan gets the plan of Up or Destroy once it is accepted, before anything is changed.
	// It also gets the later plan of each deferred source.
	OnPlan func(plan *report.Report)
	// OnFailure gets the report of the failure before RollbackOnFailure acts on it.
	OnFailure func(failed *report.Report)
}

// Transform is a transform written in Go.
type Transform struct {
	// Name appears in diffs and errors.
	Name string
	// Edit changes an object or a hook in place.
	Edit func(ctx context.Context, source string, object *unstructured.Unstructured) error
}

// Reexec must be the first call in main, or in TestMain. A run starts its own
// binary as Pulumi's engine, and in that process Reexec does not return.
func Reexec() { engine.Reexec() }

// Up makes the cluster match the config.
func Up(ctx context.Context, cfg *config.Config, opts Options) (*report.Report, error) {
	return perform(ctx, cfg, opts, (*rollout.Run).Up)
}

// Preview reports what Up would do. It takes no lock and writes nothing.
func Preview(ctx context.Context, cfg *config.Config, opts Options) (*report.Report, error) {
	return perform(ctx, cfg, opts, (*rollout.Run).Preview)
}

// Rollback goes back to a revision, or for 0 to the last good one before the present. It works from the state,
// and leaves CRDs and Pulumi projects as they are.
func Rollback(ctx context.Context, cfg *config.Config, revision int, opts Options) (*report.Report, error) {
	return perform(ctx, cfg, opts, func(r *rollout.Run, ctx context.Context) error { return r.Rollback(ctx, revision) })
}

// PreviewRollback reports what Rollback would do.
func PreviewRollback(ctx context.Context, cfg *config.Config, revision int, opts Options) (*report.Report, error) {
	return perform(ctx, cfg, opts, func(r *rollout.Run, ctx context.Context) error { return r.PreviewRollback(ctx, revision) })
}

// History reports the Revisions. For a number other than 0 it reports that one, and its Summary, Changes and Hooks.
func History(ctx context.Context, cfg *config.Config, revision int, opts Options) (*report.Report, error) {
	return perform(ctx, cfg, opts, func(r *rollout.Run, ctx context.Context) error { return r.History(ctx, revision) })
}

// Status is Preview with each source's readiness and the last run. What would stop Up is among its warnings.
func Status(ctx context.Context, cfg *config.Config, opts Options) (*report.Report, error) {
	opts.ForceConflicts, opts.AllowReplace = true, true
	return perform(ctx, cfg, opts, (*rollout.Run).Status)
}

// Validate checks the config and its sources without a cluster.
func Validate(ctx context.Context, cfg *config.Config, opts Options) (*report.Report, error) {
	return perform(ctx, cfg, opts, (*rollout.Run).Validate)
}

// Destroy removes the deployment. It works from the state, and renders no source.
func Destroy(ctx context.Context, cfg *config.Config, opts Options) (*report.Report, error) {
	return perform(ctx, cfg, opts, (*rollout.Run).Destroy)
}

// Output is one of a deployment's top-level outputs.
type Output struct {
	// Value is in the clear, also where Secret is set.
	Value  any
	Secret bool
}

// Outputs returns the config's top-level outputs, as the last Up stored them.
func Outputs(ctx context.Context, cfg *config.Config, opts Options) (map[string]Output, error) {
	outputs := map[string]Output{}
	_, err := perform(ctx, cfg, opts, func(r *rollout.Run, ctx context.Context) error {
		stored, err := r.ReadOutputs(ctx)
		for name, output := range stored {
			outputs[name] = Output(output)
		}
		return err
	})
	return outputs, err
}

// Forget stops managing a source, and deletes nothing.
func Forget(ctx context.Context, cfg *config.Config, source string, opts Options) (*report.Report, error) {
	return perform(ctx, cfg, opts, func(r *rollout.Run, ctx context.Context) error { return r.Forget(ctx, source) })
}

func perform(ctx context.Context, cfg *config.Config, opts Options, operation func(*rollout.Run, context.Context) error) (*report.Report, error) {
	options := rollout.Options{
		Kubeconfig: opts.Kubeconfig, Parallel: opts.Parallel, OnEvent: opts.OnEvent, Confirm: opts.Confirm, OnPlan: opts.OnPlan,
		SavePlan: opts.SavePlan, Plan: opts.Plan, RollbackOnFailure: opts.RollbackOnFailure,
		Desired: desired.Options{Only: opts.Only, Offline: opts.Offline, Upgrade: opts.Upgrade},
		Consent: consent.FromFields(opts),
	}
	for _, transform := range opts.Transforms {
		options.Desired.Edits = append(options.Desired.Edits, desired.Edit{Name: transform.Name, Apply: transform.Edit})
	}
	mask := &redact.Mask{}
	if opts.OnFailure != nil {
		options.OnFailure = func(failed *report.Report, err error) {
			failed.Errors = fault.List(publicError(err, mask))
			opts.OnFailure(failed)
		}
	}
	result, err := rollout.Do(ctx, cfg, options, mask, operation)
	err = publicError(err, mask)
	result.Errors = fault.List(err)
	return result, err
}
