package plan

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kdeploy/kdeploy/internal/consent"
	"github.com/kdeploy/kdeploy/internal/kube"
	"github.com/kdeploy/kdeploy/internal/object"
	"github.com/kdeploy/kdeploy/internal/release"
	"github.com/kdeploy/kdeploy/internal/release/hooks"
	"github.com/kdeploy/kdeploy/internal/source/desired"
	"github.com/kdeploy/kdeploy/internal/state/inventory"
	"github.com/kdeploy/kdeploy/stacks/report"
)

const leftByHookReason = "a hook leaves it behind"

// planHookLeftovers removes what the hooks of uninstalled releases have made, given consent. No inventory lists those objects.
func (p *Planner) planHookLeftovers(ctx context.Context, set *desired.Set, plan *Plan, wanted map[object.ID]bool) error {
	if !p.Consent.Has(consent.DeleteData) || set.Restores() {
		return nil
	}
	taken := maps.Clone(wanted)
	for id := range plan.Owned {
		taken[id] = true
	}
	for _, source := range set.Sources {
		for _, hook := range source.Hooks {
			taken[hook.Object.ID()] = true
		}
	}
	for _, u := range plan.Uninstalls {
		if u.GoesOn {
			continue
		}
		leftovers, err := p.leftoversOf(ctx, u)
		if err != nil {
			return err
		}
		for _, id := range slices.SortedFunc(maps.Keys(leftovers), object.ID.Compare) {
			entry := inventory.Entry{ID: id, Source: u.Source, Depth: u.Depth, SecretID: object.SecretIDOf(id, p.Mask.Contains)}
			if kind, served := p.Client.Catalog().Kind(id.GroupKind()); served {
				entry.Version = kind.Versions[0]
			}
			// Other objects may depend on a Namespace or a CRD.
			if !taken[id] && !id.IsNamespace() && !id.IsCRD() && (p.MayDelete == nil || p.MayDelete(entry)) {
				taken[id] = true
				plan.Removals = append(plan.Removals, &Removal{Entry: entry, Live: leftovers[id], Action: report.Delete, Reason: leftByHookReason, LeftByHook: true})
			}
		}
	}
	return nil
}

// leftoversOf has nil for an object that a delete hook is yet to make.
func (p *Planner) leftoversOf(ctx context.Context, u release.Uninstall) (map[object.ID]*unstructured.Unstructured, error) {
	known, err := p.Releases.HookObjects(ctx, u, p.Mask)
	if err != nil {
		return nil, err
	}
	// An earlier revision may have had hooks of other names. Of other kinds, only Secrets are looked for.
	places := map[kube.Query]bool{{Kind: schema.GroupVersionKind{Version: "v1", Kind: "Secret"}, Namespace: u.Namespace()}: true}
	var reads []*read
	for _, id := range known {
		if !p.Client.Catalog().IsNotServed(id.GroupKind()) {
			reads = append(reads, &read{id: id, detail: kube.Metadata})
			places[kube.Query{Kind: id.GroupKind().WithVersion(""), Namespace: id.Namespace}] = true
		}
	}
	leftovers := map[object.ID]*unstructured.Unstructured{}
	p.readAll(ctx, reads)
	for _, r := range reads {
		if r.err != nil && !kube.IsUnknownKind(r.err) {
			return nil, fmt.Errorf("read %s, which a hook may have left: %w", r.id, r.err)
		}
		// Releases up to 52483e7 did not mark a hook's object with its release.
		if p.isLeftByHook(r.live) && slices.Contains([]string{"", u.Key}, hooks.ReleaseOf(r.live)) {
			leftovers[r.id] = r.live
		}
	}
	for query := range places {
		query.Labels, query.Detail = kube.HookLabel+"="+p.Deployment, kube.Metadata
		listed, err := p.Client.List(ctx, query)
		if err != nil && !kube.IsRBACForbidden(err) && !kube.IsUnknownKind(err) {
			return nil, fmt.Errorf("list the objects of the kind %s that hooks have left: %w", query.Kind.Kind, err)
		}
		for _, live := range listed {
			if p.isLeftByHook(live) && hooks.ReleaseOf(live) == u.Key {
				leftovers[object.ID{Group: query.Kind.Group, Kind: query.Kind.Kind, Namespace: live.GetNamespace(), Name: live.GetName()}] = live
			}
		}
	}
	for _, hook := range slices.Concat(u.PreDelete.Hooks, u.PostDelete.Hooks) {
		if delete(leftovers, hook.Object.ID()); hooks.LeavesObject(hook) && !hook.Object.Keep && !object.HasKeepPolicy(hook.Object.Unstructured) {
			leftovers[hook.Object.ID()] = nil
		}
	}
	return leftovers, nil
}

// isLeftByHook is false for an object that is marked to be kept, and for one to which a controller has copied a hook's labels.
func (p *Planner) isLeftByHook(live *unstructured.Unstructured) bool {
	return live != nil && live.GetLabels()[kube.HookLabel] == p.Deployment && ownerOf(live) == "" &&
		!object.HasKeepPolicy(live) && hooks.WasMadeByUs(live)
}
