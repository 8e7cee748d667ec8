package desired

import (
	"context"
	"fmt"
	"slices"

	"github.com/kdeploy/kdeploy/config"
	"github.com/kdeploy/kdeploy/internal/fault"
	"github.com/kdeploy/kdeploy/internal/graph"
	"github.com/kdeploy/kdeploy/internal/object"
	"github.com/kdeploy/kdeploy/internal/output"
	"github.com/kdeploy/kdeploy/internal/redact"
	"github.com/kdeploy/kdeploy/internal/secretstore"
)

// Needs returns the dependencies that the config's keys state. A source's files may use further outputs, which only Build finds.
func Needs(cfg *config.Config) *graph.Graph {
	needs := &graph.Graph{}
	anyOutputs := slices.ContainsFunc(cfg.Sources, HasOutputs)
	for _, source := range EnabledSources(cfg) {
		names := source.Needs
		if anyOutputs {
			reader := new(output.Table).Reader(&redact.Mask{})
			_, _ = cfg.Resolve(source.Name, reader, secretstore.Without()) // its errors come up when the values are known
			names = slices.Concat(names, reader.Use().Sources)
		}
		for _, name := range names {
			needs.Add(source.Name, name) // validating the config reports a cycle
		}
	}
	return needs
}

// HasOutputs reports whether other sources can use outputs of the source.
func HasOutputs(s config.Source) bool { return s.IsStack() || len(s.Outputs) > 0 }

// EnabledSources leaves out those that a Config built in code has turned off, also from the needs of the others.
func EnabledSources(cfg *config.Config) []config.Source {
	enabled := slices.DeleteFunc(slices.Clone(cfg.Sources), func(s config.Source) bool { return s.Enabled != nil && !*s.Enabled })
	for i := 0; len(enabled) < len(cfg.Sources) && i < len(enabled); i++ {
		enabled[i].Needs = cfg.NeedsOf(enabled[i])
	}
	return enabled
}

// order gives each source what it runs after, and its depth.
func (b *builder) order(ctx context.Context) error {
	if b.late == "" {
		b.Needs = Needs(b.config)
	}
	for _, source := range b.Sources {
		for _, name := range source.Uses.Sources {
			if b.Needs.Add(source.Name, name) != nil {
				return fault.WithSource(source.Name, fmt.Errorf(
					"dependency cycle: it uses outputs.%s, which needs this source; remove that expression from its files, or another link", name))
			}
		}
	}
	all, depths := b.Needs.Clone(), map[string]int{}
	for _, source := range b.Sources {
		for _, name := range b.Needs.Needs(source.Name) {
			needed := b.Source(name)
			needed.Wait = needed.Wait || source.Selected
		}
		if depths[source.Name] = source.Depth; b.late == "" || b.late == source.Name {
			source.After = b.Needs.Needs(source.Name)
		}
		for _, name := range slices.Concat(source.After, source.AfterApply) {
			all.Add(source.Name, name)
		}
	}
	b.addImpliedEdges(all)
	depths = all.Depths(depths)
	for _, source := range b.Sources {
		source.Depth = depths[source.Name]
	}
	return b.orderConfigs(ctx, all)
}

// addImpliedEdges puts a source after the sources of its tokens' accounts, its CRDs and its Namespaces. An edge that would
// close a cycle is left out. That is safe for CRDs and Namespaces, which are applied ahead of their sources.
func (b *builder) addImpliedEdges(all *graph.Graph) {
	owners := map[object.ID]string{}
	for _, o := range b.Objects() {
		owners[o.ID()] = o.Source
	}
	for _, source := range b.work {
		for _, o := range source.Objects {
			if account, isToken := object.TokenAccount(o.Unstructured); isToken && owners[account] != "" {
				source.AfterApply = withEdge(all, source, source.AfterApply, owners[account])
			}
		}
	}
	for _, source := range b.work {
		for _, o := range slices.Concat(source.Objects, hookObjects(source)) {
			definition, custom := b.Kinds[o.ID().GroupKind()]
			if custom && !slices.Contains(source.CRDs, definition.CRD.ID()) {
				source.CRDs = append(source.CRDs, definition.CRD.ID())
				source.After = withEdge(all, source, source.After, definition.CRD.Source)
			}
		}
	}
	// The source that declares a namespace need only be applied, not ready: its pods may need what other sources put there.
	for _, source := range b.work {
		for _, namespace := range source.Namespaces() {
			if owner, declared := owners[namespace]; declared {
				source.AfterApply = withEdge(all, source, source.AfterApply, owner)
			}
		}
	}
}

// withEdge adds an edge to the graph and to one of the source's lists, unless it would close a cycle.
func withEdge(all *graph.Graph, from *Source, edges []string, to string) []string {
	if slices.Contains(edges, to) || all.Add(from.Name, to) != nil {
		return edges
	}
	return append(edges, to)
}

// DependsOn names the sources in needs, and those whose outputs the source uses.
func (s *Source) DependsOn() []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(s.Config.Needs, s.Uses.Sources))))
}

// Namespaces identifies the namespaces that the source's objects and hooks live in.
func (s *Source) Namespaces() []object.ID {
	var ids []object.ID
	for _, name := range s.namespaces() {
		ids = append(ids, object.ID{Kind: "Namespace", Name: name})
	}
	return ids
}

func (s *Source) namespaces() []string {
	names := []string{s.Config.Namespace}
	for _, o := range slices.Concat(s.Objects, hookObjects(s)) {
		if name := o.GetNamespace(); name != "" && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}
