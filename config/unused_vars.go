package config

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/kdeploy/kdeploy/internal/text/expand"
	"github.com/kdeploy/kdeploy/internal/text/spell"
)

// undeclaredVars are those that only a --var or an environment sets. Nothing but an expression gives them a purpose.
// A nil one has none. It is safe for concurrent use, since a source's files are expanded during a run.
type undeclaredVars struct {
	mutex sync.Mutex
	// warnings has one for each that no expression has used so far.
	warnings map[string]string
}

func (u *undeclaredVars) use(name string) {
	if u != nil {
		u.mutex.Lock()
		defer u.mutex.Unlock()
		delete(u.warnings, name)
	}
}

// UnusedVars returns a warning for each variable of a --var or the environment that nothing declares or uses.
// The operations call this, once they have read the sources' files.
func (c *Config) UnusedVars() []string {
	if c.undeclared == nil {
		return nil
	}
	c.undeclared.mutex.Lock()
	defer c.undeclared.mutex.Unlock()
	return slices.Sorted(maps.Values(c.undeclared.warnings))
}

// findUndeclaredVars takes the merged config, the vars of its files, and those of its environment.
func (d *decoder) findUndeclaredVars(root, declared, ofEnvironment *node) {
	var known []string
	for _, e := range d.tryResolve(declared).entries {
		known = append(known, e.key)
	}
	names := slices.DeleteFunc(d.scope.names(), func(name string) bool { return slices.Contains(known, name) })
	if len(names) == 0 {
		return
	}
	// A use on a branch that is not taken counts too, or in a source that is disabled.
	written := d.namedVars(root, nil)
	known = append(known, written...)
	for _, e := range d.tryResolve(ofEnvironment).entries {
		known = append(known, e.key)
	}
	d.config.undeclared = &undeclaredVars{warnings: map[string]string{}}
	for _, name := range names {
		if slices.ContainsFunc(written, func(use string) bool { return strings.HasPrefix(use+".", name+".") }) {
			continue
		}
		advice := "remove it, or use it as ${{ vars." + name + " }}"
		if meant := spell.Closest(name, slices.DeleteFunc(slices.Clone(known), func(other string) bool { return other == name })); meant != "" {
			advice = fmt.Sprintf("did you mean %q?", meant)
		}
		d.config.undeclared.warnings[name] = fmt.Sprintf("%s: nothing declares or uses the variable %q; %s", d.scope.vars[name].at, name, advice)
	}
}

// namedVars returns the config's variables that the expressions in a written value name. Hidden are those of the source that it is in.
func (d *decoder) namedVars(n *node, hidden *node) (names []string) {
	inText := func(text string) {
		for e := range expand.Expressions(d.parser.Split(text)) {
			names = append(names, slices.DeleteFunc(e.Names(expand.Vars), func(name string) bool { return hidden != nil && hidden.index(name) >= 0 })...)
		}
	}
	inText(n.text)
	for _, item := range n.items {
		own := hidden
		if n.kind == listNode && own == nil {
			own = item.get("vars")
		}
		names = append(names, d.namedVars(item, own)...)
	}
	for _, e := range n.entries {
		inText(e.key)
		names = append(names, d.namedVars(e.value, hidden)...)
	}
	return names
}
