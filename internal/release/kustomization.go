package release

import (
	"context"

	"github.com/kdeploy/kdeploy/internal/object"
	"github.com/kdeploy/kdeploy/internal/source/render"
)

// Build is Render for a kustomization with helmCharts, which is one release whatever the number of its charts.
// Exists reports whether the cluster has one of the objects.
func (m *Manager) Build(ctx context.Context, r *Release, k *render.Kustomization, env render.Env, exists func([]*object.Object) (bool, error)) (*render.Output, error) {
	if err := m.ReadStored(ctx, r); err != nil {
		return nil, err
	}
	record, recorded := m.record(r.key)
	deployed := render.Deployed{Rendering: r.before.Rendering, Exists: exists}
	if record.DeployedDigest == "" {
		deployed.Installing = r.before.Installing
	}
	env.Regenerate = r.Forced
	output, err := k.Build(ctx, env, deployed)
	if err != nil {
		return nil, err
	}
	r.upgrade = record.Installed || !recorded && len(output.Installing) < len(output.Rendering.Charts)
	r.rendering, r.rerendered, r.installing = output.Rendering, output.Rendering != r.before.Rendering, output.Installing
	return output, nil
}
