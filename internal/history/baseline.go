package history

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/kdeploy/kdeploy/config"
	"github.com/kdeploy/kdeploy/internal/object"
	"github.com/kdeploy/kdeploy/internal/plan"
	"github.com/kdeploy/kdeploy/internal/source/desired"
	"github.com/kdeploy/kdeploy/internal/state/inventory"
)

// AddBaseline adds the sources of a deployment that has no history, from the live fields that kdeploy owns.
// The state has only digests of what was declared, so the present config and its plan supply the rest.
func (s *Snapshot) AddBaseline(ctx context.Context, planner *plan.Planner, p *plan.Plan) (objects int, _ error) {
	steps := map[object.ID]*plan.Step{}
	for _, step := range p.Steps {
		steps[step.Entry.ID] = step
	}
	entries := inventory.Select(p.Owned, func(e inventory.Entry) bool { return !e.IsCRD() && e.Source != "" })
	lives, err := planner.ReadOwned(ctx, entries)
	if err != nil {
		return 0, fmt.Errorf("record what is deployed as the first revision: %w", err)
	}
	sources, manifests := map[string]*desired.Source{}, map[string][]manifest{}
	for _, name := range planner.Inventory.Sources() {
		sources[name] = s.baselineSource(name)
	}
	for _, entry := range entries {
		source, step, live := sources[entry.Source], steps[entry.ID], lives[entry.ID]
		source.Depth = max(source.Depth, entry.Depth)
		switch {
		case entry.Implicit:
			source.Config.Namespace, source.Config.CreateNamespace = entry.Name, nil
		case step != nil && step.Digest() == entry.ManifestDigest:
			// It is known to be what was declared, also where somebody has edited or deleted the object since.
			manifests[entry.Source] = append(manifests[entry.Source], manifestOf(step))
		case live != nil:
			o := &object.Object{}
			if step != nil {
				*o = *step.Object
			}
			o.Unstructured = live
			manifests[entry.Source] = append(manifests[entry.Source], manifest{Object: o})
			source.Secrets = append(source.Secrets, plan.SecretsAt(live, entry.SecretPaths)...)
		}
	}
	if err := addDeployedReleases(ctx, planner, sources); err != nil {
		return 0, err
	}
	names := slices.Sorted(maps.Keys(sources))
	for _, name := range names {
		source := sources[name]
		source.AfterApply = slices.DeleteFunc(slices.Clone(names), func(other string) bool { return sources[other].Depth >= source.Depth })
		if objects += len(manifests[name]); len(manifests[name]) > 0 || source.Release != nil {
			s.add(source, manifests[name])
		}
	}
	return objects, nil
}

func (s *Snapshot) baselineSource(name string) *desired.Source {
	given := config.Source{Name: name}
	if i := slices.IndexFunc(s.config.Sources, func(source config.Source) bool { return source.Name == name }); i >= 0 {
		given = s.config.Sources[i]
	}
	given.Chart, given.CreateNamespace = "", new(false)
	source := desired.NewSource(s.config, given)
	source.After, source.Conditions = given.Needs, nil
	return source
}

func addDeployedReleases(ctx context.Context, planner *plan.Planner, sources map[string]*desired.Source) error {
	for key, record := range planner.Inventory.Releases {
		source := sources[record.Source]
		source.Config.Namespace, source.Config.Release, _ = strings.Cut(key, "/")
		deployed, hooks, secrets, err := planner.Releases.Deployed(ctx, source.Config, record.DeployedDigest)
		if err != nil {
			return err
		}
		source.Release, source.Hooks, source.Secrets = deployed, hooks, append(source.Secrets, secrets...)
	}
	return nil
}
