package config

import (
	"slices"
	"strings"

	"github.com/kdeploy/kdeploy/internal/text/spell"
)

// dependency is an entry of needs, or the use of an output.
type dependency struct {
	on   string
	path keyPath
	// isOutput is set for an output, which only a change of that expression can remove.
	isOutput bool
}

// needsGraph is the enabled sources by name.
type needsGraph struct {
	found    *problems
	needs    map[string][]dependency
	finished map[string]bool
}

// checkNeeds takes the outputs that each source uses.
func (c *Config) checkNeeds(found *problems, disabled []string, uses map[string][]dependency) {
	graph := needsGraph{found, uses, map[string]bool{}}
	names := slices.DeleteFunc(c.sourceNames(), func(name string) bool { return name == "" })
	for path, source := range c.enabledSources {
		for i, need := range source.Needs {
			switch {
			case slices.Contains(names, need):
				graph.needs[source.Name] = append(graph.needs[source.Name], dependency{on: need, path: path.key("needs").index(i)})
			case slices.Contains(disabled, need):
				found.add(path.key("needs").index(i), "source %q is disabled; enable it, or remove it from needs", need)
			default:
				found.add(path.key("needs").index(i), "unknown source %q; %s", need, spell.Suggest(need, names))
			}
		}
	}
	for _, name := range names {
		graph.findCycles([]string{name})
	}
}

// findCycles follows the needs of the last source of chain.
func (g needsGraph) findCycles(chain []string) {
	name := chain[len(chain)-1]
	if g.finished[name] {
		return
	}
	for _, need := range g.needs[name] {
		longer := append(chain, need.on)
		start := slices.Index(chain, need.on)
		if start < 0 {
			g.findCycles(longer)
			continue
		}
		advice := "remove one of these needs"
		if need.isOutput {
			advice = "a source needs those whose outputs it uses, so remove this expression or another link"
		}
		g.found.addAt(g.found.positionOf(need.path), need.path, "dependency cycle: %s; %s", strings.Join(longer[start:], " -> "), advice)
	}
	g.finished[name] = true
}
