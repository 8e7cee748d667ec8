package plan

import (
	"context"
	"maps"
	"path"
	"slices"

	"github.com/kdeploy/kdeploy/internal/object"
	"github.com/kdeploy/kdeploy/internal/release"
	"github.com/kdeploy/kdeploy/internal/source/desired"
	"github.com/kdeploy/kdeploy/internal/state/inventory"
	"github.com/kdeploy/kdeploy/stacks/report"
)

// planUninstalls finds the releases that have left the config.
func (p *Planner) planUninstalls(ctx context.Context, set *desired.Set, plan *Plan, wanted map[object.ID]bool) error {
	if set.Unavailable() != nil {
		return nil // their objects may have moved to such a source
	}
	for _, key := range slices.Sorted(maps.Keys(p.Inventory.Releases)) {
		record := p.Inventory.Releases[key]
		inConfig := set.IsWaiting(record.Source) || slices.ContainsFunc(set.Sources, func(s *desired.Source) bool { return mayHaveRelease(s, key) })
		if inConfig || set.Undo != nil && !set.Undo.Installed[key] {
			continue
		}
		// Under --only, a release that is not selected is settled by a source that takes its objects over.
		takesOver := func(step *Step) bool { return record.Has(plan.Owned[step.Entry.ID]) }
		if !set.Settles(record.Source) && !slices.ContainsFunc(plan.Steps, takesOver) {
			continue
		}
		uninstall := uninstallOf(key, record, plan, wanted)
		if !uninstall.Stays {
			deletes := slices.ContainsFunc(plan.Removals, func(r *Removal) bool { return r.Source == record.Source && r.Action == report.Delete })
			if err := p.Releases.LoadHooks(ctx, &uninstall, deletes, p.Mask); err != nil {
				return err
			}
		}
		plan.Uninstalls = append(plan.Uninstalls, uninstall)
	}
	return p.planHookLeftovers(ctx, set, plan, wanted)
}

func uninstallOf(key string, record inventory.Release, plan *Plan, wanted map[object.ID]bool) release.Uninstall {
	u := release.Uninstall{Key: key, Release: record}
	for _, entry := range plan.Owned {
		u.Moved = u.Moved || record.Has(entry) && wanted[entry.ID]
	}
	u.GoesOn = u.Moved || record.SkipsDeleteHooks && record.Installed || objectsStay(record, plan.Removals)
	u.Stays = u.GoesOn || record.SkipsDeleteHooks
	return u
}

// mayHaveRelease goes by the name alone for a source that is waiting, whose namespace may be an output.
func mayHaveRelease(s *desired.Source, key string) bool {
	return s.HandedOver != nil && slices.Contains(s.HandedOver.Releases, key) || s.Release != nil && (s.Release.Key() == key || s.Waiting && path.Base(s.Release.Key()) == path.Base(key))
}

// objectsStay reports whether a release goes on running: with another owner, until a later run, or because all of it is kept.
// Its delete hooks must not run then, since they could remove what its objects need.
func objectsStay(record inventory.Release, removals []*Removal) bool {
	kept, deleted := false, false
	for _, removal := range removals {
		switch {
		case !record.Has(removal.Entry):
		case removal.Disowned, removal.Postponed, removal.predatesTarget:
			return true
		case removal.Action == report.Delete:
			deleted = true
		case removal.Keep:
			kept = true
		}
	}
	return kept && !deleted
}

// HasObjectsOf reports whether the deployment still has objects of a release that has left the config, once the plan is carried out.
func (plan *Plan) HasObjectsOf(record inventory.Release, inv *inventory.Inventory) bool {
	declared := map[object.ID]bool{}
	for _, step := range plan.Steps {
		declared[step.Entry.ID] = true
	}
	for _, entry := range inv.Objects {
		if record.Has(entry) && !declared[entry.ID] {
			return true
		}
	}
	return false
}
