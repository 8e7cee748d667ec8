package plan

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kdeploy/kdeploy/internal/consent"
	"github.com/kdeploy/kdeploy/internal/kube"
	"github.com/kdeploy/kdeploy/internal/object"
	"github.com/kdeploy/kdeploy/internal/source/desired"
	"github.com/kdeploy/kdeploy/stacks/report"
)

// checkContents keeps a Namespace or a CRD if deleting it would also delete something that must stay.
func (p *Planner) checkContents(ctx context.Context, plan *Plan, removal *Removal) {
	if removal.Action != report.Delete || !removal.IsNamespace() && !removal.IsCRD() {
		return
	}
	inside, contents, err := p.contents(ctx, removal)
	if err != nil {
		removal.keep("what depends on it cannot be read: " + err.Error())
		return
	}
	for id := range plan.remaining {
		if inside(id) {
			removal.keep(fmt.Sprintf("deleting it would delete %s", id))
			return
		}
	}
	var undeclared []*unstructured.Unstructured
	for _, live := range contents {
		id, owner := object.IDOf(live), ownerOf(live)
		own := slices.IndexFunc(plan.Removals, func(other *Removal) bool { return other.ID == id && !other.Disowned })
		switch {
		case owner != "" && owner != p.Deployment:
			removal.keep(fmt.Sprintf("deleting it would delete %s of the deployment %q", id, owner))
		case own >= 0 && plan.Removals[own].Action == report.Keep:
			removal.keep(fmt.Sprintf("deleting it would delete %s", id))
		case own >= 0:
		case !p.Consent.Has(consent.DeleteData):
			removal.keep(fmt.Sprintf("it still has instances, such as %s; %s to delete them too", id, consent.DeleteData.Remedy()))
		case removal.IsCRD() || p.awaitsOwnController(plan, live):
			undeclared = append(undeclared, live)
		}
		if removal.Action == report.Keep {
			return
		}
	}
	if removal.Undeclared = undeclared; removal.IsCRD() && len(undeclared) > 0 {
		removal.Reason = strings.TrimPrefix(fmt.Sprintf("%s; its instances go too, such as %s", removal.Reason, object.IDOf(undeclared[0])), "; ")
	}
}

// awaitsOwnController reports whether an object has a finalizer, and its CRD is the deployment's. So its controller probably is too.
func (p *Planner) awaitsOwnController(plan *Plan, live *unstructured.Unstructured) bool {
	id := object.IDOf(live)
	kind, _ := p.Client.Catalog().Kind(id.GroupKind())
	_, owned := plan.Owned[object.ID{Group: object.CRDKind().Group, Kind: object.CRDKind().Kind, Name: kind.Plural + "." + id.Group}]
	return owned && len(live.GetFinalizers()) > 0
}

// contents lists a CRD's instances, or the objects in a namespace.
func (p *Planner) contents(ctx context.Context, removal *Removal) (inside func(object.ID) bool, contents []*unstructured.Unstructured, err error) {
	if removal.IsNamespace() {
		contents, forbidden, err := p.scanAllowed(ctx, removal.Name, "")
		// A kind that may not be listed could hide another deployment's objects. A preview often has fewer rights than its up.
		if p.Writing {
			err = cmp.Or(err, forbidden)
		}
		return func(id object.ID) bool { return id.Namespace == removal.Name }, contents, err
	}
	for groupKind, kind := range p.Client.Catalog().Kinds() {
		if kind.Plural+"."+groupKind.Group == removal.Name {
			contents, err = p.Client.List(ctx, kube.Query{Kind: groupKind.WithVersion(""), Detail: kube.Metadata})
			return func(id object.ID) bool { return id.GroupKind() == groupKind }, contents, err
		}
	}
	// A CRD that serves no version can still have stored instances.
	crd, err := p.Client.Get(ctx, removal.ID, "", kube.FullObject)
	switch {
	case crd == nil || !wasEstablished(crd):
	case len(desired.DefinitionOf(&object.Object{Unstructured: crd}).Served) > 0:
		err = fmt.Errorf("the cluster does not serve %s at the moment", removal.Name)
	case !p.Consent.Has(consent.DeleteData):
		err = fmt.Errorf("%s serves no version; %s to delete it regardless", removal.Name, consent.DeleteData.Remedy())
	}
	return func(object.ID) bool { return false }, nil, err
}
