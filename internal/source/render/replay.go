package render

import (
	"context"
	"fmt"
	"slices"

	release "helm.sh/helm/v4/pkg/release/v1"

	"github.com/kdeploy/kdeploy/internal/object"
	"github.com/kdeploy/kdeploy/internal/object/fieldpath"
)

// Replay is a chart's rendering beside the manifest that Helm has stored of it. Both include the hooks, and neither has the crds/ folder.
type Replay struct {
	// Printed are the chart's objects. Their Generated are the fields that can differ between two of Helm's own
	// renderings: with a random value, the time, the revision or a lookup.
	Printed []*object.Object
	InHelm  []*object.Object
	// Occasional are the objects that only some of those renderings have.
	Occasional []*object.Object
}

// Replay renders the chart as Helm did for a release: at its revision, and with the generated values that its manifest shows.
func (c *Chart) Replay(ctx context.Context, env Env, deployed *release.Release) (*Replay, error) {
	if isSameVersion(c.chart, deployed.Chart) {
		// Labels show the digest that Flux has added to the version.
		c = new(*c)
		c.chart = new(*c.chart)
		c.chart.Metadata = new(*c.chart.Metadata)
		c.chart.Metadata.Version = deployed.Chart.Metadata.Version
	}
	env.FindGenerated = true
	r, err := c.newRenderer(env, deployed.Version > 1)
	if err != nil {
		return nil, err
	}
	r.keepsAll = true
	stored := &Rendering{Helm: helmMajor}
	for template, document := range documentsOf(deployed) {
		stored.addDocument(template, document)
	}
	inHelm, err := r.decode(ctx, stored)
	if err != nil {
		return nil, fmt.Errorf("the manifest that Helm has stored: %w", err)
	}
	c.rememberCRDs(inHelm.objects)
	printed, err := r.renderAnew(ctx, deployed.Version, inHelm)
	if err != nil {
		return nil, err
	}
	for o, paths := range printed.pathsOf(printed.lost) {
		o.Generated = append(o.Generated, paths...)
	}

	replay := &Replay{Printed: printed.objects, InHelm: inHelm.objects}
	findNothing := func(context.Context, query) (map[string]any, error) { return nil, nil }
	compareWith := func(revision int, lookup func(context.Context, query) (map[string]any, error)) error {
		other, err := r.offering(printed.Generated).execute(ctx, revision, revision > 1, lookup)
		if err == nil {
			replay.noteVariation(other.objects)
		} else if !isJobError(err) { // Helm cannot have stored a rendering that fails
			return err
		}
		return nil
	}
	if err := compareWith(1, findNothing); err != nil {
		return nil, err
	}
	return replay, compareWith(deployed.Version+1, r.cluster.get)
}

// noteVariation marks all that another rendering of the same chart and values has differently.
func (p *Replay) noteVariation(others []*object.Object) {
	unpaired := slices.Clone(others)
	for _, o := range p.Printed {
		twin := slices.IndexFunc(unpaired, func(other *object.Object) bool { return other.Origin == o.Origin && other.ID() == o.ID() })
		if twin < 0 {
			p.Occasional = append(p.Occasional, o)
			continue
		}
		for _, change := range fieldpath.Diff(o.Object, unpaired[twin].Object) {
			o.Generated = append(o.Generated, change.Path)
		}
		unpaired = slices.Delete(unpaired, twin, twin+1)
	}
	p.Occasional = append(p.Occasional, unpaired...)
}
