package stacks

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/kdeploy/kdeploy/config"
	"github.com/kdeploy/kdeploy/internal/fault"
	"github.com/kdeploy/kdeploy/internal/redact"
	"github.com/kdeploy/kdeploy/internal/source/desired"
	"github.com/kdeploy/kdeploy/internal/upkeep/outdated"
	"github.com/kdeploy/kdeploy/stacks/report"
)

// ChartVersions are the versions of one source's remote chart.
type ChartVersions struct {
	Source string `json:"source"`
	Chart  string `json:"chart"`
	// Version is the config's, which may be a range.
	Version string `json:"version"`
	// Pinned is the one in cluster.lock.
	Pinned string `json:"pinned"`
	// Allowed is the newest that Version allows.
	Allowed string `json:"allowed"`
	Newest  string `json:"newest"`
	// Updated is the one to which UpdateCharts has moved the source.
	Updated string `json:"updated,omitempty"`
	// AlsoUpdated names the other environments that share the version and so have moved too.
	AlsoUpdated []string `json:"alsoUpdated,omitempty"`
	// Environments are those in which the source has these versions.
	Environments []string `json:"environments,omitempty"`
}

// Outdated is OutdatedAll for one environment.
func Outdated(ctx context.Context, cfg *config.Config, opts Options) ([]ChartVersions, error) {
	return OutdatedAll(ctx, []*config.Config{cfg}, opts)
}

// OutdatedAll lists the versions of the remote charts in a config's environments. If a repository fails, it returns
// the other charts with the error.
func OutdatedAll(ctx context.Context, configs []*config.Config, opts Options) ([]ChartVersions, error) {
	charts, err := listCharts(ctx, configs, opts)
	return publicCharts(configs, charts, err)
}

// UpdateCharts is UpdateAllCharts for one environment, and drops no pin.
func UpdateCharts(ctx context.Context, cfg *config.Config, reload func(context.Context) (*config.Config, error), opts Options) ([]ChartVersions, error) {
	opts.KeepPins = true
	return UpdateAllCharts(ctx, []*config.Config{cfg}, func(ctx context.Context) ([]*config.Config, error) {
		edited, err := reload(ctx)
		return []*config.Config{edited}, err
	}, opts)
}

// UpdateAllCharts is OutdatedAll, and then moves each exact version to the newest, in the file that holds it, and the pin
// of each range to the newest that the range allows. It calls reload to load the edited files as the configs were loaded.
// It warns of the values that the new versions ignore, and drops pins as PinAll does.
func UpdateAllCharts(ctx context.Context, configs []*config.Config, reload func(context.Context) ([]*config.Config, error), opts Options) ([]ChartVersions, error) {
	charts, err := listCharts(ctx, configs, opts)
	if err != nil {
		return publicCharts(configs, charts, err)
	}
	warnings, needsLock, err := outdated.Update(ctx, configs, charts, lockOf(configs[0]))
	opts.warn(distinct(warnings))
	if err != nil {
		return publicCharts(configs, charts, err)
	}
	edited, err := reload(ctx)
	if err == nil {
		// An edited variable can also have changed the address of another source, which then needs a pin.
		err = completeLock(ctx, edited, opts, needsLock || !slices.EqualFunc(configs, edited, haveSameAddresses))
		opts.warn(reviewUpdates(ctx, edited, charts))
	}
	return publicCharts(configs, charts, fault.Prefix("the config is updated, and cluster.lock is not whole yet: ", err))
}

// completeLock adds the pins that are missing and drops the unused ones. It moves none.
func completeLock(ctx context.Context, configs []*config.Config, opts Options, lacksPins bool) error {
	mayDrop := opts.mayDropPins(configs)
	if !lacksPins && !mayDrop {
		return nil
	}
	options := lockOf(configs[0])
	options.Pin, options.KeepPins = true, true
	_, err := pin(ctx, configs, Options{KeepPins: !mayDrop, OnEvent: opts.OnEvent}, options)
	if lacksPins || ctx.Err() != nil {
		return err
	}
	for _, problem := range fault.List(err) {
		opts.emit(report.Event{Stage: report.StageWarning, Message: "cluster.lock keeps its unused pins: " + problem.Message})
	}
	return nil
}

func reviewUpdates(ctx context.Context, edited []*config.Config, charts []*outdated.Chart) (warnings []string) {
	for _, cfg := range edited {
		for _, c := range charts {
			if c.Updated != "" && c.Config.Environment == cfg.Environment {
				warnings = append(warnings, desired.ReviewUpdate(ctx, cfg, c.Source, cmp.Or(c.Pinned, c.Version))...)
			}
		}
	}
	return distinct(warnings)
}

func listCharts(ctx context.Context, configs []*config.Config, opts Options) ([]*outdated.Chart, error) {
	if opts.Offline {
		return nil, errors.New("outdated has to reach the repositories; run it without --offline")
	}
	if err := checkOneConfig(configs); err != nil {
		return nil, err
	}
	selected, err := opts.selectedIn(ctx, configs)
	if err != nil {
		return nil, err
	}
	return outdated.List(ctx, configs, selected)
}

func haveSameAddresses(a, b *config.Config) bool {
	return slices.EqualFunc(a.Sources, b.Sources, func(a, b config.Source) bool {
		return a.Kustomize == b.Kustomize && a.Chart == b.Chart && slices.Equal(a.Files, b.Files) && slices.Equal(a.ValuesFiles, b.ValuesFiles)
	})
}

// publicCharts lists a source once for all the environments that agree on it. It masks the configs' secrets in the charts and in err.
func publicCharts(configs []*config.Config, charts []*outdated.Chart, err error) ([]ChartVersions, error) {
	mask := &redact.Mask{}
	for _, cfg := range configs {
		mask.Add(cfg.Secrets()...)
	}
	var public []ChartVersions
	for _, c := range charts {
		chart := mask.Text(c.Chart)
		i := slices.IndexFunc(public, func(p ChartVersions) bool {
			return p.Source == c.Source && p.Chart == chart && p.Version == c.Version && p.Pinned == c.Pinned &&
				p.Allowed == c.Allowed && p.Newest == c.Newest && p.Updated == c.Updated
		})
		if i < 0 {
			i, public = len(public), append(public, ChartVersions{
				Source: c.Source, Chart: chart, Version: c.Version, Pinned: c.Pinned, Allowed: c.Allowed, Newest: c.Newest, Updated: c.Updated,
			})
		}
		public[i].AlsoUpdated = distinct(append(public[i].AlsoUpdated, c.AlsoUpdated...))
		if c.Config.Environment != "" {
			public[i].Environments = append(public[i].Environments, c.Config.Environment)
		}
	}
	return public, fault.Masked(err, mask.Text)
}
