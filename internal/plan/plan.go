// Package plan decides what happens to each object. The API server is the
// judge: an object has changed when a dry run of it differs from the live one.
package plan

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kdeploy/kdeploy/internal/fault"
	"github.com/kdeploy/kdeploy/internal/kube"
	"github.com/kdeploy/kdeploy/internal/object"
	"github.com/kdeploy/kdeploy/internal/redact"
	"github.com/kdeploy/kdeploy/internal/source/desired"
	"github.com/kdeploy/kdeploy/internal/state/inventory"
	"github.com/kdeploy/kdeploy/internal/state/session"
	"github.com/kdeploy/kdeploy/stacks/report"
)

// Consent is what the user allowed.
type Consent struct {
	Adopt, ForceConflicts, AllowReplace, DeleteData bool
}

// Planner plans for one deployment. It writes nothing.
type Planner struct {
	*session.Session
	Consent
	Deployment string
	Mask       *redact.Mask
	// Writing says that the plan will be carried out, so read-only credentials are an error.
	Writing bool
}

// Plan is what a run will do.
type Plan struct {
	// Steps are the selected sources' objects, and the namespaces made for them.
	Steps    []*Step
	Removals []*Removal
	// Gone are inventory entries with nothing left in the cluster.
	Gone     []object.ID
	Retired  []Retirement
	Warnings []string

	// remaining is what the deployment goes on having.
	remaining map[object.ID]bool
}

// Step is one wanted object.
type Step struct {
	Object *object.Object
	// Entry is what the inventory is to say of the object.
	Entry inventory.Entry
	// Live is nil for an object that does not exist. Of a CRD it is the metadata.
	Live *unstructured.Unstructured
	Decision
	// Status is empty until the step has been carried out, or has failed.
	Status report.Status

	// manifest is the object as it is sent at creation, and digest is its digest.
	manifest *unstructured.Unstructured
	digest   string
	// unreadable is why Live is unknown.
	unreadable error
}

// Decision is the part of a Step that planning it again replaces.
type Decision struct {
	Action   report.Action
	Verified bool
	Drift    bool
	Reason   string
	Warning  string
	Fields   []report.Field
	Hidden   []report.Field
	// Borrowed objects are used without being owned.
	Borrowed bool
	// Deferred steps are planned again when their turn comes.
	Deferred bool
	// Obstacle is the webhook that kept the server from checking the step.
	Obstacle error

	Send  *unstructured.Unstructured
	Force bool
}

// Writes reports whether the step changes the cluster.
func (s *Step) Writes() bool { return s.Action != report.Same }

// Digest stands for the declared object.
func (s *Step) Digest() string { return s.digest }

// Plan compares a set with the cluster. It lists all objections at once, and
// returns what it could plan beside them. Entries that it recovers from owner
// labels go into the inventory in memory.
func (p *Planner) Plan(ctx context.Context, set *desired.Set) (*Plan, error) {
	p.correctScopes()
	plan := &Plan{Steps: p.steps(set)}
	if err := p.readSteps(ctx, plan.Steps); err != nil {
		return nil, err
	}
	objections := p.decideAll(ctx, set, plan)
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}

	rebuilt := !p.Found() && slices.ContainsFunc(plan.Steps, func(s *Step) bool { return p.labelled(s.Live) })
	if rebuilt {
		if err := p.recoverInventory(ctx, plan.Steps); err != nil {
			return nil, err
		}
		plan.Warnings = append(plan.Warnings, "the state is missing, so it is rebuilt from owner labels; nothing is pruned on this run. "+
			"The next run prunes whatever else has the label, so no other deployment on this cluster may have this name")
	}
	if err := p.planRemovals(ctx, set, plan, rebuilt); err != nil {
		return nil, errors.Join(objections, err)
	}
	for _, step := range plan.Steps {
		if step.Warning != "" && !slices.Contains(plan.Warnings, step.Warning) {
			plan.Warnings = append(plan.Warnings, step.Warning)
		}
	}
	plan.Warnings = append(plan.Warnings, unusedIgnores(set, plan.Steps)...)
	return plan, objections
}

// PlanDestroy plans the removal of what the inventory has for those sources, or for all.
func (p *Planner) PlanDestroy(ctx context.Context, only []string) (*Plan, error) {
	nothing, err := desired.Nothing(p.Session, only)
	if err != nil {
		return nil, err
	}
	p.correctScopes()
	plan := &Plan{}
	if err := p.planRemovals(ctx, nothing, plan, false); err != nil {
		return nil, err
	}
	return plan, nil
}

func (p *Planner) steps(set *desired.Set) []*Step {
	var steps []*Step
	add := func(o *object.Object, implicit bool) {
		source := set.Source(o.Source)
		if !source.Selected {
			return
		}
		entry, known := p.Inventory.Objects[o.ID()]
		entry.ID, entry.Version, entry.Source, entry.Depth = o.ID(), o.GroupVersionKind().Version, o.Source, source.Depth
		entry.Implicit = implicit
		// A namespace that was once declared stays as protected as it was.
		entry.Keep = o.Keep || object.HasKeepPolicy(o.Unstructured) || known && implicit && entry.Keep
		steps = append(steps, &Step{Object: o, Entry: entry})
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
	errs := make([]error, len(plan.Steps))
	p.each(len(plan.Steps), func(i int) {
		step := plan.Steps[i]
		if errs[i] = p.prepare(step); errs[i] != nil {
			return
		}
		switch {
		case !p.Client.Catalog().Serves(step.Object.GroupVersionKind()):
			errs[i] = p.planUnserved(set, step)
		case missing[step.Entry.Namespace]:
			step.Decision = Decision{Action: report.Create, Send: step.manifest, Reason: "its namespace does not exist yet"}
		default:
			errs[i] = p.decide(ctx, step)
		}
	})
	for i, err := range errs {
		step := plan.Steps[i]
		if err == nil {
			continue
		}
		if step.manifest != nil && step.Action == "" {
			p.planLocally(step, "")
		}
		if reason := mayPassLater(err, step, set, plan); reason != "" {
			step.Deferred, step.Reason, errs[i] = true, reason, nil
			continue
		}
		step.Status = report.Failed
		errs[i] = fault.In(step.Entry.Source, fmt.Errorf("%s: %w", step.Entry.ID, err))
	}
	return errors.Join(errs...)
}

// mayPassLater says why the server's refusal is not final, if this run changes what the server checks.
func mayPassLater(err error, step *Step, set *desired.Set, plan *Plan) string {
	if !kube.IsInvalid(err) && !kube.IsBuiltInAdmissionDenied(err) {
		return ""
	}
	source := set.Source(step.Entry.Source)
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
		case kube.IsBuiltInAdmissionDenied(err) && setsRules(other.Entry.ID):
			return "accounts, quotas or classes change in this run, and the server refuses it so far: " + err.Error()
		case (kube.IsAdmissionDenied(err) || kube.IsBuiltInAdmissionDenied(err)) && slices.Contains(source.After, other.Entry.Source):
			return "a source before it changes in this run, and admission refuses it so far: " + err.Error()
		}
	}
	return ""
}

// setsRules reports whether the server's own admission looks at such an object.
func setsRules(id object.ID) bool {
	return id.Group == "rbac.authorization.k8s.io" ||
		slices.Contains([]string{"Namespace", "ServiceAccount", "ResourceQuota", "LimitRange", "StorageClass", "PriorityClass", "RuntimeClass"}, id.Kind)
}

// Replan reads one object again and decides afresh.
func (p *Planner) Replan(ctx context.Context, step *Step) (err error) {
	if step.Live, err = p.Client.Get(ctx, step.Entry.ID, step.Entry.Version, detailFor(step.Entry.ID)); err != nil {
		return err
	}
	planned := step.Decision
	step.Decision, step.unreadable = Decision{}, nil
	if err := p.decide(ctx, step); err != nil {
		step.Decision = planned
		return err
	}
	return nil
}

// each runs work for 0 to n-1, as many at once as the client sends.
func (p *Planner) each(n int, work func(i int)) {
	var group errgroup.Group
	group.SetLimit(p.Client.Parallel)
	for i := range n {
		group.Go(func() error {
			work(i)
			return nil
		})
	}
	_ = group.Wait() // work keeps its own errors
}

// correctScopes mends entries that were recorded before their kind's scope was known.
func (p *Planner) correctScopes() {
	for _, entry := range p.Inventory.Entries() {
		if kind, served := p.Client.Catalog().Kind(entry.GroupKind()); served && !kind.Namespaced && entry.Namespace != "" {
			delete(p.Inventory.Objects, entry.ID)
			entry.Namespace = ""
			p.Inventory.Objects[entry.ID] = entry
		}
	}
}

// Record puts the steps into the inventory in memory. Before the first write
// that is the run's intent, so that whatever a killed run made is found again.
func (plan *Plan) Record(inv *inventory.Inventory) {
	for _, id := range plan.Gone {
		delete(inv.Objects, id)
	}
	for _, step := range plan.Steps {
		if step.Borrowed {
			delete(inv.Objects, step.Entry.ID)
		} else {
			inv.Objects[step.Entry.ID] = step.Entry
		}
	}
}
