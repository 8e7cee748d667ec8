package render

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"

	chart "helm.sh/helm/v4/pkg/chart/v2"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kdeploy/kdeploy/internal/object"
	"github.com/kdeploy/kdeploy/internal/object/fieldpath"
)

// Helm never changes a CRD from crds/, so its users update those in other ways, and the cluster can be ahead of the chart.
// An adoption must not set such a CRD back, nor may the runs after it.

// yieldingCRDs returns the value of Rendering.YieldingCRDs for an adoption. With the chart version that Helm has,
// all of them yield. With another, or with nil where Helm has no record, only those do that the installed CRD extends.
func (r *renderer) yieldingCRDs(ctx context.Context, deployed *chart.Chart) (map[string]string, error) {
	yielding := map[string]string{}
	for _, crd := range r.crds {
		if !crd.ID().IsCRD() {
			continue
		}
		if deployed == nil || !isSameVersion(r.chart, deployed) {
			live, err := r.cluster.get(ctx, query{APIVersion: crd.GetAPIVersion(), Kind: crd.GetKind(), Name: crd.GetName()})
			if err != nil && !apierrors.IsForbidden(err) { // the plan reports that
				return nil, err
			}
			if !extendsCRD(live, crd.Object) {
				continue
			}
		}
		yielding[crd.GetName()] = specDigest(crd)
	}
	return yielding, nil
}

// extendsCRD reports whether a CRD has every version and field of another, and more.
func extendsCRD(crd, other map[string]any) bool {
	has, otherHas := versionsAndFields(crd), versionsAndFields(other)
	return len(has) > len(otherHas) && !slices.ContainsFunc(otherHas, func(path string) bool {
		_, found := slices.BinarySearch(has, path)
		return !found
	})
}

// versionsAndFields returns sorted paths.
func versionsAndFields(crd map[string]any) (paths []string) {
	versions, _ := fieldpath.MustParse("spec.versions").First(crd)
	fieldpath.Walk(versions, func(at fieldpath.Path, _ any) bool {
		if len(at) == 1 || len(at) > 1 && at[len(at)-2].Key == "properties" {
			paths = append(paths, at.String())
		}
		return true
	})
	slices.Sort(paths)
	return paths
}

func markYielding(crds []*object.Object, yielding map[string]string) []*object.Object {
	for _, crd := range crds {
		digest, listed := yielding[crd.GetName()]
		crd.YieldsToInstalled = listed && crd.ID().IsCRD() && digest == specDigest(crd)
	}
	return crds
}

func specDigest(crd *object.Object) string {
	data, _ := json.Marshal(crd.Object["spec"]) // it was decoded from JSON or YAML
	return fmt.Sprintf("sha256:%x", sha256.Sum256(data))
}
