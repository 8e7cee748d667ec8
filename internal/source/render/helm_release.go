package render

import (
	"context"
	"fmt"
	"slices"
	"strings"

	release "helm.sh/helm/v4/pkg/release/v1"
	"sigs.k8s.io/yaml"

	"github.com/kdeploy/kdeploy/internal/object"
)

// FromTemplates leaves out the objects of the crds/ folders. Helm would delete those at its next upgrade if its manifest had them.
func (c *Chart) FromTemplates(objects []*object.Object) []*object.Object {
	inFolder := map[string]bool{}
	for _, crd := range c.crds {
		inFolder[crd.Origin] = true
	}
	return slices.DeleteFunc(slices.Clone(objects), func(o *object.Object) bool { return inFolder[o.Origin] })
}

// HelmRelease describes a rendering as Helm would store it. Its objects and hooks are as the transforms
// have left them, like those of a release with a post-renderer.
func (c *Chart) HelmRelease(ctx context.Context, rendering *Rendering, objects []*object.Object, hooks []Hook) (*release.Release, error) {
	stored := &release.Release{
		Name: c.releaseName(), Namespace: c.namespace(), Version: rendering.Revision,
		Chart: c.chart, Config: c.values, Info: &release.Info{Notes: rendering.Notes},
	}
	var manifest strings.Builder
	for _, o := range objects {
		text, err := yaml.Marshal(o.Object)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", o.ID(), err)
		}
		fmt.Fprintf(&manifest, "---\n# Source: %s\n%s", strings.Join(strings.Fields(o.Origin), " "), text)
	}
	stored.Manifest = manifest.String()

	tests, _ := rendering.Tests(ctx, c.src.Name, c.releaseName()) // a broken test stops no deployment
	tests = slices.DeleteFunc(tests, func(test Hook) bool { return isDeployed(test.Object.Unstructured) })
	for _, hook := range slices.Concat(hooks, tests) {
		text, err := yaml.Marshal(hook.Object.Object)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", hook.Object.ID(), err)
		}
		stored.Hooks = append(stored.Hooks, &release.Hook{
			Name: hook.Object.GetName(), Kind: hook.Object.GetKind(), Path: hook.Object.Origin, Manifest: string(text), Weight: hook.Weight,
			Events:            converted[release.HookEvent](allEvents(hook.Object.Unstructured)),
			DeletePolicies:    converted[release.HookDeletePolicy](hook.DeletePolicies),
			OutputLogPolicies: converted[release.HookOutputLogPolicy](annotationList(hook.Object.Unstructured, release.HookOutputLogAnnotation)),
		})
	}
	return stored, nil
}

func converted[T ~string](texts []string) (values []T) {
	for _, text := range texts {
		values = append(values, T(text))
	}
	return values
}
