package render

import (
	"cmp"
	"context"
	"encoding/base64"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kdeploy/kdeploy/internal/object"
)

// Some charts print an object only in an upgrade, or once lookup finds another of their objects. An unchanged
// chart is not rendered again, so the run after the install renders it once more and adds just those objects.

// expectsUpgrade reports whether there is a cluster, and the chart can tell an upgrade from its install.
func (r *renderer) expectsUpgrade() bool {
	return r.env.Lookup != nil && slices.ContainsFunc([]string{"IsUpgrade", "IsInstall", "Release.Revision", "lookup"}, r.content.mentions)
}

// looksUpNewObject reports whether the chart may have looked for an object that this rendering adds.
func (r *renderer) looksUpNewObject(objects, deployed []*object.Object) bool {
	before := byID(deployed)
	for q := range r.cluster.used {
		if slices.ContainsFunc(objects, func(o *object.Object) bool { return before[o.ID()] == nil && r.finds(q, o) }) {
			return true
		}
	}
	return false
}

func (r *renderer) finds(q query, o *object.Object) bool {
	inNamespace := q.Namespace == "" || q.Namespace == cmp.Or(o.GetNamespace(), r.namespace())
	return o.GetKind() == q.Kind && inNamespace && (q.Name == "" || q.Name == o.GetName())
}

// predictUpgrade renders the upgrade as if the install's objects existed. Most charts print nothing more,
// and their next run then renders nothing.
func (r *renderer) predictUpgrade(ctx context.Context, install *draft) {
	certain := true
	upgrade, err := r.execute(ctx, install.Revision+1, true, func(ctx context.Context, q query) (map[string]any, error) {
		var own []any
		for _, o := range install.objects {
			if r.finds(q, o) {
				own = append(own, asStored(o))
			}
		}
		// To other kinds the cluster adds fields that the chart may be waiting for.
		certain = certain && (len(own) == 0 || q.Kind == "Secret" || q.Kind == "ConfigMap")
		if q.Name != "" && len(own) > 0 {
			return own[0].(map[string]any), nil
		}
		found, err := r.cluster.get(ctx, q)
		if items, _ := found["items"].([]any); len(own) > 0 {
			found = map[string]any{"items": slices.Concat(items, own)}
		}
		return found, err
	})
	if err != nil {
		return // the next run tries with the real objects
	}
	extra, _ := splitHooks(extraObjects(install.objects, upgrade.objects))
	install.Complete = certain && len(extra) == 0
	if len(extra) > 0 {
		var names []string
		for _, o := range extra {
			names = append(names, o.GetKind()+"/"+o.GetName())
		}
		install.warning = fmt.Sprintf("the chart prints %s only once it is installed; run `kdeploy up` a second time to complete it", summarize(names))
	}
}

// asStored moves a Secret's stringData into its data, as the API server does.
func asStored(o *object.Object) map[string]any {
	fields := o.DeepCopy().Object
	plain, _ := fields["stringData"].(map[string]any)
	delete(fields, "stringData")
	for key, value := range plain {
		text, _ := value.(string)
		// It fails only where data is no map, which validation reports.
		_ = unstructured.SetNestedField(fields, base64.StdEncoding.EncodeToString([]byte(text)), "data", key)
	}
	return fields
}

// completeInstall adds what only an upgrade prints. All else stays as it is, and so do its passwords.
func (r *renderer) completeInstall(ctx context.Context, install *draft) (*draft, error) {
	completed := &draft{Rendering: new(*install.Rendering), objects: install.objects}
	completed.Complete, completed.Templates = true, maps.Clone(install.Templates)
	upgrade, err := r.execute(ctx, install.Revision+1, true, r.cluster.use)
	switch {
	case isJobError(err):
		return completed, nil // such as a chart that upgrades only if it is given its passwords
	case err != nil:
		install.warning = "cannot tell whether an upgrade would add objects: " + err.Error()
		return install, ctx.Err()
	}
	extra := extraObjects(install.objects, upgrade.objects)
	if ordinary, _ := splitHooks(extra); len(ordinary) == 0 {
		return completed, nil
	}
	reached, err := r.trace(ctx, upgrade)
	if err != nil {
		return nil, err
	}
	// The added objects may share a generated value with the others, which only a whole upgrade keeps.
	if slices.ContainsFunc(slices.Concat(reached...), func(f *field) bool { return slices.Contains(extra, f.object) }) {
		return r.renderAnew(ctx, upgrade.Revision, install)
	}
	completed.Revision = upgrade.Revision
	if err := r.add(ctx, completed, extra); err != nil {
		return nil, err
	}
	for _, earlier := range install.Lookups {
		r.cluster.used[earlier.query] = true
	}
	completed.Lookups, err = r.cluster.record(ctx, completed.objects, r.crds)
	return completed, err
}
