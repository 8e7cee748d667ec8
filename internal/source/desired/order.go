package desired

import (
	"context"
	"fmt"
	"slices"

	"github.com/kdeploy/kdeploy/internal/fault"
	"github.com/kdeploy/kdeploy/internal/object"
)

// order adds the implicit dependencies, on the sources of tokens' accounts, CRDs and Namespaces. One that would
// close a cycle is left out. That is safe for the last two, which are applied ahead of their sources.
func (b *builder) order(context.Context) error {
	if err := b.orderByNeeds(); err != nil {
		return err
	}
	owners := map[object.ID]string{}
	for _, o := range b.Objects() {
		owners[o.ID()] = o.Source
	}

	for _, source := range b.work {
		for _, o := range source.Objects {
			if account, isToken := object.TokenAccount(o.Unstructured); isToken && owners[account] != "" {
				source.AfterApply = b.withEdge(source, source.AfterApply, owners[account])
			}
		}
	}
	for _, source := range b.work {
		for _, o := range slices.Concat(source.Objects, hookObjects(source)) {
			definition, custom := b.Kinds[o.ID().GroupKind()]
			if custom && !slices.Contains(source.CRDs, definition.CRD.ID()) {
				source.CRDs = append(source.CRDs, definition.CRD.ID())
				source.After = b.withEdge(source, source.After, definition.CRD.Source)
			}
		}
	}
	// The source that declares a namespace need only be applied, not ready: its pods may need what other sources put there.
	for _, source := range b.work {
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

// orderByNeeds adds the dependencies that the config states. Its cycles are refused already,
// but not those through an expression in a source's file.
func (b *builder) orderByNeeds() error {
	for _, source := range b.Sources {
		if b.late != "" && source.Name != b.late {
			continue
		}
		source.After = slices.Clone(source.Config.Needs)
		if source.Config.IsStack() {
			source.Uses = OutputsUsedBy(b.config, source.Name)
		}
	}
	for _, source := range b.Sources {
		for _, name := range source.Uses.Sources {
			if b.reaches(name, source.Name, map[string]bool{}) {
				return fault.WithSource(source.Name, fmt.Errorf(
					"dependency cycle: it uses outputs.%s, which needs this source; remove that expression from its files, or another link", name))
			}
			source.After = b.withEdge(source, source.After, name)
		}
	}
	for _, source := range b.Sources {
		for _, name := range source.DependsOn() {
			needed := b.Source(name)
			needed.Wait = needed.Wait || source.Selected
		}
	}
	return nil
}

// DependsOn names the sources in needs, and those whose outputs the source uses.
func (s *Source) DependsOn() []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(s.Config.Needs, s.Uses.Sources))))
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
