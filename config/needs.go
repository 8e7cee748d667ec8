package config

import (
	"slices"
	"strings"
)

// needsGraph is the enabled sources by name.
type needsGraph struct {
	found    *problems
	paths    map[string]keyPath
	needs    map[string][]string
	finished map[string]bool
}

func (c *Config) checkNeeds(found *problems, disabled []string) {
	graph := needsGraph{found, map[string]keyPath{}, map[string][]string{}, map[string]bool{}}
	var names []string
	for path, source := range c.enabledSources {
		if source.Name != "" {
			names = append(names, source.Name)
			graph.paths[source.Name], graph.needs[source.Name] = path, source.Needs
		}
	}
	for path, source := range c.enabledSources {
		for i, need := range source.Needs {
			switch _, exists := graph.paths[need]; {
			case exists:
			case slices.Contains(disabled, need):
				found.add(path.key("needs").index(i), "source %q is disabled; enable it, or remove it from needs", need)
			default:
				found.add(path.key("needs").index(i), "unknown source %q; %s", need, suggest(need, names))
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
	for i, need := range g.needs[name] {
		longer := append(chain, need)
		if start := slices.Index(chain, need); start >= 0 {
			g.found.add(g.paths[name].key("needs").index(i), "dependency cycle: %s; remove one of these needs", strings.Join(longer[start:], " -> "))
		} else {
			g.findCycles(longer)
		}
	}
	g.finished[name] = true
}
