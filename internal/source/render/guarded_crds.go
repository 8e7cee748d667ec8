package render

import (
	"context"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kdeploy/kdeploy/internal/object"
)

// rememberCRDs notes the CRDs that the templates have printed, in this run or in the stored rendering.
func (c *Chart) rememberCRDs(printed []*object.Object) {
	for _, o := range printed {
		if o.ID().IsCRD() {
			c.printedCRDs[o.GetName()] = append(c.printedCRDs[o.GetName()], apisOf(o)...)
		}
	}
}

// apisOf returns what a CRD adds to the capabilities.
func apisOf(crd *object.Object) []string {
	group, _, _ := unstructured.NestedString(crd.Object, "spec", "group")
	kind, _, _ := unstructured.NestedString(crd.Object, "spec", "names", "kind")
	value, _, _ := unstructured.NestedFieldNoCopy(crd.Object, "spec", "versions")
	versions, _ := value.([]any)
	var apis []string
	for _, item := range versions {
		version, _ := item.(map[string]any)
		name, _ := version["name"].(string)
		apis = append(apis, group+"/"+name, group+"/"+name+"/"+kind)
	}
	return apis
}

// lostCRDs returns the APIs, by CRD, that the templates once printed and that nothing declares any more.
func (r *renderer) lostCRDs(printed []*object.Object) map[string][]string {
	lost := maps.Clone(r.printedCRDs)
	for _, o := range slices.Concat(printed, r.crds) {
		if o.ID().IsCRD() {
			delete(lost, o.GetName())
		}
	}
	maps.DeleteFunc(lost, func(name string, _ []string) bool { return r.env.DeclaresCRD != nil && r.env.DeclaresCRD(name) })
	return lost
}

// keepGuardedCRDs adds the CRDs that the chart prints only while the cluster lacks them, with the rest of their
// templates' objects. Such a CRD would otherwise hide itself: from its own install, and from every upgrade.
func (r *renderer) keepGuardedCRDs(ctx context.Context, next *draft) error {
	lost := r.lostCRDs(next.objects)
	if len(lost) == 0 {
		return nil
	}
	without := *r
	without.caps = r.caps.Copy()
	hidden := slices.Concat(slices.Collect(maps.Values(lost))...)
	without.caps.APIVersions = slices.DeleteFunc(slices.Clone(r.caps.APIVersions), func(api string) bool { return slices.Contains(hidden, api) })
	other, err := without.execute(ctx, next.Revision, r.upgrade, func(ctx context.Context, q query) (map[string]any, error) {
		if _, isLost := lost[q.Name]; isLost && q.Kind == object.CRDKind().Kind {
			return nil, nil
		}
		return r.cluster.use(ctx, q)
	})
	if isJobError(err) {
		return nil // the chart needs these APIs, and leaves their CRDs to someone else
	} else if err != nil {
		return err
	}
	guarded := map[string]bool{}
	for _, o := range other.objects {
		if _, isLost := lost[o.GetName()]; isLost && o.ID().IsCRD() {
			guarded[o.Origin] = true
		}
	}
	extra := slices.DeleteFunc(extraObjects(next.objects, other.objects), func(o *object.Object) bool { return !guarded[o.Origin] })
	return r.add(ctx, next, extra)
}
