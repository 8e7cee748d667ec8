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
// leave out, because an output says where their inputs are.
func Fetch(ctx context.Context, cfg *config.Config, fetcher *fetch.Fetcher, mask *redact.Mask, names []string) (unlocated []string, _ error) {
	cfg = addressesOf(cfg)
	defer func() { mask.Add(cfg.Secrets()...) }()
	b := &builder{Set: newSet(cfg, mask, nil), config: cfg, fetcher: fetcher}
	b.work = slices.DeleteFunc(b.withObjects(), func(source *Source) bool { return !slices.Contains(names, source.Name) })
	env := b.newEnv()
	defer env.Worker.Close()
	err := b.eachSource(func(source *Source) error {
		if _, err := source.resolveOutputs(cfg, b.opts.Outputs.Reader(mask)); err != nil {
			return err
		}
		if source.Waiting = lacksLocation(source.Config); source.Waiting {
			return nil
		}
		return render.Fetch(ctx, env, source.Config)
	})
	for _, source := range b.work {
		if source.Waiting {
			unlocated = append(unlocated, source.Name)
		}
	}
	return unlocated, err
}

// addressesOf returns the config without the settings that only rendering uses, so that their expressions are not resolved.
func addressesOf(cfg *config.Config) *config.Config {
	bare := *cfg
	bare.Sources, bare.Transforms = slices.Clone(cfg.Sources), nil
	for i := range bare.Sources {
		source := &bare.Sources[i]
		source.Values, source.Transforms, source.Outputs, source.Wait = nil, nil, nil, nil
	}
	return &bare
}
