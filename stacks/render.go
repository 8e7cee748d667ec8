package stacks

import (
	"context"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kdeploy/kdeploy/config"
	"github.com/kdeploy/kdeploy/internal/secretstore"
	"github.com/kdeploy/kdeploy/internal/selection"
	"github.com/kdeploy/kdeploy/internal/source/desired"
	"github.com/kdeploy/kdeploy/stacks/report"
)

// Manifest is an object or a hook, after the transforms.
type Manifest struct {
	*unstructured.Unstructured
	Source string
	// Origin is the file or the template that it came from.
	Origin string
}

// Render returns the sources' objects and hooks, without a cluster. Secrets are masked unless ShowSecrets is set.
func Render(ctx context.Context, cfg *config.Config, opts Options) ([]Manifest, error) {
	set, err := renderOffline(ctx, cfg, opts, secretstore.All)
	if err != nil {
		return nil, err
	}
	var manifests []Manifest
	for _, o := range set.Manifests(opts.ShowSecrets) {
		manifests = append(manifests, Manifest{o.Unstructured, o.Source, o.Origin})
	}
	return manifests, nil
}

func renderOffline(ctx context.Context, cfg *config.Config, opts Options, secrets secretstore.Need) (_ *desired.Set, err error) {
	if err := cfg.Validate(); err != nil {
		return nil, err
	}
	build := opts.desired()
	build.Secrets = secrets
	if build.Only, err = build.Selection.Names(ctx, cfg, selection.NamesOf(cfg.Sources)); err != nil {
		return nil, err
	}
	opts.emit(report.Event{Stage: report.StageRendering})
	set, err := desired.Offline(ctx, cfg, build)
	if err != nil {
		return nil, err
	}
	opts.warn(set.Warnings)
	return set, nil
}
