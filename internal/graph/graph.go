// Package graph is the dependency graph of a deployment's sources.
package graph

import (
	"maps"
	"slices"
)

// Graph says which sources each source needs. The zero value is empty, and ready to use.
type Graph struct {
	needs map[string][]string
}

// Clone returns a graph that later edges do not reach.
func (g *Graph) Clone() *Graph {
	clone := &Graph{maps.Clone(g.needs)}
	for name, needs := range clone.needs {
		clone.needs[name] = slices.Clone(needs)
	}
	return clone
}

// Add makes from need to. If that would close a cycle, Add changes nothing and returns the cycle, which starts and ends with to.
func (g *Graph) Add(from, to string) (cycle []string) {
	if path := g.pathTo(to, func(name string) bool { return name == from }, map[string]bool{}); path != nil {
		return append(path, to)
	}
	if g.needs == nil {
		g.needs = map[string][]string{}
	}
	if !slices.Contains(g.needs[from], to) {
		g.needs[from] = append(g.needs[from], to)
	}
	return nil
}

// Needs returns what a source needs directly, in the order in which it was added.
func (g *Graph) Needs(source string) []string { return slices.Clone(g.needs[source]) }

// Reaches reports whether matches is true of the source, or of any source that it needs, directly or not.
func (g *Graph) Reaches(source string, matches func(string) bool) bool {
	return g.pathTo(source, matches, map[string]bool{}) != nil
}

func (g *Graph) pathTo(from string, matches func(string) bool, visited map[string]bool) []string {
	if visited[from] {
		return nil
	}
	visited[from] = true
	if matches(from) {
		return []string{from}
	}
	for _, need := range g.needs[from] {
		if rest := g.pathTo(need, matches, visited); rest != nil {
			return append([]string{from}, rest...)
		}
	}
	return nil
}

// Depths gives each source the length of the longest chain of sources before it. A source in atLeast is that deep or deeper.
func (g *Graph) Depths(atLeast map[string]int) map[string]int {
	depths := map[string]int{}
	var depthOf func(string) int
	depthOf = func(source string) int {
		depth, known := depths[source]
		if !known {
			depth = atLeast[source]
			for _, need := range g.needs[source] {
				depth = max(depth, depthOf(need)+1)
			}
			depths[source] = depth
		}
		return depth
	}
	for source := range g.needs {
		depthOf(source)
	}
	for source := range atLeast {
		depthOf(source)
	}
	return depths
}
