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
		if set.IsHeld(record.Source) || slices.ContainsFunc(set.Sources, func(s *desired.Source) bool { return mayHaveRelease(s, key) }) {
			continue
		}
		uninstall := release.Uninstall{Key: key, Source: record.Source, Depth: record.Depth}
		if !objectsStay(record.Source, plan, wanted, set.Revision > 0) {
			if !set.Settles(record.Source) {
				continue
			}
			deletes := slices.ContainsFunc(plan.Removals, func(r *Removal) bool { return r.Source == record.Source && r.Action == report.Delete })
			if err := p.Releases.LoadHooks(ctx, &uninstall, deletes, p.Mask); err != nil {
				return err
			}
		}
		plan.Uninstalls = append(plan.Uninstalls, uninstall)
	}
	return nil
}

// mayHaveRelease goes by the name alone for a source that is held, whose namespace may be an output.
func mayHaveRelease(s *desired.Source, key string) bool {
	return s.Release != nil && (s.Release.Key() == key || s.Held && path.Base(s.Release.Key()) == path.Base(key))
}

// objectsStay reports whether a release's objects stay: under another source, with
// another owner, or all kept. Its delete hooks must not run then: they could remove what those objects need.
func objectsStay(source string, plan *Plan, wanted map[object.ID]bool, rollback bool) bool {
	counts := func(e inventory.Entry) bool { return e.Source == source && !e.IsCRD() && !e.IsNamespace() }
	for _, entry := range plan.Owned {
		if counts(entry) && wanted[entry.ID] {
			return true
		}
	}
	kept, deleted := false, false
	for _, removal := range plan.Removals {
		switch {
		case !counts(removal.Entry):
		case removal.Disowned, removal.Foreign && rollback:
			return true
		case removal.Action == report.Delete:
			deleted = true
		case removal.Keep:
			kept = true
		}
	}
	return kept && !deleted
}
