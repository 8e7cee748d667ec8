package plan

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/kdeploy/kdeploy/internal/consent"
	"github.com/kdeploy/kdeploy/internal/object"
	"github.com/kdeploy/kdeploy/internal/release/helmstore"
	"github.com/kdeploy/kdeploy/internal/source/desired"
	"github.com/kdeploy/kdeploy/internal/state/inventory"
	"github.com/kdeploy/kdeploy/stacks/report"
)

// planLeftBehind finds the objects that adopted Helm releases had and the config lacks. The inventory remembers
// them, since Helm's own record is to be deleted. With consent they are removals.
func (p *Planner) planLeftBehind(ctx context.Context, set *desired.Set, plan *Plan) error {
	known, err := p.leftByAdoptions(ctx, plan)
	if plan.LeftBehind = nil; len(known) == 0 || err != nil {
		return err
	}
	wanted := map[object.ID]bool{}
	for _, source := range set.Sources {
		for _, o := range source.Objects {
			wanted[o.ID()] = true
		}
		for _, hook := range source.Hooks {
			wanted[hook.Object.ID()] = true
		}
	}
	// A source that is not rendered may declare any of them.
	undecided := set.HasUnknownSources()
	known = slices.DeleteFunc(known, func(left inventory.LeftBehind) bool {
		return wanted[left.ID] || p.Client.Catalog().IsNotServed(left.GroupKind())
	})
	reads := make([]*read, len(known))
	for i, left := range known {
		reads[i] = &read{id: left.ID, detail: detailToRemove(left.ID)}
	}
	p.readAll(ctx, reads)
	var removals []*Removal
	for i, left := range known {
		live := reads[i].live
		if reads[i].err == nil {
			if live == nil || left.UID != "" && left.UID != live.GetUID() || ownerOf(live) != "" {
				continue
			}
			if release, _ := helmRelease(live); release != left.Release {
				continue
			}
			left.UID = live.GetUID()
		}
		plan.LeftBehind = append(plan.LeftBehind, left)
		removal := &Removal{Entry: inventory.Entry{ID: left.ID, Version: left.Version, Source: left.Source, UID: left.UID}, Live: live, LeftBehind: true}
		if p.Consent.Has(consent.RemoveExtras) && live != nil && set.Selects(left.Source) && !undecided {
			if p.decideRemoval(removal); removal.Action != report.Delete || p.MayDelete == nil || p.MayDelete(removal.Entry) {
				removals = append(removals, removal)
			}
		}
		if p.Consent.Has(consent.RemoveExtras) && (removal.Action != report.Delete || !slices.Contains(removals, removal)) {
			plan.remaining[left.ID] = true
		}
	}
	plan.Removals = append(plan.Removals, removals...)
	for _, removal := range removals {
		p.checkContents(ctx, plan, removal)
	}
	return nil
}

func (p *Planner) leftByAdoptions(ctx context.Context, plan *Plan) ([]inventory.LeftBehind, error) {
	known, seen := slices.Clone(p.Inventory.LeftBehind), map[[2]string]bool{}
	for _, step := range plan.Steps {
		if !step.Entry.Adopting || step.Live == nil {
			continue
		}
		name, namespace := helmRelease(step.Live)
		if name == "" || seen[[2]string{name, namespace}] {
			continue
		}
		seen[[2]string{name, namespace}] = true
		stored, err := helmstore.Find(ctx, p.Client, namespace, name)
		if err != nil {
			return nil, err
		}
		if stored == nil {
			if ownerOf(step.Live) == "" { // the record may be one that these credentials cannot read
				plan.warnOfHelmRecord(name, namespace)
			}
			continue
		}
		plan.warnOfHelmRecord(name, stored.StoredIn)
		objects, err := stored.Objects(ctx)
		unfinished, unfinishedErr := stored.UnfinishedObjects(ctx, p.Client)
		if err := cmp.Or(err, unfinishedErr); err != nil {
			plan.Warnings = append(plan.Warnings, fmt.Sprintf("the Helm release %q is not fully checked for objects that the config lacks: %v", name, err))
		}
		for _, o := range slices.Concat(objects, unfinished) {
			id := stored.IDOf(o, p.Client.Catalog())
			if !slices.ContainsFunc(known, func(left inventory.LeftBehind) bool { return left.ID == id }) {
				known = append(known, inventory.LeftBehind{ID: id, Version: o.GroupVersionKind().Version, Source: step.Entry.Source, Release: name})
			}
		}
	}
	return known, nil
}

func (plan *Plan) warnOfHelmRecord(release, storedIn string) {
	warning := fmt.Sprintf("objects are adopted from the Helm release %q, and `helm uninstall` would still delete them; "+
		"retire the release with: kubectl delete secret --namespace %s --selector owner=helm,name=%s", release, storedIn, release)
	if !slices.Contains(plan.Warnings, warning) {
		plan.Warnings = append(plan.Warnings, warning)
	}
}
