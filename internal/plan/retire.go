package plan

import (
	"context"
	"maps"
	"slices"

	"github.com/kdeploy/kdeploy/internal/desired"
	"github.com/kdeploy/kdeploy/internal/hooks"
	"github.com/kdeploy/kdeploy/internal/inventory"
	"github.com/kdeploy/kdeploy/internal/kube"
	"github.com/kdeploy/kdeploy/internal/object"
	"github.com/kdeploy/kdeploy/internal/render"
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
		if !set.Selects(retired.Source) || slices.ContainsFunc(set.Sources, current) {
			continue
		}
		// A delete hook may clean up what the release's objects still need under another source.
		livesOn := slices.ContainsFunc(p.Inventory.Entries(), func(e inventory.Entry) bool {
			return e.Source == retired.Source && wanted[e.ID] && !e.IsCRD() && !e.IsNamespace()
		})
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

func (p *Planner) namespaceGone(ctx context.Context, name string) bool {
	if name == "" {
		return false
	}
	live, err := p.Client.Get(ctx, object.ID{Kind: "Namespace", Name: name}, "v1", kube.Metadata)
	return err == nil && (live == nil || live.GetDeletionTimestamp() != nil)
}
