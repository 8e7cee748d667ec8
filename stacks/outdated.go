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
}

// Outdated lists the versions of the remote charts. If a repository fails, it returns the other charts with the error.
func Outdated(ctx context.Context, cfg *config.Config, opts Options) ([]ChartVersions, error) {
	charts, err := listCharts(ctx, cfg, opts)
	return publicCharts(cfg, charts, err)
}

// UpdateCharts is Outdated, and then moves each exact version to the newest, in the file that holds it, and the pin
// of each range to the newest that the range allows. It calls reload to load the edited files as cfg was loaded.
// It warns of the values that the new versions ignore.
func UpdateCharts(ctx context.Context, cfg *config.Config, reload func(context.Context) (*config.Config, error), opts Options) ([]ChartVersions, error) {
	charts, err := listCharts(ctx, cfg, opts)
	if err != nil {
		return publicCharts(cfg, charts, err)
	}
	warnings, needsLock, err := outdated.Update(ctx, cfg, charts)
	opts.warn(warnings)
	if err != nil {
		return publicCharts(cfg, charts, err)
	}
	// An edited variable can also have changed the address of another source, which then needs a pin.
	edited, err := reload(ctx)
	if err == nil && (needsLock || !slices.EqualFunc(cfg.Sources, edited.Sources, sameAddresses)) {
		build := opts.desired()
		build.Only, build.Pin, build.KeepPins, build.SkipValuesReview = nil, true, true, true
		_, err = renderOffline(ctx, edited, opts, build)
	}
	for _, c := range charts {
		if edited != nil && c.Updated != "" {
			opts.warn(desired.ReviewUpdate(ctx, edited, c.Source, cmp.Or(c.Pinned, c.Version)))
		}
	}
	return publicCharts(cfg, charts, fault.Prefix("the config is updated, and cluster.lock is not whole yet: ", err))
}

func listCharts(ctx context.Context, cfg *config.Config, opts Options) ([]*outdated.Chart, error) {
	if opts.Offline {
		return nil, errors.New("outdated has to reach the repositories; run it without --offline")
	}
	return outdated.List(ctx, cfg, opts.Only)
}

func sameAddresses(a, b config.Source) bool {
	return a.Kustomize == b.Kustomize && a.Chart == b.Chart && slices.Equal(a.Files, b.Files) && slices.Equal(a.ValuesFiles, b.ValuesFiles)
}

// publicCharts masks the config's secrets in the charts and in err.
func publicCharts(cfg *config.Config, charts []*outdated.Chart, err error) ([]ChartVersions, error) {
	mask := &redact.Mask{}
	mask.Add(cfg.Secrets()...)
	var public []ChartVersions
	for _, c := range charts {
		public = append(public, ChartVersions{c.Source, mask.Text(c.Chart), c.Version, c.Pinned, c.Allowed, c.Newest, c.Updated, c.AlsoUpdated})
	}
	return public, fault.Masked(err, mask.Text)
}
