package config

import (
	"reflect"
	"slices"
	"strings"

	"github.com/kdeploy/kdeploy/internal/graph"
	"github.com/kdeploy/kdeploy/internal/text/expand"
	"github.com/kdeploy/kdeploy/internal/text/spell"
)

// dependency is an entry of needs, or the use of an output.
type dependency struct {
	on   string
	path keyPath
	// isOutput is set for an output, which only a change of that expression can remove.
	isOutput bool
}

// checkNeeds takes the outputs that each source uses.
func (c *Config) checkNeeds(found *problems, disabled []string, uses map[string][]dependency) {
	names := slices.DeleteFunc(c.sourceNames(), func(name string) bool { return name == "" })
	for path, source := range c.enabledSources {
		for i, need := range source.Needs {
			switch {
			case slices.Contains(names, need):
				uses[source.Name] = append(uses[source.Name], dependency{on: need, path: path.key("needs").index(i)})
			case !slices.Contains(disabled, need):
				found.add(path.key("needs").index(i), "unknown source %q; %s", need, spell.Suggest(need, names))
			}
		}
	}
	var sources graph.Graph
	for _, name := range names {
		for _, need := range uses[name] {
			if cycle := sources.Add(name, need.on); cycle != nil {
				found.addAt(found.positionOf(need.path), need.path, "dependency cycle: %s; %s", strings.Join(cycle, " -> "), need.cycleAdvice())
			}
		}
	}
}

// NeedsOf returns a source's needs without those that are disabled.
func (c *Config) NeedsOf(source Source) (needs []string) {
	for _, name := range source.Needs {
		if slices.ContainsFunc(c.Sources, func(s Source) bool { return s.Name == name && !s.disabled() }) {
			needs = append(needs, name)
		}
	}
	return needs
}

// needsOf returns the sources that one needs, or whose outputs its Pulumi config uses.
func (d *decoder) needsOf(source *node) []string {
	var needs []string
	for _, need := range asList(d.resolveAll(source.get("needs"), "")) {
		needs = append(needs, need.text)
	}
	rewrite("", reflect.ValueOf([]any{d.resolveAll(source.get("config"), "").plain()}), func(_ keyPath, text string, _ bool) any {
		for e := range expand.Expressions(d.parser.SplitDeferred(text)) {
			for _, name := range e.Names(expand.Outputs) {
				source, _, _ := strings.Cut(name, ".")
				needs = append(needs, source)
			}
		}
		return text
	})
	return slices.DeleteFunc(needs, func(name string) bool { return !d.parser.HasSource(name) })
}

func (d dependency) cycleAdvice() string {
	if d.isOutput {
		return "a source needs those whose outputs it uses, so remove this expression or another link"
	}
	return "remove one of these needs"
}
