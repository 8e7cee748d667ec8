package plan

import (
	"context"
	"maps"
	"slices"

	"github.com/kdeploy/kdeploy/internal/kube"
	"github.com/kdeploy/kdeploy/internal/object"
	"github.com/kdeploy/kdeploy/internal/release/hooks"
	"github.com/kdeploy/kdeploy/internal/source/desired"
	"github.com/kdeploy/kdeploy/internal/source/render"
	"github.com/kdeploy/kdeploy/internal/state/inventory"
	"github.com/kdeploy/kdeploy/stacks/report"
)

// Retirement is a chart's release that left the config.
type Retirement struct {
	Key string
	inventory.Release
	PreDelete, PostDelete []render.Hook
}

func (p *Planner) planRetirements(ctx context.Context, set *desired.Set, plan *Plan, wanted map[object.ID]bool) error {
	for _, key := range slices.Sorted(maps.Keys(p.Inventory.Releases)) {
		retired := Retirement{Key: key, Release: p.Inventory.Releases[key]}
		current := func(s *desired.Source) bool { return s.Release != nil && s.ReleaseKey() == key }
		if slices.ContainsFunc(set.Sources, current) {
			continue
		}
		livesOn := p.livesOn(retired.Source, plan, wanted)
		if !livesOn && !set.Selects(retired.Source) {
			continue
		}
		if !livesOn {
			stored, err := p.ReadRelease(ctx, key)
			if err != nil {
				return err
			}
			p.Mask.Add(stored.Secrets...)
			runnable := slices.DeleteFunc(stored.DeleteHooks, func(hook render.Hook) bool { return p.namespaceGone(ctx, hook.Object.GetNamespace()) })
			retired.PostDelete = hooks.For(runnable, "post-delete")
			if slices.ContainsFunc(plan.Removals, func(r *Removal) bool { return r.Source == retired.Source && r.Action == report.Delete }) {
				retired.PreDelete = hooks.For(runnable, "pre-delete")
			}
		}
		plan.Retired = append(plan.Retired, retired)
	}
	return nil
}

// livesOn reports whether a release's objects stay: under another source, with
// another owner, or all kept. A delete hook could clean up what they still need.
func (p *Planner) livesOn(source string, plan *Plan, wanted map[object.ID]bool) bool {
	counts := func(e inventory.Entry) bool { return e.Source == source && !e.IsCRD() && !e.IsNamespace() }
	for _, entry := range p.Inventory.Objects {
		if counts(entry) && wanted[entry.ID] {
			return true
		}
	}
	kept, deleted := false, false
	for _, removal := range plan.Removals {
		switch {
		case !counts(removal.Entry):
		case removal.Disowned:
			return true
		case removal.Action == report.Delete:
			deleted = true
		case removal.Keep:
			kept = true
		}
	}
	return kept && !deleted
}

func (p *Planner) namespaceGone(ctx context.Context, name string) bool {
	if name == "" {
		return false
	}
	live, err := p.Client.Get(ctx, object.ID{Kind: "Namespace", Name: name}, "v1", kube.Metadata)
	return err == nil && (live == nil || live.GetDeletionTimestamp() != nil)
}
