package plan

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kdeploy/kdeploy/internal/consent"
	"github.com/kdeploy/kdeploy/internal/kube"
	"github.com/kdeploy/kdeploy/internal/object"
	"github.com/kdeploy/kdeploy/internal/source/desired"
	"github.com/kdeploy/kdeploy/internal/state/inventory"
	"github.com/kdeploy/kdeploy/stacks/report"
)

// Removal is an object that left the config. Its action is Delete or Keep.
type Removal struct {
	inventory.Entry
	Live   *unstructured.Unstructured
	Action report.Action
	Reason string
	// Disowned objects are somebody else's by now, and leave the inventory.
	Disowned bool
	// TakenOver is set for a disowned object that still has the deployment's label and field manager. The run takes those off.
	TakenOver bool
	// LeftBehind is set for an object that is nobody's since the adoption of its Helm release.
	LeftBehind bool
	// LeftByHook is set for an object that a hook of an uninstalled release has made. Live is nil if a delete hook is yet to make it.
	LeftByHook bool
	// First is set for a deletion that comes before the writes.
	First bool
	// Last is set for a volume whose claim is deleted only after the volume's own turn.
	Last bool
	// Undeclared are the custom resources that go with a CRD or a Namespace, and that no source has declared.
	// They are deleted while their controller still runs, since it has to remove their finalizers.
	Undeclared []*unstructured.Unstructured
	// BecomesHook is set by YieldToHook.
	BecomesHook bool
	// Status is empty until the removal has been carried out, or has failed.
	Status report.Status

	// Postponed is set for an object that is kept only until the next run.
	Postponed bool
	// predatesTarget is set for an object that a rollback keeps, because it was not made after the target.
	predatesTarget bool
}

// detailToRemove asks for the whole object where its content decides how it is removed.
func detailToRemove(id object.ID) kube.Detail {
	if id.IsStatefulSet() || id.IsAutoscaler() || isVolume(id) || judgesWrites(id) {
		return kube.FullObject
	}
	return kube.Metadata
}

// planRemovals plans for the objects that the deployment owns and no source declares any more.
func (p *Planner) planRemovals(ctx context.Context, set *desired.Set, plan *Plan) error {
	wanted := map[object.ID]bool{}
	tokens := map[object.ID]object.ID{} // by ServiceAccount
	for _, o := range slices.Concat(set.Objects(), set.Namespaces) {
		if account, isToken := object.TokenAccount(o.Unstructured); isToken {
			tokens[account] = o.ID()
		}
		// A cluster-wide object was given a namespace if discovery lacked its kind, so it is wanted without one too.
		unscoped := o.ID()
		unscoped.Namespace = ""
		wanted[o.ID()], wanted[unscoped] = true, true
	}
	for _, source := range set.Sources {
		if source.HandedOver != nil {
			for _, entry := range source.HandedOver.Entries {
				wanted[entry.ID] = true
			}
		}
	}
	if err := p.readRemovals(ctx, set, plan, wanted); err != nil {
		return err
	}

	// One object can be served under two API groups.
	wantedUIDs := map[types.UID]bool{}
	for _, step := range plan.Steps {
		if step.Live != nil {
			wantedUIDs[step.Live.GetUID()] = true
		}
	}
	remaining := maps.Clone(wanted)
	for id := range plan.Owned {
		remaining[id] = true
	}
	for _, id := range plan.Gone {
		delete(remaining, id)
	}
	for _, removal := range plan.Removals {
		switch {
		case removal.Action == report.Keep:
		case plan.rebuilt:
			removal.postpone("the state was rebuilt")
		case set.Unavailable() != nil:
			removal.postpone("it may have moved to " + strings.Join(set.Unavailable(), " or ") + ", which this run cannot render")
		case set.Revision > 0 && removal.Since <= set.Revision:
			removal.keep(fmt.Sprintf("it was adopted, or made before revision %d; an up whose config lacks it prunes it", set.Revision+1))
			removal.predatesTarget = true
		case set.Undo != nil && removal.Live != nil && mayHoldEarlierData(removal.Live):
			removal.keep("it may hold data from before this run")
		case removal.Live == nil && removal.Keep:
			removal.keep("it is marked to be kept")
		case removal.Live == nil:
			removal.Action = report.Delete // RecheckRemoval decides just before the deletion
		case wantedUIDs[removal.Live.GetUID()]:
			removal.keep("the config has it under another API group")
			removal.Disowned = true
		default:
			p.decideRemoval(removal)
			p.checkOwnedClaims(ctx, plan, removal)
		}
		if token, found := tokens[removal.ID]; found && removal.Action == report.Delete {
			removal.keep(fmt.Sprintf("deleting it would delete %s", token))
		}
		if removal.Action == report.Delete && p.MayDelete != nil && !p.MayDelete(removal.Entry) {
			removal.postpone("the plan did not show its deletion")
		}
		// Going back reverses the order of up, in which admission comes after what it judges.
		if removal.Action == report.Delete && set.Restores() && judgesWrites(removal.ID) {
			removal.goFirst("it may stop them")
		}
		if removal.Action == report.Delete {
			delete(remaining, removal.ID)
			if slices.ContainsFunc(set.Sources, func(s *desired.Source) bool { return s.Waiting }) {
				removal.Reason = cmp.Or(removal.Reason, "unless a deferred source declares it")
			}
		}
	}

	keepForNewOwners(set, plan)
	plan.remaining = remaining
	p.forEach(len(plan.Removals), func(i int) { p.checkContents(ctx, plan, plan.Removals[i]) })
	p.forEach(len(plan.Removals), func(i int) { p.checkClaim(ctx, plan, plan.Removals[i]) })
	if err := p.planUninstalls(ctx, set, plan, wanted); err != nil {
		return err
	}
	for _, removal := range plan.Removals {
		if removal.Implicit && removal.Action == report.Delete {
			plan.Warnings = append(plan.Warnings, fmt.Sprintf("%s is deleted with everything in it", removal.ID))
		}
		if claims := p.claimsLeftBehind(ctx, removal); len(claims) > 0 {
			plan.Warnings = append(plan.Warnings, fmt.Sprintf(
				"DATA IS LEFT BEHIND: %s leaves the config, and the claims %s stay in the namespace %s; "+
					"a release under another name or namespace starts with empty volumes",
				removal.ID, strings.Join(claims, ", "), removal.Namespace))
		}
	}
	return ctx.Err()
}

func (p *Planner) readRemovals(ctx context.Context, set *desired.Set, plan *Plan, wanted map[object.ID]bool) error {
	hooks := map[object.ID]bool{}
	for _, source := range set.Sources {
		for _, hook := range source.Hooks {
			hooks[hook.Object.ID()] = true
		}
	}
	var reads []*read
	// notRemoved holds, for each kind that is not served, why its objects may exist nonetheless.
	notRemoved := map[schema.GroupKind]error{}
	for _, entry := range inventory.Select(plan.Owned, func(e inventory.Entry) bool { return !wanted[e.ID] && set.Decides(e) }) {
		if kind := entry.GroupKind(); p.Client.Catalog().IsNotServed(kind) {
			if _, checked := notRemoved[kind]; !checked {
				notRemoved[kind] = p.Client.CheckKindRemoved(ctx, kind)
			}
			if notRemoved[kind] == nil {
				plan.Gone = append(plan.Gone, entry.ID)
				continue
			}
		}
		detail := detailToRemove(entry.ID)
		// An undo needs the whole of an object that a hook replaces, and decides by the whole of a claim.
		if hooks[entry.ID] || set.Undo != nil {
			detail = kube.FullObject
		}
		reads = append(reads, &read{id: entry.ID, detail: detail})
	}
	p.readAll(ctx, reads)
	for _, r := range reads {
		r.live = p.afterRecovery(r.id, r.live)
		removal := &Removal{Entry: plan.Owned[r.id], Live: r.live}
		switch {
		case kube.IsWebhookDown(r.err):
			removal.Reason = "it cannot be read so far: " + r.err.Error()
		case kube.IsUnknownKind(r.err) || kube.IsRBACForbidden(r.err) && !p.Writing:
			removal.keep("it cannot be read: " + cmp.Or(notRemoved[r.id.GroupKind()], r.err).Error())
		case r.err != nil:
			return fmt.Errorf("read %s, which left the config: %w", r.id, r.err)
		case r.live == nil && r.id.RunsOnce() && set.HasUnknownSources():
			continue // it may have moved to one of those, and only its entry says that it has run
		case r.live == nil:
			plan.Gone = append(plan.Gone, r.id)
			continue
		}
		plan.Removals = append(plan.Removals, removal)
	}
	return nil
}

func (r *Removal) keep(reason string) { r.Action, r.Reason = report.Keep, reason }

func (r *Removal) postpone(because string) {
	r.keep(because + ", so it is left for the next run")
	r.Postponed = true
}

// mayHoldEarlierData reports whether a new object can bind data that existed before it. A Namespace cannot,
// nor can a claim that names no volume.
func mayHoldEarlierData(live *unstructured.Unstructured) bool {
	id := object.IDOf(live)
	if id.Is("", "PersistentVolumeClaim") {
		return wasDeclared(live, "spec", "volumeName") || wasDeclared(live, "spec", "selector")
	}
	return object.HoldsData(live) && !id.IsNamespace()
}

// YieldToHook gives an object that left the config to the hook of the same name, which this run will run. It
// returns nil if there is no such object. The hook deletes it only if the plan does, and else updates it in place.
func (plan *Plan) YieldToHook(id object.ID) *Removal {
	i := slices.IndexFunc(plan.Removals, func(r *Removal) bool { return r.ID == id && r.Live != nil && (r.BecomesHook || !r.Disowned) })
	if i < 0 {
		return nil
	}
	removal := plan.Removals[i]
	removal.BecomesHook = true
	if removal.Action == report.Delete && !id.IsCRD() && !object.HoldsData(removal.Live) {
		removal.Reason = "the hook of the same name replaces it"
	} else {
		removal.keep("it becomes a hook")
		removal.Disowned = true
	}
	return removal
}

// RecheckRemoval reads an object again, right before its deletion. Afterwards Live is the whole object,
// from which an undo can make it again, or nil if it is gone.
func (p *Planner) RecheckRemoval(ctx context.Context, plan *Plan, removal *Removal) error {
	live, err := p.Client.Get(ctx, removal.ID, removal.servedVersion(p.Client.Catalog()), detailFor(removal.ID))
	if err != nil {
		return err
	}
	madeAnew := live != nil && removal.Live != nil && live.GetUID() != removal.Live.GetUID()
	if live == nil || madeAnew && removal.BecomesHook {
		removal.Live = nil
		return nil
	}
	reason := removal.Reason
	removal.Live = live
	if p.decideRemoval(removal); removal.First && removal.Action == report.Delete {
		removal.Reason = reason
	}
	if madeAnew && removal.Action == report.Delete {
		removal.postpone("it was made anew since the plan")
	}
	p.checkOwnedClaims(ctx, plan, removal)
	p.checkContents(ctx, plan, removal)
	p.checkClaim(ctx, plan, removal)
	return nil
}

// servedVersion is the version that was applied, in which the object's managedFields are, or empty if that is not served.
func (r *Removal) servedVersion(catalog *kube.Catalog) string {
	if !catalog.Serves(r.GroupKind().WithVersion(r.Version)) {
		return ""
	}
	return r.Version
}

// decideRemoval decides from the live object whether it may be deleted.
func (p *Planner) decideRemoval(removal *Removal) {
	switch reason := whyKept(removal.Live, removal.Keep, p.Consent.Has(consent.DeleteData)); {
	case removal.LeftByHook && p.isLeftByHook(removal.Live):
		removal.Action = report.Delete
	case !p.isOurs(removal.Live, removal.Entry) && (!removal.LeftBehind || ownerOf(removal.Live) != ""):
		removal.keep("it no longer carries this deployment's label")
		removal.Disowned = true
	case p.whyTakenOver(removal) != "":
		removal.letGo(p.whyTakenOver(removal))
	case reason != "":
		removal.keep(reason)
	case removal.IsNamespace() && removal.Name == p.LockNamespace:
		removal.keep("it holds kdeploy's lock or state")
	default:
		removal.Action, removal.Reason = report.Delete, ""
	}
}

func whyKept(u *unstructured.Unstructured, marked, deletesData bool) string {
	switch {
	case marked || object.HasKeepPolicy(u):
		return "it is marked to be kept"
	case belongsToKubernetes(object.IDOf(u)):
		return "it is a part of Kubernetes itself"
	case object.HoldsData(u) && !deletesData:
		return "it can hold data; " + consent.DeleteData.Remedy() + " to delete it"
	default:
		return ""
	}
}

// belongsToKubernetes reports whether the API server refuses to delete the object, or makes it again at once.
func belongsToKubernetes(id object.ID) bool {
	return id.IsNamespace() && slices.Contains([]string{"default", "kube-system", "kube-public", "kube-node-lease"}, id.Name) ||
		id.Is("scheduling.k8s.io", "PriorityClass") && strings.HasPrefix(id.Name, "system-")
}

// claimsLeftBehind names the claims that outlive a removal. It only feeds a warning, so a failed read is ignored.
func (p *Planner) claimsLeftBehind(ctx context.Context, removal *Removal) []string {
	if removal.Is("", "PersistentVolumeClaim") && removal.Action == report.Keep && !removal.Disowned {
		return []string{removal.Name}
	}
	if !removal.IsStatefulSet() || removal.Action != report.Delete || removal.Live == nil {
		return nil
	}
	templates, _, _ := unstructured.NestedSlice(removal.Live.Object, "spec", "volumeClaimTemplates")
	query := kube.Query{Kind: schema.GroupVersionKind{Version: "v1", Kind: "PersistentVolumeClaim"}, Namespace: removal.Namespace, Detail: kube.Metadata}
	claims, _ := p.Client.List(ctx, query)
	var names []string
	for _, item := range templates {
		template, _ := item.(map[string]any)
		name, _, _ := unstructured.NestedString(template, "metadata", "name")
		for _, claim := range claims {
			ordinal, ours := strings.CutPrefix(claim.GetName(), name+"-"+removal.Name+"-")
			if ours && strings.Trim(ordinal, "0123456789") == "" && len(claim.GetOwnerReferences()) == 0 {
				names = append(names, claim.GetName())
			}
		}
	}
	return names
}
