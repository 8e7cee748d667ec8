package plan

import (
	"context"
	"errors"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kdeploy/kdeploy/internal/consent"
	"github.com/kdeploy/kdeploy/internal/kube"
	"github.com/kdeploy/kdeploy/internal/object"
	"github.com/kdeploy/kdeploy/internal/object/fieldpath"
	"github.com/kdeploy/kdeploy/internal/source/desired"
	"github.com/kdeploy/kdeploy/internal/source/render"
	"github.com/kdeploy/kdeploy/stacks/report"
)

// maxRereads bounds how often an object is read again because a controller wrote to it during its dry run.
const maxRereads = 5

// finalError is a change that no flag allows.
type finalError struct{ error }

// decideStep makes the whole decision on an object that has been read.
func (p *Planner) decideStep(ctx context.Context, step *Step) error {
	if err := p.decideWithExtras(ctx, step); err != nil {
		return err
	}
	explainRestart(step)
	return p.planResize(ctx, step)
}

func (p *Planner) decide(ctx context.Context, step *Step) error {
	live := step.Live
	switch {
	case step.Entry.Implicit && step.readErr != nil:
		// Credentials for one namespace often cannot read the namespace itself.
		step.Decision = Decision{Action: report.Same, Unowned: step.Entry.UID == ""}
	case step.readErr != nil:
		return p.planUnreadable(step)
	case live == nil:
		return p.planCreate(ctx, step)
	case step.Recreation != nil:
		p.planRecovery(step)
	case live.GetDeletionTimestamp() != nil && step.isExpiredJob():
		step.Live, step.Decision = nil, Decision{Action: report.Same, Verified: true}
	case live.GetDeletionTimestamp() != nil:
		step.Decision = Decision{Action: report.Create, Deferred: true, Reason: "it is being deleted, and is made again afterwards"}
	case step.Entry.Implicit:
		step.Decision = Decision{Action: report.Same, Unowned: !p.owns(step)}
	case p.hasOwnerLabel(live) && !step.Entry.Adopting && step.Entry.ManifestDigest == step.digest && step.Entry.LiveDigest == p.liveDigest(step, live):
		step.Decision = Decision{Action: report.Same, Verified: true}
		if step.Entry.IsCRD() {
			return nil
		}
		send, hidden := p.updateBody(step, live)
		if step.Hidden = hidden; staysHeadless(live, send) {
			step.Decision = Decision{}
			return p.planExisting(ctx, step)
		}
	default:
		return p.planExisting(ctx, step)
	}
	return nil
}

// isExpiredJob reports whether a missing object is a Job that has run as it is declared, and need not be there any more.
func (s *Step) isExpiredJob() bool {
	_, expires, _ := unstructured.NestedFieldNoCopy(s.manifest.Object, "spec", "ttlSecondsAfterFinished")
	return (s.Entry.IsJob() && expires || s.Entry.Ran) && s.Entry.ManifestDigest == s.digest && !s.Entry.Unfinished
}

func (p *Planner) planCreate(ctx context.Context, step *Step) error {
	if step.isExpiredJob() {
		step.Decision = Decision{Action: report.Same, Verified: true}
		return nil
	}
	step.Decision = Decision{Action: report.Create, Send: step.manifest, Drift: step.Entry.ManifestDigest == step.digest}
	step.Entry.SecretPaths = p.secretPaths(step)
	if step.Entry.IsCRD() && p.Writing {
		// A dry run would double the server's work. CRDs go first, so a bad one stops what depends on it.
		return nil
	}
	_, err := p.dryRun(ctx, step, nil)
	step.Verified = err == nil
	return p.onDryRunError(step, err)
}

// onDryRunError returns the error if the object is at fault, and otherwise lets the step go on unverified.
func (p *Planner) onDryRunError(step *Step, err error) error {
	var conflict *ConsentError
	switch {
	case err == nil:
		return nil
	case kube.IsInvalid(err) || kube.IsBuiltInAdmissionDenied(err) || kube.IsWardenDenied(err) || errors.As(err, &conflict):
		return err
	case kube.IsRBACForbidden(err) && p.Writing:
		return fmt.Errorf("%w; see docs/ci.md for the Role that up needs", err)
	}
	reason := err.Error()
	if kube.IsRBACForbidden(err) {
		reason = "these credentials may not do a dry run"
	}
	if step.Action == "" {
		p.planLocally(step, reason)
	}
	step.Deferred, step.Reason = step.Writes(), reason
	if kube.IsWebhookDown(err) {
		step.WebhookErr = err
	}
	return nil
}

func (p *Planner) planExisting(ctx context.Context, step *Step) error {
	id, foreign := step.Entry.ID, !p.owns(step)
	// Several deployments, or a cluster's own add-ons, commonly declare the same Namespace or CRD.
	// An adoption takes those too, or their former deployment would prune them.
	shareable := (id.IsNamespace() || id.IsCRD()) && !p.Consent.Has(consent.Adopt)
	if foreign && !shareable && !p.Consent.Has(consent.Adopt) {
		step.Action = report.Adopt
		return p.foreignError(step.Live)
	}

	live := step.Live
	var changes []fieldpath.Change
	var err error
	for attempt := 0; attempt < maxRereads; attempt++ {
		if id.IsCRD() || attempt > 0 {
			if live, err = p.Client.Get(ctx, id, step.Entry.Version, kube.FullObject); err != nil {
				return err
			}
			planned := step.Live.GetUID()
			if step.Live = live; live == nil || live.GetUID() != planned {
				step.Decision = Decision{}
				return p.decide(ctx, step)
			}
		}
		var raced bool
		if changes, raced, err = p.compare(ctx, step, foreign); !raced {
			break
		}
	}
	if id.IsCRD() {
		defer func() { step.Live = metadataOf(live) }()
	}
	if foreign && p.leaveInstalledCRD(step, changes, err) {
		return nil
	}
	if foreign && shareable {
		if err != nil {
			changes = p.LocalChanges(step)
		}
		if p.useUnowned(step, changes) {
			return nil
		}
		step.Action = report.Adopt
		return fmt.Errorf("a different version of it is installed: %w", p.foreignError(live))
	}
	if foreign {
		step.Entry.Adopting, step.Entry.Since, step.Warning = true, 0, p.adoptionWarning(live)
	}
	return p.decideUpdate(ctx, step, changes, err)
}

// compare dry-runs an update. Raced is true if the object was written to meanwhile, so the differences may not be ours.
func (p *Planner) compare(ctx context.Context, step *Step, foreign bool) (changes []fieldpath.Change, raced bool, err error) {
	live := step.Live
	step.Send, step.Hidden = p.updateBody(step, live)
	step.Force, step.Handover, step.Stripped, step.Migration, step.predicted = false, nil, nil, nil, nil
	if step.Entry.IsCRD() {
		if err := p.planCRDChange(step, live); err != nil {
			return nil, false, err
		}
	}
	if staysHeadless(live, step.Send) {
		return nil, false, headlessError(live)
	}
	takeover := func(c conflict) bool { return (foreign || step.Entry.Adopting) && !c.subresource }
	result, err := p.dryRunUpdate(ctx, step, takeover)
	if !step.Migration.Rewrites() && p.handoverMayHelp(ctx, step, err) || err == nil && emptiedFirst(step) != nil {
		result, err = p.planHandover(ctx, step, takeover, err)
	}
	if errors.Is(err, errStale) {
		return nil, true, err
	}
	if err != nil {
		return nil, false, err
	}
	if changes = fieldpath.Diff(diffable(step, live), diffable(step, result)); len(changes) == 0 {
		changes = renamedFields(live, result)
	}
	if !step.Entry.IsCRD() {
		step.predicted = result
	}
	return changes, len(changes) > 0 && result.GetResourceVersion() != live.GetResourceVersion(), nil
}

// useUnowned leaves another owner's Namespace, or its CRD with the same spec, as it is.
func (p *Planner) useUnowned(step *Step, changes []fieldpath.Change) bool {
	inSpec := func(c fieldpath.Change) bool { return c.Path[0].Key == "spec" }
	if step.Entry.IsCRD() && slices.ContainsFunc(changes, inSpec) {
		return false
	}
	step.Decision = Decision{Action: report.Same, Verified: true, Unowned: true}
	declared, live := step.Object.GetLabels(), step.Live.GetLabels()
	for key, value := range declared {
		if step.Entry.IsNamespace() && live[key] != value {
			step.Warning = fmt.Sprintf("%s exists and is not this deployment's, so the labels declared for it are not applied; %s to take it over",
				step.Entry.ID, consent.Adopt.Remedy())
		}
	}
	return true
}

func (p *Planner) decideUpdate(ctx context.Context, step *Step, changes []fieldpath.Change, err error) error {
	switch {
	case errors.As(err, &finalError{}):
		return err
	case failsValidation(err) && !step.Entry.IsCRD():
		return p.planReplace(ctx, step, err)
	case err != nil:
		return p.onDryRunError(step, err)
	}
	step.Verified = true
	p.classify(step, changes)
	if step.Migration != nil {
		step.Reason = step.Migration.reason()
	}
	if step.Action == report.Same {
		p.MarkApplied(step, step.Live)
	}
	return nil
}

func (p *Planner) classify(step *Step, changes []fieldpath.Change) {
	if sizes := p.sizeChanges(step); len(sizes) > 0 {
		changes = slices.Concat(changes, fieldpath.Diff(step.Live.Object, resized(step.Live, sizes).Object))
	}
	step.Entry.SecretPaths = p.secretPaths(step)
	step.Fields = p.fields(step, changes)
	switch {
	case step.Entry.Adopting:
		step.Action = report.Adopt
	case len(changes) > 0:
		step.Action, step.Drift = report.Update, step.Entry.ManifestDigest == step.digest
	default:
		step.Action = report.Same
	}
}

func (p *Planner) planUnreadable(step *Step) error {
	if kube.IsWardenDenied(step.readErr) {
		return step.readErr
	}
	if apierrors.IsForbidden(step.readErr) && p.Writing {
		return fmt.Errorf("%w; see docs/ci.md for the Role that up needs", step.readErr)
	}
	step.Decision = Decision{Action: report.Update, Deferred: true, Reason: step.readErr.Error()}
	switch {
	case step.Entry.UID == "":
		step.Action = report.Create
	case step.Entry.ManifestDigest == step.digest && !p.Writing:
		step.Action = report.Same
		step.Warning = fmt.Sprintf("%s objects cannot be read, so they are not checked for drift", step.Entry.Kind)
	}
	return nil
}

// planUnserved plans an object whose kind the cluster does not serve at that version.
func (p *Planner) planUnserved(set *desired.Set, step *Step) error {
	kind, source := step.Object.GroupVersionKind(), set.Source(step.Entry.Source)
	definition, defined := set.Kinds[kind.GroupKind()]
	_, servedOtherwise := p.Client.Catalog().Kind(kind.GroupKind())
	addsAPI := func(o *object.Object) bool {
		return o.ID().Is("apiregistration.k8s.io", "APIService") && o.GetName() == kind.Version+"."+kind.Group
	}
	mayAddCRD := func(other *desired.Source) bool {
		return other.Waiting && set.Selects(other.Name) && !slices.Contains(other.DependsOn(), source.Name)
	}
	var reason string
	switch {
	case set.Restores() && (servedOtherwise || p.Client.Catalog().IsNotServed(kind.GroupKind())) && !slices.ContainsFunc(set.Objects(), addsAPI):
		return kube.UnknownKindError{GroupVersionKind: kind}
	case defined && !set.Selects(definition.CRD.Source):
		return fmt.Errorf("its CRD is not installed at %s; %s", kind.Version, set.HowToSelect(definition.CRD.Source))
	case defined:
		reason = "its CRD is not installed yet"
	case len(source.DependsOn()) > 0 || slices.ContainsFunc(set.Objects(), addsAPI) || slices.ContainsFunc(set.Sources, mayAddCRD) ||
		slices.ContainsFunc(source.Hooks, func(hook render.Hook) bool { return hook.Object.ID().IsCRD() }):
		reason = "its kind is not served yet, and will be waited for"
	case !servedOtherwise && !p.Client.Catalog().IsNotServed(kind.GroupKind()):
		reason = "the server of its API group does not answer"
	default:
		return fmt.Errorf("%w; check its apiVersion and kind, add its CRD to the config, or name the source that installs it in needs",
			kube.UnknownKindError{GroupVersionKind: kind})
	}
	if step.Live != nil && !p.owns(step) {
		if !p.Consent.Has(consent.Adopt) {
			return p.foreignError(step.Live)
		}
		step.Entry.Adopting, step.Entry.Since = true, 0
	}
	p.planLocally(step, reason)
	if step.Action == report.Same {
		step.Action = report.Update
	}
	step.Deferred = !defined || servedOtherwise
	return nil
}
