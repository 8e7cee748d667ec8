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
	} else if slices.ContainsFunc(steps, func(step fieldpath.Step) bool { return step.Kind == fieldpath.Every }) {
		found.add(path.key("path"), "an output is one field; write [0] or [name=NAME] in place of [*]")
	}
}

func (c *Config) sourceNames() []string {
	var names []string
	for _, source := range c.enabledSources {
		names = append(names, source.Name)
	}
	return names
}

func (c *Config) startsWithOutput(text string) bool {
	return strings.HasPrefix(text, "${{") &&
		slices.ContainsFunc(expand.OutputLookalikes(text), func(found expand.OutputLookalike) bool { return slices.Contains(c.sourceNames(), found.Source) })
}

// outputChecker checks the expressions for outputs, as far as that can be done before a run.
type outputChecker struct {
	found           *problems
	sources         map[string]Source
	names, disabled []string
	// withOutputs are the names of the sources that have any.
	withOutputs []string
}

// checkOutputs returns, by source, the outputs that it uses. A value that uses one is checked once that is known.
func (c *Config) checkOutputs(found *problems, disabled []string) map[string][]dependency {
	check := outputChecker{found: found, sources: map[string]Source{}, names: c.sourceNames(), disabled: disabled}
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
		before := len(uses)
		_, failures := expand.OutputText(text, func(ref expand.Ref) (string, error) {
			source, name, _ := strings.Cut(ref.Name, ".")
			o.checkName(path, o.sources[source], name)
			uses = append(uses, dependency{on: source, path: path, isOutput: true})
			return "", nil
		}, o.names)
		for _, failure := range failures {
			o.found.add(path, "%w", failure.Err)
		}
		if len(uses) > before {
			o.found.unreadable[path] = true
		}
		return text
	})
	return uses
}

// checkSpelling lets text pass that resembles no source with outputs, since it may be meant for another tool.
func (o outputChecker) checkSpelling(path keyPath, text string) {
	for _, found := range expand.OutputLookalikes(text) {
		isSource, meant := slices.Contains(o.names, found.Source), spell.Closest(found.Source, o.withOutputs)
		switch {
		case found.Scope == string(expand.Outputs) && isSource:
		case found.Scope == string(expand.Outputs) && slices.Contains(o.disabled, found.Source):
			o.found.add(path, "source %q is disabled, so it has no outputs; enable it, or remove the expression", found.Source)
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
