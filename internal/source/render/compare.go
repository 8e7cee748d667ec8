package render

import (
	"context"
	"slices"
)

// RenderLike renders the chart in order to compare it with an earlier output. It has that one's time, revision and
// generated values, so only what the chart and its values change comes out differently. If earlier is nil or a kustomization's, it is a plain install.
//
// The objects' Generated are the fields that a real upgrade would change as well.
func (c *Chart) RenderLike(ctx context.Context, env Env, earlier *Output) (*Output, error) {
	if earlier == nil || earlier.renderer == nil {
		return c.Render(ctx, env, nil, false)
	}
	old := new(*earlier.renderer)
	old.env.Worker, old.env.FindGenerated = env.Worker, false
	r, err := c.newRenderer(env, old.upgrade)
	if err != nil {
		return nil, err
	}
	r.now, r.keepsAll, r.env.FindGenerated = old.now, true, true
	before, err := r.decode(ctx, new(*earlier.Rendering))
	if err != nil {
		return nil, err
	}
	if r.inputs == old.inputs {
		return r.finish(ctx, before, earlier.Rendering)
	}
	reached, err := old.trace(ctx, before)
	if err != nil {
		return nil, err
	}
	before.Generated, before.ListsGenerated = slices.Clone(before.Generated), true
	for i, fields := range reached {
		before.Generated[i].Fields = keysOf(fields)
	}
	next, err := r.renderAnew(ctx, before.Revision, before)
	if err != nil {
		return nil, err
	}
	return r.finish(ctx, next, earlier.Rendering)
}
