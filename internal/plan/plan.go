// Package plan decides what happens to each object. The API server
// decides: an object has changed when a dry run of it differs from the live one.
package plan

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kdeploy/kdeploy/internal/consent"
	"github.com/kdeploy/kdeploy/internal/fault"
	"github.com/kdeploy/kdeploy/internal/kube"
	"github.com/kdeploy/kdeploy/internal/object"
	"github.com/kdeploy/kdeploy/internal/object/fieldpath"
	"github.com/kdeploy/kdeploy/internal/redact"
	"github.com/kdeploy/kdeploy/internal/release"
	"github.com/kdeploy/kdeploy/internal/source/desired"
	"github.com/kdeploy/kdeploy/internal/state/inventory"
	"github.com/kdeploy/kdeploy/stacks/report"
)

// Planner plans for one deployment. It only reads: it changes neither the cluster nor the inventory.
type Planner struct {
	Client     *kube.Client
	Deployment string
	// Namesakes are the config's other environments that may be on this cluster under the same name, each with its own state.
	// The owner label then does not say whose an object is.
	Namesakes []string
	// Inventory is empty, and StateFound false, where the backend holds none.
	Inventory  *inventory.Inventory
	StateFound bool
	// LockNamespace holds the lock, so it is never deleted.
	LockNamespace string
	// Digest is keyed with the deployment's data key.
	Digest   func([]byte) string
	Releases *release.Manager
	Consent  consent.Set
	Mask     *redact.Mask
	// Writing says that the plan will be carried out, so read-only credentials are an error.
	Writing bool
	// Unattended says that nobody is asked to confirm the plan, so Replan may turn a step into a replacement.
	Unattended bool
	// RefuseLoss is crds.onLoss: refuse.
	RefuseLoss bool
	// MayDelete, if set, can leave an object for the next run.
	MayDelete func(inventory.Entry) bool
}

// Plan is what a run will do.
type Plan struct {
	// Steps are the selected sources' objects, and the namespaces created for them.
	Steps    []*Step
	Removals []*Removal
	// Gone are inventory entries with nothing left in the cluster.
	Gone       []object.ID
	Uninstalls []release.Uninstall
	Warnings   []string
	// LeftBehind are the objects that only an adopted Helm release had.
	LeftBehind []inventory.LeftBehind
	// Owned is what the deployment had before the run: the inventory's entries, or those recovered from owner labels.
	Owned map[object.ID]inventory.Entry

	// remaining is what the deployment still has after the run.
	remaining map[object.ID]bool
	// rebuilt says that Owned was recovered from owner labels.
	rebuilt bool
	// claimOwners is shared by the plan's removals, and by its clones.
	claimOwners *claimOwners
}

// Step is one wanted object.
type Step struct {
	Object *object.Object
	// Entry is what the inventory is to say of the object.
	Entry inventory.Entry
	// Live is nil for an object that does not exist. For a CRD it holds only the metadata.
	Live *unstructured.Unstructured
	Decision
	// Status is empty until the step has been carried out, or has failed.
	Status report.Status
	// Recreation is set for a StatefulSet that an earlier run has left in the middle of a resize. Live is then a forecast.
	Recreation *inventory.Recreation
	// Grown are the claims that the step has grown so far.
	Grown []Growth
	// Follows are the ConfigMaps and Secrets whose writes must have succeeded before the workload is written.
	Follows []object.ID
	// ChangedSecrets names the config's secrets whose value is new to the object.
	ChangedSecrets []string

	// manifest is the object as it is sent at creation, and digest is its digest.
	manifest *unstructured.Unstructured
	digest   string
	// listed says that the deployment had an entry for the object before this plan.
	listed bool
	// readErr is why Live is unknown.
	readErr error
	// replaces is the object that the plan, as it was shown for confirmation, deletes and makes again.
	replaces types.UID
	// narrowings are set for a CRD that may not take all its resources any more.
	narrowings []narrowing
	// restores is set in a rollback or an undo.
	restores bool
	// keepsData forbids a replacement that would delete data, whatever the consent.
	keepsData bool
	// autoscaler is the removal of the autoscaler that scales the object, if the plan deletes one.
	autoscaler *Removal
	// restart is set for a workload under restart-on-config.
	restart *restart
}

// Decision is the part of a Step that Replan replaces.
type Decision struct {
	Action   report.Action
	Verified bool
	Drift    bool
	Reason   string
	Warning  string
	Fields   []report.Field
	Hidden   []report.Field
	// Unowned objects are used without being owned.
	Unowned bool
	// Deferred steps are planned again just before they are applied.
	Deferred bool
	// TakesReplicas says that the write takes the replicas back from an autoscaler that the plan deletes.
	TakesReplicas bool
	// LeavesReplicas says that the write leaves the replicas to an autoscaler, although the manifest has them.
	LeavesReplicas bool
	// WebhookErr is set where a webhook that is down prevented the dry run.
	WebhookErr error

	Send  *unstructured.Unstructured
	Force bool
	// Handover is what the object's managedFields must become before Send can be applied. It is nil if they can stay.
	Handover []metav1.ManagedFieldsEntry
	// Migration must be carried out before a CRD's Send can be applied.
	Migration *Migration
	// Resize must be carried out before a StatefulSet's Send can be applied.
	Resize *Resize
	// Stripped is what the object must become before Send can be applied: without its extras, or with maps emptied.
	Stripped *unstructured.Unstructured

	// Extras stay, and FormerManagers own those of an object that is adopted. Removes are the ones that go.
	// Without Stripped the object is replaced, or they can go only after the apply.
	Extras         []Extra
	FormerManagers []metav1.ManagedFieldsEntry
	Removes        []fieldpath.Change

	// predicted is the result of an update's dry run. It is nil for a CRD, which may be large.
	predicted *unstructured.Unstructured
}

// Writes reports whether the step changes the cluster.
func (s *Step) Writes() bool { return s.Action != report.Same }

// Manifest is the object as it is sent at creation. Callers must not change it.
func (s *Step) Manifest() *unstructured.Unstructured { return s.manifest }

// Digest is the digest of the manifest.
func (s *Step) Digest() string { return s.digest }

// Plan compares a set with the cluster. If objects are refused, by the server or for want
// of consent, it returns all those errors together with the plan.
func (p *Planner) Plan(ctx context.Context, set *desired.Set) (*Plan, error) {
	plan := p.newPlan()
	plan.Steps = newSteps(set, plan.Owned)
	if err := p.readSteps(ctx, plan.Steps); err != nil {
		return nil, err
	}
	if err := p.recoverInventory(ctx, set, plan); err != nil {
		return nil, err
	}
	if err := p.planRemovals(ctx, set, plan); err != nil {
		return nil, err
	}
	if err := p.planRestarts(ctx, set, plan); err != nil {
		return nil, err
	}
	refusals := p.decideAll(ctx, set, plan)
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	if err := p.planLeftBehind(ctx, set, plan); err != nil {
		return nil, fault.Join(refusals, err)
	}
	refusals = fault.Join(refusals, p.checkInstances(ctx, plan), p.checkEmptyVolumes(ctx, set, plan))
	for _, step := range plan.Steps {
		if step.Action == report.Replace {
			step.replaces = step.Live.GetUID()
		}
		if len(step.Fields) > 0 && step.Live != nil && !step.Drift {
			step.ChangedSecrets = changedSecrets(step, set.Source(step.Entry.Source).UsedSecrets)
		}
		if step.Warning != "" && !slices.Contains(plan.Warnings, step.Warning) {
			plan.Warnings = append(plan.Warnings, step.Warning)
		}
	}
	plan.Warnings = append(plan.Warnings, unusedIgnores(set, plan.Steps)...)
	plan.Warnings = append(plan.Warnings, renamedReleases(set, plan, p.Inventory)...)
	return plan, refusals
}

// PlanDestroy plans the removal of what the inventory has for the sources that an empty set selects.
func (p *Planner) PlanDestroy(ctx context.Context, empty *desired.Set) (*Plan, error) {
	plan := p.newPlan()
	if err := p.planRemovals(ctx, empty, plan); err != nil {
		return nil, err
	}
	return plan, nil
}

// Clone returns a copy in which a run can note its results, so that the plan itself stays as it was shown.
func (plan *Plan) Clone() *Plan {
	clone := new(*plan)
	clone.Owned, clone.Steps, clone.Removals = maps.Clone(plan.Owned), slices.Clone(plan.Steps), slices.Clone(plan.Removals)
	for i, step := range plan.Steps {
		clone.Steps[i] = new(*step)
	}
	for i, removal := range plan.Removals {
		clone.Removals[i] = new(*removal)
	}
	return clone
}

func newSteps(set *desired.Set, owned map[object.ID]inventory.Entry) []*Step {
	var steps []*Step
	add := func(o *object.Object, implicit bool) {
		source := set.Source(o.Source)
		if !source.Selected {
			return
		}
		entry, known := owned[o.ID()]
		entry.ID, entry.Version, entry.Source, entry.Depth = o.ID(), o.GroupVersionKind().Version, o.Source, source.Depth
		entry.Implicit = implicit
		// A namespace that a source once declared with keep stays kept when it becomes implicit.
		entry.Keep = o.Keep || object.HasKeepPolicy(o.Unstructured) || known && implicit && entry.Keep
		steps = append(steps, &Step{Object: o, Entry: entry, listed: known, restores: set.Restores(), keepsData: set.Undo != nil})
	}
	for _, namespace := range set.Namespaces {
		add(namespace, true)
	}
	for _, o := range set.Objects() {
		add(o, false)
	}
	return steps
}

func (p *Planner) decideAll(ctx context.Context, set *desired.Set, plan *Plan) error {
	missing := missingNamespaces(plan.Steps)
	autoscalers := plan.leavingAutoscalers()
	errs := make([]error, len(plan.Steps))
	p.forEach(len(plan.Steps), func(i int) {
		step := plan.Steps[i]
		step.autoscaler = autoscalers[step.Entry.ID]
		if errs[i] = p.prepareManifest(step); errs[i] != nil {
			return
		}
		if errs[i] = p.checkUnknownFields(ctx, step); errs[i] != nil {
			return
		}
		switch {
		case !p.Client.Catalog().Serves(step.Object.GroupVersionKind()):
			errs[i] = p.planUnserved(set, step)
		case missing[step.Entry.Namespace]:
			step.Decision = Decision{Action: report.Create, Send: step.manifest, Reason: "its namespace does not exist yet"}
		default:
			errs[i] = p.decideStep(ctx, step)
		}
	})
	for i, err := range errs {
		step := plan.Steps[i]
		obstacle := plan.clearObstacles(step, err)
		if err == nil {
			continue
		}
		if step.manifest != nil && step.Action == "" {
			p.planLocally(step, "")
		}
		if reason := cmp.Or(obstacle, deferReason(err, step, set, plan)); reason != "" {
			step.Deferred, step.Reason, errs[i] = true, reason, nil
			continue
		}
		if cannotGoBack(set, err) {
			plan.leave(step, err)
			errs[i] = nil
			continue
		}
		step.Status = report.Failed
		errs[i] = fault.WithSource(step.Entry.Source, fmt.Errorf("%s: %w", step.Entry.ID, err))
	}
	plan.Steps = slices.DeleteFunc(plan.Steps, func(step *Step) bool { return step.Action == report.Keep })
	return fault.Join(errs...)
}

// deferReason says why a refused dry run may succeed later in this run, or returns "" if the refusal is final.
func deferReason(err error, step *Step, set *desired.Set, plan *Plan) string {
	if refused, ofClaim := errors.AsType[claimError](err); ofClaim {
		if i := slices.IndexFunc(plan.Steps, func(other *Step) bool { return other.Writes() && refused.repairs(other) }); i >= 0 {
			return fmt.Sprintf("its claims can grow only once %s has changed", plan.Steps[i].Entry.ID)
		}
		return ""
	}
	source := set.Source(step.Entry.Source)
	if slices.ContainsFunc(source.After, set.IsWaiting) && (kube.IsAdmissionDenied(err) || kube.IsBuiltInAdmissionDenied(err) || apierrors.IsNotFound(err)) {
		return "a source before it is deferred, and the server refuses it so far: " + err.Error()
	}
	if !kube.IsInvalid(err) && !kube.IsBuiltInAdmissionDenied(err) {
		return ""
	}
	if kube.IsBuiltInAdmissionDenied(err) && len(source.Hooks) > 0 {
		return "a hook may provide what it lacks so far: " + err.Error()
	}
	definition, custom := set.Kinds[step.Entry.GroupKind()]
	for _, other := range plan.Steps {
		switch {
		case other == step || !other.Writes():
		case custom && other.Object == definition.CRD:
			return "its CRD changes in this run"
		case kube.IsAdmissionDenied(err) && other.Entry.Group == "admissionregistration.k8s.io":
			return "admission changes in this run, and refuses it so far: " + err.Error()
		case kube.IsBuiltInAdmissionDenied(err) && affectsAdmission(other.Entry.ID):
			return "accounts, quotas or classes change in this run, and the server refuses it so far: " + err.Error()
		case (kube.IsAdmissionDenied(err) || kube.IsBuiltInAdmissionDenied(err)) && slices.Contains(source.After, other.Entry.Source):
			return "a source before it changes in this run, and admission refuses it so far: " + err.Error()
		}
	}
	return ""
}

// affectsAdmission reports whether the built-in admission plugins consult such an object.
func affectsAdmission(id object.ID) bool {
	return id.Group == "rbac.authorization.k8s.io" ||
		slices.Contains([]string{"Namespace", "ServiceAccount", "ResourceQuota", "LimitRange", "StorageClass", "PriorityClass", "RuntimeClass"}, id.Kind)
}

// Replan reads one object again and decides afresh.
func (p *Planner) Replan(ctx context.Context, step *Step) error {
	live, err := p.Client.Get(ctx, step.Entry.ID, step.Entry.Version, detailFor(step.Entry.ID))
	if err != nil {
		return err
	}
	planned := step.Decision
	step.Live, step.Decision, step.readErr = live, Decision{}, nil
	err = p.decideStep(ctx, step)
	if err == nil && step.Action == report.Replace && step.Live.GetUID() != step.replaces && !p.Unattended {
		err = fmt.Errorf("%s, and the plan did not show this replacement; run again to confirm it", step.Reason)
	}
	if err != nil {
		step.Decision = planned
	}
	return err
}

// forEach runs work for 0 to n-1, as parallel as the client allows. A panic in work is raised
// again in the caller's goroutine, where the run turns it into an error.
func (p *Planner) forEach(n int, work func(i int)) {
	var group errgroup.Group
	group.SetLimit(p.Client.Parallel)
	panics := make([]any, n)
	for i := range n {
		group.Go(func() error {
			defer func() { panics[i] = recover() }()
			work(i)
			return nil
		})
	}
	_ = group.Wait() // work records its own errors
	if cause := cmp.Or(panics...); cause != nil {
		panic(cause)
	}
}

// newPlan copies the inventory's entries. It drops the namespace of cluster-wide objects that were recorded
// before their kind's scope was known.
func (p *Planner) newPlan() *Plan {
	plan := &Plan{Owned: make(map[object.ID]inventory.Entry, len(p.Inventory.Objects)), LeftBehind: p.Inventory.LeftBehind}
	plan.claimOwners = newClaimOwners(p.Client)
	for _, entry := range p.Inventory.Objects {
		if kind, served := p.Client.Catalog().Kind(entry.GroupKind()); served && !kind.Namespaced && entry.Namespace != "" {
			entry.Namespace = ""
		} else if _, corrected := plan.Owned[entry.ID]; corrected {
			continue
		}
		plan.Owned[entry.ID] = entry
		maskSecretID(p.Mask, entry)
	}
	return plan
}
