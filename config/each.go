package config

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/kdeploy/kdeploy/internal/sandbox"
)

const eachKey = "each"

// instance is a source as it is written, with one of its items if it has each.
type instance struct {
	*node
	scope    *scope
	disabled bool
}

// instances visits the sources, with the names of each one in scope. Path returns the key path that the next one will have.
func (d *decoder) instances(root *node, path func() keyPath, visit func(instance)) {
	list := d.resolve(root.get("sources"), "sources")
	d.found.positions["sources"] = list.at
	if list.kind == nullNode || !d.expect(list, listNode, "sources", `a list, each source starting with "- name:"`) {
		return
	}
	for _, n := range list.items {
		if n = d.resolve(n, path()); n.omitted {
			continue
		}
		items, isOff := []*node{nil}, d.newInstance(n, nil, path()).disabled
		// Of these only the names are wanted, and those are not worth an error.
		if isOff || d.identityOnly && n.index("pulumi") < 0 && n.index("stackRef") < 0 {
			d.quietly(func() { items = d.itemsOf(n, "sources") })
		} else {
			items = d.itemsOf(n, "sources")
			d.config.hasEmptyEach = d.config.hasEmptyEach || len(items) == 0
		}
		for _, item := range items {
			source := d.newInstance(n, item, path())
			source.disabled = source.disabled || isOff
			d.in(source.scope, func() { visit(source) })
		}
	}
}

func (d *decoder) newInstance(n, item *node, path keyPath) instance {
	source := instance{node: n, scope: &scope{outer: d.scope, each: item}}
	var vars *node
	d.in(source.scope, func() { vars = d.tryResolve(n.get("vars")) })
	source.scope = newScope(path.key("vars"), vars.entries)
	source.scope.outer, source.scope.each = d.scope, item
	// Without its variables, a condition that has a default for one would turn the source off.
	if written := n.get("enabled"); vars.kind != brokenNode || !strings.Contains(latest(written).text, "vars") {
		d.in(source.scope, func() {
			enabled, known := d.tryResolve(written).boolean()
			source.disabled = known && !enabled
		})
	}
	return source
}

// itemsOf returns a source's items, each a map of key and value, or one nil if it has no each.
func (d *decoder) itemsOf(source *node, path keyPath) (items []*node) {
	written, path := source.get(eachKey), path.key(eachKey)
	var all *node
	d.in(d.newInstance(source, nil, path).scope, func() { all = d.resolveAll(written, path) })
	add := func(key, value *node) {
		if d.isKnownAtLoad(key, path) {
			items = append(items, &node{kind: mapNode, at: key.at, entries: []entry{{key: "key", value: key}, {key: "value", value: value}}})
		}
	}
	switch {
	case latest(written).kind == nullNode || all.omitted:
		return []*node{nil}
	case d.hasStandIn(all) || slices.ContainsFunc(all.items, d.hasStandIn):
		d.found.addAt(all.at, path, "%w", sandbox.Denied("it depends on an environment variable"))
	case all.kind == mapNode:
		for _, e := range all.entries {
			// Null removes an item that an earlier file has, as it removes any key.
			if !e.value.unsets {
				add(textNode(e.key, e.at), e.value)
			}
		}
	case all.kind == listNode:
		for _, name := range all.items {
			if d.expect(name, scalarNode, path, "a name (for more than that, write each as a map of names)") {
				add(textNode(name.text, name.at), name)
			}
		}
	case d.isKnownAtLoad(all, path):
		d.reject(all, path, "expected a map or a list of names, found %s", all.describe())
	}
	return items
}

// isKnownAtLoad refuses a secret or an output in a value that decides which sources and files there are.
func (d *decoder) isKnownAtLoad(n *node, path keyPath) bool {
	if !d.parser.IsDeferred(n.text) {
		return true
	}
	d.reject(n, path, "a secret or an output cannot decide this, since it is not known before the run; use a variable or env")
	return false
}

// eachValue returns what follows "each." in an expression.
func (d *decoder) eachValue(name string) (*node, error) {
	if d.scope.each == nil {
		return nil, errors.New("each has a value only in a source that has the key each; add that, or write $${{ for a literal ${{")
	}
	if value := d.scope.each.reach(name); value != nil {
		return value, nil
	}
	return nil, fmt.Errorf("each.%s is not set for %q; there are each.key and each.value, and each.value.?NAME.orValue(DEFAULT) for what may be missing", name, d.scope.each.get("key").text)
}

// decodeSources reads the enabled sources, and returns the others' names.
func (d *decoder) decodeSources(root *node) (disabled []string) {
	allowed := append(keysOf(reflect.TypeFor[Source]()), eachKey)
	d.instances(root, d.nextSourcePath, func(n instance) {
		if n.disabled {
			disabled = append(disabled, d.tryResolve(n.get("name")).text)
			return
		}
		var source Source
		path := d.nextSourcePath()
		d.found.positions[path] = n.at
		d.decodeFields(n.filterKeys(func(key string) bool { return key != eachKey && key != "vars" }), path, reflect.ValueOf(&source).Elem(), allowed)
		if d.found.unreadable[path.key("enabled")] {
			source.Enabled = nil
		}
		if vars := d.decodeVars(n.get("vars")); len(vars) > 0 {
			source.Vars = vars
		}
		if n.scope.each != nil {
			source.Each, _ = n.scope.each.plain().(map[string]any)
		}
		d.config.Sources, d.config.scopes[source.Name] = append(d.config.Sources, source), n.scope
		d.checkChartFolder(source, path)
	})
	return disabled
}

// decodeSourceNames reads of each source what LoadIdentity sets.
func (d *decoder) decodeSourceNames(root *node) {
	d.instances(root, d.nextSourcePath, func(n instance) {
		if n.disabled {
			return
		}
		var source Source
		path := d.nextSourcePath()
		d.decode(n.filterKeys(func(key string) bool {
			return slices.Contains([]string{"name", "labels", "pulumi", "stack", "stackRef", "backend"}, key)
		}), path, &source)
		if source.IsStack() {
			d.quietly(func() { source.Needs = d.needsOf(n.node) })
		}
		d.config.Sources = append(d.config.Sources, source)
	})
}

func (d *decoder) nextSourcePath() keyPath { return keyPath("sources").index(len(d.config.Sources)) }
