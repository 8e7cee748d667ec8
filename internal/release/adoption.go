package release

import (
	"context"
	"slices"
	"strings"

	"github.com/kdeploy/kdeploy/internal/object"
	"github.com/kdeploy/kdeploy/internal/object/fieldpath"
	"github.com/kdeploy/kdeploy/internal/release/helmstore"
	"github.com/kdeploy/kdeploy/internal/source/render"
)

// findInstalled reports whether a release that the state does not know is in the cluster, and returns Helm's record if there is one.
// A record alone does not count, since it can outlive its objects.
func (m *Manager) findInstalled(ctx context.Context, r *Release, chart *render.Chart, printed []*object.Object,
	anyExists func([]*object.Object) bool) (installed bool, _ *helmstore.Release, _ error) {
	if installed = anyExists(printed); !installed && !chart.UsesRevision() {
		return false, nil, nil
	}
	namespace, name, _ := strings.Cut(r.key, "/")
	inHelm, err := helmstore.Find(ctx, m.session.Client, namespace, name)
	if err != nil {
		return false, nil, err
	}
	if !installed && inHelm != nil {
		// All the objects may be named after Helm's revision.
		objects, _ := inHelm.Objects(ctx) // a manifest that cannot be decoded shows nothing as installed
		if installed = anyExists(objects); !installed {
			return false, nil, nil
		}
	}
	return installed, inHelm, nil
}

// adoptsUnchanged reports whether the run takes Helm's objects over as they are. Helm has run the hooks for those already.
func (r *Release) adoptsUnchanged(transformed []*object.Object) bool {
	isEdited := func(o *object.Object) bool { return len(o.Edited) > 0 && !o.ID().IsCRD() && !r.isAsInHelm(o) }
	return r.inHelm != nil && r.rendering.FromHelm && !slices.ContainsFunc(transformed, isEdited)
}

// isAsInHelm reports whether Helm's manifest has the same object, perhaps without its namespace.
func (r *Release) isAsInHelm(o *object.Object) bool {
	return slices.ContainsFunc(r.helmObjects, func(inHelm *object.Object) bool {
		if inHelm.GetKind() != o.GetKind() || inHelm.GetName() != o.GetName() {
			return false
		}
		placed := inHelm.DeepCopy()
		if placed.GetNamespace() == "" || o.GetNamespace() == "" {
			placed.SetNamespace(o.GetNamespace())
		}
		return len(fieldpath.Diff(placed.Object, o.Object)) == 0
	})
}
