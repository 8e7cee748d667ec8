package plan

import (
	"context"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kdeploy/kdeploy/internal/kube"
	"github.com/kdeploy/kdeploy/internal/object"
	"github.com/kdeploy/kdeploy/stacks/report"
)

func isVolume(id object.ID) bool { return id.Is("", "PersistentVolume") }

// checkClaim keeps a PersistentVolume whose claim stays, since the server deletes no volume that is bound.
func (p *Planner) checkClaim(ctx context.Context, plan *Plan, removal *Removal) {
	if removal.Action != report.Delete || !isVolume(removal.ID) || removal.Live == nil {
		return
	}
	ref := func(key string) string { return textAt(removal.Live.Object, "spec", "claimRef", key) }
	if ref("uid") == "" {
		return // it is free, or only reserved
	}
	id := object.ID{Kind: "PersistentVolumeClaim", Namespace: ref("namespace"), Name: ref("name")}
	claim, err := p.Client.Get(ctx, id, "v1", kube.Metadata)
	switch {
	case err != nil:
		removal.keep("its claim cannot be read: " + err.Error())
	case claim != nil && string(claim.GetUID()) == ref("uid"):
		plan.followClaim(removal, claim)
	}
}

// followClaim has a volume go after the claim that is bound to it, or stay with it.
func (plan *Plan) followClaim(volume *Removal, claim *unstructured.Unstructured) {
	id := object.IDOf(claim)
	goesEarlier := func(r *Removal) bool { return r.ID == id && r.Action == report.Delete && r.Depth >= volume.Depth }
	ownerGoes := func(owner metav1.OwnerReference) bool {
		group := schema.FromAPIVersionAndKind(owner.APIVersion, owner.Kind).Group
		return plan.Deletes(object.ID{Group: group, Kind: owner.Kind, Namespace: id.Namespace, Name: owner.Name})
	}
	switch {
	case slices.ContainsFunc(plan.Removals, goesEarlier):
	case claim.GetDeletionTimestamp() != nil, plan.Deletes(id), plan.Deletes(object.ID{Kind: "Namespace", Name: id.Namespace}),
		slices.ContainsFunc(claim.GetOwnerReferences(), ownerGoes):
		volume.Last = true
	default:
		volume.keep(fmt.Sprintf("%s is bound to it, and stays; delete that claim first", id))
	}
}
