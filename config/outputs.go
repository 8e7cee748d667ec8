package config

import (
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/kdeploy/kdeploy/internal/object/fieldpath"
	"github.com/kdeploy/kdeploy/internal/text/expand"
	"github.com/kdeploy/kdeploy/internal/text/spell"
)

func (o Output) check(found *problems, path keyPath, name string) {
	if !expand.IsName(name) {
		found.add(path, `%q cannot name an output; use letters, digits, "_", "-" and "."`, name)
	}
	for _, key := range []string{"kind", "name", "path"} {
		if len(keysSet(found, path, o, key)) == 0 {
			found.add(path.key(key), "missing; an output is written as {kind: Service, name: db, path: spec.clusterIP}")
		}
	}
	if o.Path == "" {
		return
	}
	if steps, err := fieldpath.Parse(o.Path); err != nil {
		found.add(path.key("path"), "%w", err)
	} else if hasWildcard(steps) {
		found.add(path.key("path"), "an output is one field; write [0] or [name=NAME] in place of [*]")
	}
}

func hasWildcard(steps fieldpath.Path) bool {
	return slices.ContainsFunc(steps, func(step fieldpath.Step) bool { return step.Kind == fieldpath.Every })
}

func (c *Config) sourceNames() []string {
	var names []string
	for i := range c.Sources {
		if !c.Sources[i].disabled() {
			names = append(names, c.Sources[i].Name)
		}
	}
	return names
}

func (c *Config) startsDeferred(text string) bool {
	return strings.HasPrefix(text, "${{") && c.Parser().SplitDeferred(text)[0].Expression != nil
}

// outputChecker checks the expressions for outputs, as far as that can be done before a run.
type outputChecker struct {
	found    *problems
	sources  map[string]Source
	parser   expand.Parser
	disabled []string
	// withOutputs are the names of the sources that have any.
	withOutputs []string
}

// checkOutputs returns, by source, the outputs that it uses. A value that uses one is checked once that is known.
func (c *Config) checkOutputs(found *problems, disabled []string) map[string][]dependency {
	check := outputChecker{found: found, sources: map[string]Source{}, parser: c.Parser(), disabled: disabled}
	for _, source := range c.enabledSources {
		check.sources[source.Name] = source
		if source.IsStack() || len(source.Outputs) > 0 {
			check.withOutputs = append(check.withOutputs, source.Name)
		}
	}
	check.uses("vars", c.Vars)
	check.uses("outputs", c.Outputs)
	check.refuse("state", c.State)
	check.refuse("cluster.context", c.Cluster.Context)
	shared := check.uses("transforms", c.Transforms)
	for _, use := range check.uses("cluster.kubeconfig", c.Cluster.Kubeconfig) {
		if check.sources[use.on].IsStack() {
			shared = append(shared, use)
		} else {
			found.addAt(found.positionOf(use.path), use.path, "source %q needs the cluster itself; use an output of a Pulumi project or a stackRef", use.on)
		}
	}

	uses := map[string][]dependency{}
	for path, source := range c.enabledSources {
		// These say which state is meant, so commands that resolve nothing need them too.
		check.refuse(path, Source{Release: source.Release, Pulumi: source.Pulumi, Stack: source.Stack, StackRef: source.StackRef, Backend: source.Backend})
		// A variable is a need only where it is used.
		check.uses(path.key("vars"), source.Vars)
		source.Vars = nil
		uses[source.Name] = check.uses(path, source)
		if !source.IsStack() {
			uses[source.Name] = append(uses[source.Name], shared...)
		}
	}
	return uses
}

func (o outputChecker) refuse(path keyPath, value any) {
	for _, use := range o.uses(path, value) {
		o.found.addAt(o.found.positionOf(use.path), use.path, "an output cannot be used here; use a variable")
	}
}

func (o outputChecker) uses(path keyPath, value any) []dependency {
	var uses []dependency
	rewrite(path, reflect.ValueOf(value), func(path keyPath, text string, _ bool) any {
		o.checkSpelling(path, text)
		for _, part := range o.parser.SplitDeferred(text) {
			if part.Err != nil {
				o.found.add(path, "%w", part.Err)
			} else if part.Expression != nil {
				o.found.unreadable[path] = true
				uses = append(uses, o.usesIn(path, part.Expression)...)
			}
		}
		return text
	})
	return uses
}

func (o outputChecker) usesIn(path keyPath, e *expand.Expression) (uses []dependency) {
	for _, full := range e.Names(expand.Outputs) {
		source, name, _ := strings.Cut(full, ".")
		switch at, isSource := o.found.positionOf(path), o.parser.HasSource(source); {
		case isSource:
			o.checkName(path, o.sources[source], name)
			uses = append(uses, dependency{on: source, path: path, isOutput: true})
		case !slices.Contains(o.disabled, source):
			o.found.addAt(at, path, "outputs.%s is unknown; %s", source, spell.Suggest(source, o.withOutputs))
		case !e.Probes(expand.Outputs):
			o.found.addAt(at, path, disabledOutputs, source)
		}
	}
	return uses
}

const disabledOutputs = "source %q is disabled, so it has no outputs; enable it, or remove the expression"

// checkSpelling lets text pass that resembles no source with outputs, since it may be meant for another tool.
func (o outputChecker) checkSpelling(path keyPath, text string) {
	for _, found := range expand.OutputLookalikes(text) {
		isSource, meant := o.parser.HasSource(found.Source), spell.Closest(found.Source, o.withOutputs)
		switch {
		case found.Scope == string(expand.Outputs) && isSource:
		case found.Scope == string(expand.Outputs) && slices.Contains(o.disabled, found.Source):
			o.found.add(path, disabledOutputs, found.Source)
		case meant != "":
			o.found.add(path, "%s.%s is unknown; did you mean outputs.%s? Write $${{ for a literal ${{", found.Scope, found.Source, meant)
		}
	}
}

func (o outputChecker) checkName(path keyPath, source Source, name string) {
	names := slices.Sorted(maps.Keys(source.Outputs))
	_, _, known := expand.CutKey(name, func(key string) bool { return slices.Contains(names, key) })
	switch at := o.found.positionOf(path); {
	case source.IsStack():
	case len(names) == 0:
		o.found.addAt(at, path, "source %q has no outputs; declare them under its outputs key, or write $${{ for a literal ${{", source.Name)
	case name != "" && !known:
		o.found.addAt(at, path, "source %q has no output %q; %s", source.Name, name, spell.Suggest(name, names))
	}
}
