package plan

import (
	"context"
	"fmt"
	"sync"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/kdeploy/kdeploy/internal/consent"
	"github.com/kdeploy/kdeploy/internal/kube"
	"github.com/kdeploy/kdeploy/internal/object"
	"github.com/kdeploy/kdeploy/stacks/report"
)

// claimOwners finds the claims that the garbage collector deletes with a custom resource, such as an operator's
// database. It reads each namespace once.
type claimOwners struct {
	client *kube.Client

	mu          sync.Mutex
	byNamespace map[string]map[types.UID]object.ID
}

func newClaimOwners(client *kube.Client) *claimOwners {
	return &claimOwners{client: client, byNamespace: map[string]map[types.UID]object.ID{}}
}

// claimOf returns one of the claims that a custom resource owns, directly or through other objects.
// What the user may not read counts as no claim, so that a narrow Role can still prune.
func (c *claimOwners) claimOf(ctx context.Context, live *unstructured.Unstructured) (claim object.ID, owns bool, err error) {
	id := object.IDOf(live)
	if id.IsCRD() || scheme.Scheme.IsGroupRegistered(id.Group) {
		return object.ID{}, false, nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	// The namespace of a cluster-wide resource is empty, which lists the claims of all namespaces.
	owners, known := c.byNamespace[id.Namespace]
	if !known {
		if owners, err = c.read(ctx, id.Namespace); err != nil {
			return object.ID{}, false, fmt.Errorf("its claims cannot be read: %w", err)
		}
		c.byNamespace[id.Namespace] = owners
	}
	claim, owns = owners[live.GetUID()]
	return claim, owns, nil
}

// read maps the UID of every direct or indirect owner of a claim to that claim.
func (c *claimOwners) read(ctx context.Context, namespace string) (map[types.UID]object.ID, error) {
	kind := schema.GroupVersionKind{Version: "v1", Kind: "PersistentVolumeClaim"}
	claims, err := c.client.List(ctx, kube.Query{Kind: kind, Namespace: namespace, Detail: kube.Metadata})
	if err != nil && !kube.IsRBACForbidden(err) {
		return nil, err
	}
	owners := map[types.UID]object.ID{}
	for _, claim := range claims {
		if err := c.addOwners(ctx, owners, claim, object.IDOf(claim)); err != nil {
			return nil, err
		}
	}
	return owners, nil
}

func (c *claimOwners) addOwners(ctx context.Context, owners map[types.UID]object.ID, dependent *unstructured.Unstructured, claim object.ID) error {
	for _, ref := range dependent.GetOwnerReferences() {
		id := object.ID{Group: schema.FromAPIVersionAndKind(ref.APIVersion, ref.Kind).Group, Kind: ref.Kind, Name: ref.Name}
		// A Pod's own claim is an ephemeral volume.
		if _, seen := owners[ref.UID]; seen || id.Is("", "Pod") {
			continue
		}
		owners[ref.UID] = claim
		kind, served := c.client.Catalog().Kind(id.GroupKind())
		if !served {
			continue
		}
		if kind.Namespaced {
			id.Namespace = claim.Namespace
		}
		owner, err := c.client.Get(ctx, id, "", kube.Metadata)
		if err == nil && owner != nil && owner.GetUID() == ref.UID {
			err = c.addOwners(ctx, owners, owner, claim)
		}
		if err != nil && !kube.IsRBACForbidden(err) {
			return err
		}
	}
	return nil
}

// checkOwnedClaims keeps a custom resource whose deletion would delete a claim.
func (p *Planner) checkOwnedClaims(ctx context.Context, plan *Plan, removal *Removal) {
	if removal.Action != report.Delete || removal.Live == nil || p.Consent.Has(consent.DeleteData) {
		return
	}
	switch claim, owns, err := plan.claimOwners.claimOf(ctx, removal.Live); {
	case err != nil:
		removal.keep(err.Error())
	case owns:
		removal.keep(fmt.Sprintf("deleting it would delete %s; %s to delete both", claim, consent.DeleteData.Remedy()))
	}
}
