package desired

import (
	"context"
	"slices"

	"github.com/kdeploy/kdeploy/config"
	"github.com/kdeploy/kdeploy/internal/object"
	"github.com/kdeploy/kdeploy/internal/release"
	"github.com/kdeploy/kdeploy/internal/source/render"
)

// loadKustomization builds one without charts. Unless it is handed over, one with charts becomes a release, and waits for buildKustomization.
func (s *Source) loadKustomization(ctx context.Context, env render.Env) error {
	k, err := render.LoadKustomization(ctx, env, s.Config)
	if err != nil {
		return err
	}
	if s.Secrets = k.Secrets(); k.HasCharts() && s.HandedOver == nil {
		s.kustomization, s.Release, s.Objects = k, release.New(s.Config), k.CRDs()
		return nil
	}
	output, err := k.Build(ctx, env, render.Deployed{})
	if err == nil {
		s.Objects = output.Objects
	}
	return err
}

func (b *builder) buildKustomization(ctx context.Context, env render.Env, source *Source) (*render.Output, error) {
	if b.live != nil {
		source.Release.Forced = slices.Contains(b.opts.Upgrade, source.Name)
		return release.NewManager(b.live).Build(ctx, source.Release, source.kustomization, env, func(objects []*object.Object) (bool, error) {
			return b.anyExists(ctx, source, objects)
		})
	}
	if earlier := b.earlierOutput(source); earlier != nil {
		return source.kustomization.BuildLike(ctx, env, earlier)
	}
	return source.kustomization.Build(ctx, env, render.Deployed{})
}

// mayHaveChart is true for a kustomization that has not been built yet.
func (s *Source) mayHaveChart() bool {
	return s.Release != nil || s.Config.Kind() == config.KustomizeSource && len(s.Objects) == 0
}
