package desired

import (
	"context"
	"path/filepath"
	"slices"

	"github.com/kdeploy/kdeploy/config"
	"github.com/kdeploy/kdeploy/internal/redact"
	"github.com/kdeploy/kdeploy/internal/secretstore"
	"github.com/kdeploy/kdeploy/internal/source/fetch"
	"github.com/kdeploy/kdeploy/internal/source/render"
)

// ReviewUpdate returns the warnings about the values of a source whose chart has moved on from an earlier version.
// It reads no other source, and takes placeholders for outputs. A chart that cannot be read is left for the next run to report.
func ReviewUpdate(ctx context.Context, cfg *config.Config, name, earlierVersion string) []string {
	b := &builder{Set: newSet(cfg, &redact.Mask{}, nil), config: cfg, opts: Options{Secrets: secretstore.Logins}}
	source := b.Source(name)
	if source == nil || len(source.Config.Values)+len(source.Config.ValuesFiles) == 0 {
		return nil
	}
	env := b.newEnv()
	defer env.Worker.Close()
	probe, err := b.resolve(ctx, source)
	if err != nil {
		return nil
	}
	if env.Fetcher, err = fetch.New(fetch.Options{LockFile: filepath.Join(cfg.Dir, "cluster.lock")}); err != nil {
		return nil
	}
	defer env.Fetcher.Close()
	env.Evaluate = probe.evaluate
	if source.load(ctx, env) != nil || b.findShortSecrets(ctx, env, source, probe) != nil {
		return nil
	}
	b.Warnings = nil
	b.warnOfValues(source, source.chart.ReviewUpdate(ctx, env, chartAt(ctx, env, source.Config, earlierVersion)))
	b.mask.Add(slices.Concat(cfg.Secrets(), source.chart.Secrets())...)
	for i, warning := range b.Warnings {
		b.Warnings[i] = b.mask.Message(warning)
	}
	return b.Warnings
}

// chartAt reads another version of a source's chart, which cluster.lock need not have. It returns nil if that fails.
func chartAt(ctx context.Context, env render.Env, source config.Source, version string) *render.Chart {
	var err error
	if env.Fetcher, err = fetch.New(fetch.Options{}); err != nil {
		return nil
	}
	defer env.Fetcher.Close()
	source.Version = version
	chart, _ := render.LoadChart(ctx, env, source)
	return chart
}

func (b *builder) warnOfValues(source *Source, review *render.ValuesReview) {
	secrets := slices.Concat(b.config.Secrets(), source.Uses.Secrets, source.derived)
	b.warn(source, source.chart.ValueWarnings(review, b.config, secrets)...)
}
