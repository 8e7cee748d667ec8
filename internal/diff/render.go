package diff

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/kdeploy/kdeploy/config"
	"github.com/kdeploy/kdeploy/internal/fault"
	"github.com/kdeploy/kdeploy/internal/redact"
	"github.com/kdeploy/kdeploy/internal/sandbox"
	"github.com/kdeploy/kdeploy/internal/selection"
	"github.com/kdeploy/kdeploy/internal/source/desired"
	"github.com/kdeploy/kdeploy/stacks/report"
)

// side is what one tree renders to. It has no config and no sources where the tree lacks the environment.
type side struct {
	*desired.Set
	config *config.Config
	// err is why nothing could be rendered.
	err error
}

// Compare reports on one environment, also when it fails. It adds the secrets of both sides to mask, which the error has not been through.
func (c *Comparison) Compare(ctx context.Context, environment string, build desired.Options, mask *redact.Mask) (*report.Report, error) {
	r := report.New("")
	r.Base, r.Environment, r.Configs = c.base, environment, slices.Clone(c.Configs)
	load := c.Load
	load.Environment = environment
	cfg, err := c.new.load(ctx, load)
	if err != nil {
		return r, err
	}
	baseConfig, baseErr := c.old.load(ctx, load)
	both := withSourcesOfBoth(baseConfig, cfg)
	only, err := build.Selection.Names(c.new.sandbox.Enter(ctx), both, selection.NamesOf(both.Sources))
	if r.Deployment = both.Name; errors.Is(err, selection.ErrOnlyElsewhere) {
		r.Warnings = append(r.Warnings, err.Error())
		return r, nil
	} else if err != nil {
		return r, err
	}
	// Both sides render every source, since an object may have moved to or from one that is not selected.
	selects := func(source string) bool { return len(only) == 0 || slices.Contains(only, source) }

	past, present := build, build
	past.Past, past.SkipValuesReview = true, true
	past.Tolerates = func(*desired.Source, error) bool { return true }
	charts := c.old.chartsOutside(baseConfig)
	base := sync.OnceValue(func() side {
		if baseErr != nil {
			return side{Set: &desired.Set{}, err: baseErr}
		}
		return c.old.allowing(charts).render(ctx, baseConfig, past, mask)
	})
	go base()
	present.Like = func() *desired.Set { return base().Set }
	present.Tolerates = func(source *desired.Source, err error) bool {
		return !selects(source.Name) || errors.Is(err, sandbox.ErrDenied) || hasUntriedStandIn(source, base().Source(source.Name))
	}
	after := c.new.allowing(charts).render(ctx, cfg, present, mask)
	before := base()

	if cfg != nil {
		r.Configs = cfg.Files
	}
	if err := cmp.Or(ctx.Err(), after.err); err != nil {
		return r, err
	}
	b := &reportBuilder{Report: r, comparison: c, before: before, after: after, selects: selects, mask: mask}
	b.build()
	return r, nil
}

func (t tree) render(ctx context.Context, cfg *config.Config, opts desired.Options, mask *redact.Mask) side {
	rendered := side{Set: &desired.Set{}, config: cfg}
	if cfg == nil {
		return rendered
	}
	rendered.err = fault.CatchPanic(func() error {
		set, err := desired.Build(t.sandbox.Enter(ctx), cfg, nil, mask, opts)
		rendered.Set = cmp.Or(set, rendered.Set)
		return err
	})
	return rendered
}

// hasUntriedStandIn reports whether a stand-in may be why a source fails. One that it has rendered with at the base is not.
func hasUntriedStandIn(source, atBase *desired.Source) bool {
	return slices.ContainsFunc(source.StandIns, func(standIn string) bool {
		return atBase == nil || atBase.Waiting || !slices.Contains(atBase.StandIns, standIn)
	})
}

// Sources returns a config with an environment's sources on both sides. A side that cannot be read adds none, and Compare reports it.
func (c *Comparison) Sources(ctx context.Context, environment string) *config.Config {
	load := c.Load
	load.Environment = environment
	before, _ := c.old.load(ctx, load)
	after, _ := c.new.load(ctx, load)
	return withSourcesOfBoth(before, after)
}

// withSourcesOfBoth returns the later config, with the sources that only the earlier has. Either may be nil.
func withSourcesOfBoth(before, after *config.Config) *config.Config {
	both := *cmp.Or(after, before, &config.Config{})
	names := selection.NamesOf(both.Sources)
	for _, source := range cmp.Or(before, &config.Config{}).Sources {
		if !slices.Contains(names, source.Name) {
			both.Sources = append(slices.Clip(both.Sources), source)
		}
	}
	return &both
}

// sourceNames are in the config's order, followed by those that only the base has.
func sourceNames(before, after side) (names []string) {
	for _, source := range slices.Concat(after.Sources, before.Sources) {
		if !slices.Contains(names, source.Name) {
			names = append(names, source.Name)
		}
	}
	return names
}
