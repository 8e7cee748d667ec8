package plan

import (
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kdeploy/kdeploy/internal/consent"
	"github.com/kdeploy/kdeploy/internal/kube"
	"github.com/kdeploy/kdeploy/internal/object"
	"github.com/kdeploy/kdeploy/internal/source/desired"
	"github.com/kdeploy/kdeploy/internal/state/inventory"
)

// recoverInventory fills plan.Owned from owner labels, if there is no state although a declared object is ours.
// The first run of another deployment with the same name looks alike, and must not prune this one's objects later.
// Its sign is that the label is also in use in a namespace that the config does not have.
func (p *Planner) recoverInventory(ctx context.Context, set *desired.Set, plan *Plan) error {
	if p.StateFound || len(p.Namesakes) > 0 {
		return nil
	}
	// A run with --only makes a state too, after which no run would look for what the lost one had.
	unselected := unselectedSteps(set)
	if err := p.readSteps(ctx, unselected); err != nil {
		return err
	}
	steps := slices.Concat(plan.Steps, unselected)
	if !slices.ContainsFunc(steps, func(s *Step) bool { return p.isOurs(s.Live, s.Entry) }) {
		return nil
	}
	found, err := p.findLabelled(ctx, steps)
	if err != nil {
		return fmt.Errorf("rebuild the missing state from owner labels: %w", err)
	}
	warning := "the state is missing, so it is rebuilt from owner labels; nothing is pruned on this run. The next run prunes whatever else has the label"
	if stray, isFound := findStray(set, found); isFound {
		if !p.Consent.Has(consent.Adopt) {
			return NeedsConsent(stray, consent.Adopt, fmt.Sprintf("there is no state, but objects have the label of %q, among them %s, which is in none of this config's namespaces. "+
				"Another deployment on this cluster may have the same name; give each its own, or, if the state was lost, {consent}", p.Deployment, stray))
		}
		declared := map[object.ID]bool{}
		for _, o := range slices.Concat(set.Objects(), set.Namespaces) {
			declared[o.ID()] = true
		}
		found = slices.DeleteFunc(found, func(live *unstructured.Unstructured) bool { return !declared[object.IDOf(live)] })
		warning = fmt.Sprintf("the state is missing, so it is rebuilt from the objects that the config declares; others with the label, such as %s, are left alone", stray)
	}
	for _, live := range found {
		id := object.IDOf(live)
		plan.Owned[id] = inventory.Entry{ID: id, Version: live.GroupVersionKind().Version, UID: live.GetUID()}
	}
	plan.rebuilt, plan.Warnings = true, append(plan.Warnings, warning)
	return nil
}

func unselectedSteps(set *desired.Set) (steps []*Step) {
	for _, o := range slices.Concat(set.Namespaces, set.Objects()) {
		if !set.Source(o.Source).Selected {
			steps = append(steps, &Step{Object: o, Entry: inventory.Entry{ID: o.ID(), Version: o.GroupVersionKind().Version}})
		}
	}
	return steps
}

// findLabelled lists the objects with the owner label. They must have our field manager too, because
// controllers copy labels, for example from a Service to its Endpoints.
func (p *Planner) findLabelled(ctx context.Context, steps []*Step) (all []*unstructured.Unstructured, _ error) {
	// The namespaces are also scanned one by one, for credentials that cannot list cluster-wide.
	namespaces := []string{""}
	for _, step := range steps {
		if !slices.Contains(namespaces, step.Entry.Namespace) {
			namespaces = append(namespaces, step.Entry.Namespace)
		}
	}
	for _, namespace := range namespaces {
		found, err := p.scan(ctx, namespace, kube.OwnerLabel+"="+p.Deployment)
		if err != nil {
			return nil, err
		}
		all = append(all, found...)
		if slices.ContainsFunc(found, func(live *unstructured.Unstructured) bool { return namespace == "" && live.GetNamespace() != "" }) {
			break
		}
	}
	return slices.DeleteFunc(all, func(live *unstructured.Unstructured) bool { return !p.isOurs(live, inventory.Entry{}) }), nil
}

// CountByOwner counts the objects of every deployment in the cluster, as far as they may be listed. The Planner needs only its Client.
func (p *Planner) CountByOwner(ctx context.Context) (map[string]int, error) {
	found, err := p.scan(ctx, "", kube.OwnerLabel)
	counts := map[string]int{}
	for _, live := range found {
		if slices.ContainsFunc(live.GetManagedFields(), IsOurApply) {
			counts[ownerOf(live)]++
		}
	}
	return counts, err
}

// findStray returns the first object in a namespace that no source uses. Those that pruning keeps do not count,
// since a source that was removed long ago leaves them there.
func findStray(set *desired.Set, found []*unstructured.Unstructured) (_ object.ID, isFound bool) {
	used := map[string]bool{"": true}
	for _, source := range set.Sources {
		for _, namespace := range source.Namespaces() {
			used[namespace.Name] = true
		}
	}
	var strays []object.ID
	for _, live := range found {
		if !used[live.GetNamespace()] && !object.HoldsData(live) && !object.HasKeepPolicy(live) {
			strays = append(strays, object.IDOf(live))
		}
	}
	if len(strays) == 0 {
		return object.ID{}, false
	}
	return slices.MinFunc(strays, object.ID.Compare), true
}
