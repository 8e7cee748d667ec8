package desired

import (
	"context"
	"slices"

	"github.com/kdeploy/kdeploy/internal/object"
)

// order adds the implicit dependencies, on the sources of tokens' accounts, CRDs and Namespaces. One that would
// close a cycle is left out. That is safe for the last two, which are applied ahead of their sources.
func (b *builder) order(context.Context) error {
	for _, source := range b.Sources {
		source.After = slices.Clone(source.Config.Needs)
		for _, name := range source.After {
			needed := b.Source(name)
			needed.Wait = needed.Wait || source.Selected
		}
	}
	owners := map[object.ID]string{}
	for _, o := range b.Objects() {
		owners[o.ID()] = o.Source
	}

	for _, source := range b.Sources {
		for _, o := range source.Objects {
			if account, isToken := object.TokenAccount(o.Unstructured); isToken && owners[account] != "" {
				source.AfterApply = b.withEdge(source, source.AfterApply, owners[account])
			}
		}
	}
	for _, source := range b.Sources {
		for _, o := range slices.Concat(source.Objects, hookObjects(source)) {
			definition, custom := b.Kinds[o.ID().GroupKind()]
			if custom && !slices.Contains(source.CRDs, definition.CRD.ID()) {
				source.CRDs = append(source.CRDs, definition.CRD.ID())
				source.After = b.withEdge(source, source.After, definition.CRD.Source)
			}
		}
	}
	// The source that declares a namespace need only be applied, not ready: its pods may need what other sources put there.
	for _, source := range b.Sources {
		for _, namespace := range source.Namespaces() {
			if owner, declared := owners[namespace]; declared {
				source.AfterApply = b.withEdge(source, source.AfterApply, owner)
			}
		}
	}

	for changed := true; changed; {
		changed = false
		for _, source := range b.Sources {
			for _, name := range slices.Concat(source.After, source.AfterApply) {
				if depth := b.Source(name).Depth + 1; depth > source.Depth {
					source.Depth, changed = depth, true
				}
			}
		}
	}
	return nil
}

func (b *builder) withEdge(from *Source, edges []string, to string) []string {
	if slices.Contains(edges, to) || b.reaches(to, from.Name, map[string]bool{}) {
		return edges
	}
	return append(edges, to)
}

func (b *builder) reaches(from, to string, visited map[string]bool) bool {
	if from == to || visited[from] {
		return from == to
	}
	visited[from] = true
	source := b.Source(from)
	return slices.ContainsFunc(slices.Concat(source.After, source.AfterApply), func(next string) bool { return b.reaches(next, to, visited) })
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
