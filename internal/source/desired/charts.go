package desired

import (
	"context"
	"slices"
	"sync"

	"github.com/kdeploy/kdeploy/internal/fault"
	"github.com/kdeploy/kdeploy/internal/object"
	"github.com/kdeploy/kdeploy/internal/source/render"
)

// renderCharts renders every chart once. A chart that prints a CRD only where it is missing leaves it to any
// other source that declares it. Later passes go one by one from the end, so that of two such charts the first keeps it.
func (b *builder) renderCharts(ctx context.Context, env render.Env, firstPass bool) error {
	errs := make([]error, len(b.work))
	renderOne := func(env render.Env, source *Source) {
		errs[slices.Index(b.work, source)] = fault.CatchPanic(func() error { return b.renderChart(ctx, env, source) })
	}
	if firstPass {
		loaded := b.Objects()
		env.DeclaresCRD = func(name string) bool { return hasCRD(loaded, name) }
		_ = b.eachSource(func(source *Source) error { renderOne(env, source); return nil })
	} else {
		for _, source := range slices.Backward(b.work) {
			env.DeclaresCRD = func(name string) bool {
				return slices.ContainsFunc(b.Sources, func(other *Source) bool { return other != source && hasCRD(other.Objects, name) })
			}
			renderOne(env, source)
		}
	}
	// This drops a source's content, which the charts read while they are rendered.
	for i, source := range b.work {
		errs[i] = fault.WithSource(source.Name, b.unlessInHelm(ctx, source, errs[i]))
	}
	return fault.Join(errs...)
}

// earlierOutput returns what the source's release has rendered in Options.Like, or nil.
func (b *builder) earlierOutput(source *Source) *render.Output {
	if b.opts.Like != nil {
		if earlier := b.opts.Like().SourceOfRelease(source); earlier != nil {
			return earlier.chartOutput
		}
	}
	return nil
}

// SourceOfRelease returns the source with the same release as one of another set, or nil.
func (s *Set) SourceOfRelease(other *Source) *Source {
	for _, source := range s.Sources {
		if source.Release != nil && other.Release != nil && source.Release.Key() == other.Release.Key() {
			return source
		}
	}
	return nil
}

// Chart names the chart that the source has rendered, if any.
func (s *Source) Chart() (name, version string) {
	if s.chartOutput == nil {
		return "", ""
	}
	return s.chartOutput.Rendering.Chart, s.chartOutput.Rendering.Version
}

// checkGenerated follows the transforms, since a field that they ignore or remove need not be kept.
func (b *builder) checkGenerated(context.Context) error {
	var errs []error
	for _, source := range b.work {
		if source.Selected && source.chartOutput != nil {
			errs = append(errs, fault.WithSource(source.Name, source.chartOutput.CheckGenerated(slices.Concat(source.Objects, hookObjects(source)))))
		}
	}
	return fault.Join(errs...)
}

// isInFiles returns a test for the objects of a chart that a source of another kind declares. Those sources are complete before any chart is rendered.
func (b *builder) isInFiles(chart *Source) func(object.ID) bool {
	placed := func(source *Source, id object.ID) object.ID {
		id.Namespace = b.namespaceFor(source, id)
		return id
	}
	declared := sync.OnceValue(func() map[object.ID]bool {
		ids := map[object.ID]bool{}
		for _, source := range b.Sources {
			if source.Release != nil {
				continue
			}
			for _, o := range source.Objects {
				ids[placed(source, o.ID())] = true
			}
		}
		return ids
	})
	return func(id object.ID) bool { return declared()[placed(chart, id)] }
}

// isFromHelm reports whether the source's objects are still those of an adopted Helm release.
func (s *Source) isFromHelm() bool { return s.chartOutput != nil && s.chartOutput.Rendering.FromHelm }

func hasCRD(objects []*object.Object, name string) bool {
	return slices.ContainsFunc(objects, func(o *object.Object) bool { return o.GetName() == name && o.ID().IsCRD() })
}
