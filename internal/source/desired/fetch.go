package desired

import (
	"context"
	"slices"

	"github.com/kdeploy/kdeploy/config"
	"github.com/kdeploy/kdeploy/internal/redact"
	"github.com/kdeploy/kdeploy/internal/source/fetch"
	"github.com/kdeploy/kdeploy/internal/source/render"
)

// Fetch gets the remote inputs of the named sources, and renders nothing. It returns those sources that it has to
// leave out, because an output or a secret that is not at hand says where their inputs are.
func Fetch(ctx context.Context, cfg *config.Config, fetcher *fetch.Fetcher, mask *redact.Mask, names []string) (unlocated []string, _ error) {
	defer func() { mask.Add(cfg.Secrets()...) }()
	b := &builder{Set: newSet(cfg, mask, nil), config: cfg, fetcher: fetcher}
	b.work = slices.DeleteFunc(b.withObjects(), func(source *Source) bool { return !slices.Contains(names, source.Name) })
	env := b.newEnv()
	defer env.Worker.Close()
	err := b.eachSource(func(source *Source) error {
		resolved, err := cfg.ResolveAddress(ctx, source.Name, mask)
		if source.Waiting = !resolved.IsLocated(); err != nil || source.Waiting {
			return err
		}
		source.configure(resolved.Source)
		env := env
		env.Evaluate = resolved.Evaluate // for the addresses in a kustomization
		return resolved.WithUnreadSecrets(render.Fetch(ctx, env, source.Config))
	})
	for _, source := range b.work {
		if source.Waiting {
			unlocated = append(unlocated, source.Name)
		}
	}
	return unlocated, err
}
