package stacks

import (
	"context"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kdeploy/kdeploy/config"
	"github.com/kdeploy/kdeploy/internal/source/desired"
	"github.com/kdeploy/kdeploy/stacks/report"
)

// Options tune an operation. The zero value is the command without flags.
type Options struct {
	// Kubeconfig is a file. Empty means the config's, $KUBECONFIG, ~/.kube/config, or the pod's own credentials.
	Kubeconfig string
	// Only limits the operation to the sources that match one of these names or globs.
	Only []string
	// Skip leaves out the sources that match one of these. They are neither changed nor pruned.
	Skip []string
	// Selector limits the operation to the sources whose labels match this Kubernetes label selector.
	// A source must pass all three. A pattern or a selector that matches no source is an error.
	Selector string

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
	// Upgrade names charts to render again, with new random values and certificates, even if they are unchanged.
	Upgrade []string

	// SavePlan is a file to which a preview writes its plan.
	SavePlan string
	// Plan is such a file. Up or Rollback then does what that preview showed, with its sources and its consent, or fails with ErrPlanDiffers.
	Plan string
	// RollbackOnFailure reverses the writes of an Up or a Rollback that fails. The
	// operation fails all the same, and its report has that of the rollback.
	RollbackOnFailure bool
	// Test has Up run the charts' test hooks once all sources are ready, and before it deletes anything. A preview lists them.
	Test bool

	// Offline takes remote sources from the cache only.
	Offline bool
	// Parallel bounds the requests, the stacks and the environments that are under way at once.
	Parallel int
	// Transforms run after the config's.
	Transforms []Transform
	// ShowSecrets makes Render return secrets in the clear.
	ShowSecrets bool
	// KeepPins stops PinAll and UpdateAllCharts from dropping pins. Set it where the config also runs with other variables.
	KeepPins bool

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

	// together is as in selection.Selection.
	together []config.Source
}

// Transform is a transform written in Go.
type Transform struct {
	// Name appears in diffs and errors.
	Name string
	// Edit changes an object or a hook in place.
	Edit func(ctx context.Context, source string, object *unstructured.Unstructured) error
}

func (o Options) desired() desired.Options {
	build := desired.Options{Selection: o.selection(), Offline: o.Offline, Upgrade: o.Upgrade}
	if o.Test {
		build.Tests = desired.TestsToDeploy
	}
	for _, transform := range o.Transforms {
		build.Edits = append(build.Edits, desired.Edit{Name: transform.Name, Apply: transform.Edit})
	}
	return build
}

func (o Options) emit(event report.Event) {
	if o.OnEvent != nil {
		o.OnEvent(event)
	}
}

func (o Options) warn(warnings []string) {
	for _, warning := range warnings {
		o.emit(report.Event{Stage: report.StageWarning, Message: warning})
	}
}
