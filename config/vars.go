package config

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/kdeploy/kdeploy/internal/text/expand"
	"github.com/kdeploy/kdeploy/internal/text/spell"
)

// scope holds the variables of the config, or of one source. They are expanded on first use, so that
// they can use each other in any order, and LoadIdentity needs only those that it reads.
type scope struct {
	vars map[string]*variable
	path keyPath
	// pending are being expanded, the outermost first.
	pending []string
	// outer is the config's scope, for that of a source.
	outer *scope
	// each has the key and the value of a source's item.
	each *node
}

type variable struct {
	// at is where its name is written.
	at                position
	written, resolved *node
}

func newScope(path keyPath, entries []entry) *scope {
	s := &scope{path: path, vars: make(map[string]*variable, len(entries))}
	for _, e := range entries {
		s.vars[e.key] = &variable{at: e.at, written: e.value}
	}
	return s
}

func (d *decoder) declareVars(root *node, opts LoadOptions) {
	d.scope = newScope("vars", nil)
	d.scope = newScope("vars", d.resolve(root.get("vars"), "vars").entries)
	for name, value := range opts.TypedVars {
		d.scope.vars[name] = &variable{at: position{file: &file{name: "vars"}}, written: nodeOf(value, root.at, d.parser.Escape)}
	}
	// Sorted, so that a.b comes after a.
	for _, name := range slices.Sorted(maps.Keys(opts.Vars)) {
		d.override(name, textNode(d.parser.Escape(opts.Vars[name]), root.at))
	}
}

// override declares a --var. One whose dots lead into a map sets that key, so that every way to read the map finds it.
func (d *decoder) override(name string, value *node) {
	outer, rest, _ := expand.CutKey(name, func(key string) bool { return d.scope.vars[key] != nil })
	var keys []string
	declared := &node{}
	if outer != "" {
		declared = latest(d.scope.vars[outer].written)
	}
	if outer != "" && rest != "" {
		keys, declared = d.keysInto(d.scope.vars[outer].written, rest)
	}
	value.value = overrideValue(value.text, declared.value)
	if keys == nil {
		d.scope.vars[name] = &variable{at: position{file: &file{name: "--var"}}, written: value}
		return
	}
	for _, key := range slices.Backward(keys) {
		value = &node{kind: mapNode, at: value.at, entries: []entry{{key: key, at: value.at, value: value}}}
	}
	d.scope.vars[outer].written = layer(d.scope.vars[outer].written, value, mergePlain)
}

// keysInto follows a dotted name through maps, and returns what is there. The last key may be new.
// It returns no keys for a name that leads nowhere, or that is more likely a typo.
func (d *decoder) keysInto(n *node, name string) (keys []string, found *node) {
	// What is expanded on the way must see the other overrides too.
	defer d.forgetResolvedVars(len(d.resolvedVars))
	for name != "" {
		n = d.tryResolve(n)
		var known []string
		for _, e := range n.entries {
			known = append(known, e.key)
		}
		key, rest, exists := expand.CutKey(name, func(key string) bool { return slices.Contains(known, key) })
		isEmptyItem := n.kind == nullNode && keys != nil
		if !exists && (n.kind != mapNode && !isEmptyItem || strings.Contains(name, ".") || spell.Closest(name, known) != "") {
			return nil, &node{}
		} else if !exists {
			key, rest = name, ""
		}
		keys, n, name = append(keys, key), n.get(key), rest
	}
	return keys, latest(n)
}

// forgetResolvedVars has the variables expanded again that were expanded after the first few.
func (d *decoder) forgetResolvedVars(kept int) {
	for _, v := range d.resolvedVars[kept:] {
		v.resolved = nil
	}
	d.resolvedVars = d.resolvedVars[:kept]
}

// nodeOf makes a value that is not expanded. Its texts go through escape.
func nodeOf(value any, at position, escape func(string) string) *node {
	n := &node{kind: scalarNode, at: at, value: value, expanded: true}
	switch value := value.(type) {
	case nil:
		n.kind = nullNode
	case string:
		n = textNode(escape(value), at)
	case []any:
		n.kind, n.value = listNode, nil
		for _, item := range value {
			n.items = append(n.items, nodeOf(item, at, escape))
		}
	case map[string]any:
		n.kind, n.value = mapNode, nil
		for _, key := range slices.Sorted(maps.Keys(value)) {
			n.entries = append(n.entries, entry{key: escape(key), at: at, value: nodeOf(value[key], at, escape)})
		}
	case bool, int64, float64:
		n.text = expand.TextOf(value)
	default: // a program's own type, such as int or []string
		var converted any
		_ = utiljson.Unmarshal([]byte(expand.TextOf(value)), &converted) // what has no JSON is not set
		return nodeOf(converted, at, escape)
	}
	return n
}

// overrideValue converts the text of a --var to a boolean or a number, unless that would
// change how it prints or the file declares the variable as a string.
func overrideValue(text string, declared any) any {
	if _, isText := declared.(string); isText {
		return text
	}
	if text == "true" || text == "false" {
		return text == "true"
	}
	if whole, err := strconv.ParseInt(text, 10, 64); err == nil && strconv.FormatInt(whole, 10) == text {
		return whole
	}
	switch declared.(type) {
	case int64, float64:
		if number, err := strconv.ParseFloat(text, 64); err == nil && expand.TextOf(number) == text {
			return number
		}
	}
	return text
}

// owner returns the scope that a name means. In the value of a source's variable, its own name means the config's.
func (s *scope) owner(name string) *scope {
	isSelf := len(s.pending) > 0 && s.pending[len(s.pending)-1] == name
	switch {
	case s.outer != nil && s.outer.vars[name] != nil && (s.vars[name] == nil || isSelf):
		return s.outer
	case s.vars[name] != nil:
		return s
	default:
		return nil
	}
}

func (s *scope) names() []string {
	names := slices.Collect(maps.Keys(s.vars))
	if s.outer != nil {
		names = append(names, s.outer.names()...)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// setVarNames leaves out the variables that are null, and those that are being expanded.
func (d *decoder) setVarNames() []string {
	return slices.DeleteFunc(d.scope.names(), func(name string) bool {
		_, err := d.wholeVariable(name)
		return err != nil
	})
}

// variable returns the expanded value of a variable, or of what further dots reach inside it.
func (d *decoder) variable(name string) (*node, error) {
	outer, rest, _ := expand.CutKey(name, func(key string) bool { return d.scope.owner(key) != nil })
	value, err := d.usedVariable(cmp.Or(outer, name))
	if err != nil || outer == "" {
		return nil, err
	}
	if value = value.reach(rest); value == nil {
		return nil, unsetVar(name, nil)
	}
	return value, nil
}

// usedVariable is wholeVariable for an expression.
func (d *decoder) usedVariable(name string) (*node, error) {
	if owner := d.scope.owner(name); owner != nil && owner.outer == nil {
		d.config.undeclared.use(name)
	}
	return d.wholeVariable(name)
}

func (d *decoder) wholeVariable(name string) (*node, error) {
	owner := d.scope.owner(name)
	if owner == nil {
		return nil, unsetVar(name, d.scope.names())
	}
	v := owner.vars[name]
	if v.resolved == nil {
		if i := slices.Index(owner.pending, name); i >= 0 {
			return nil, fmt.Errorf("variables use each other in a cycle: %s -> %s; give one of them a value", strings.Join(owner.pending[i:], " -> "), name)
		}
		if len(owner.pending) >= maxDepth {
			return nil, fmt.Errorf("variables use each other more than %d levels deep; flatten them", maxDepth)
		}
		owner.pending = append(owner.pending, name)
		d.in(owner, func() { v.resolved = d.resolveAll(v.written, owner.path.key(name)) })
		owner.pending, d.resolvedVars = owner.pending[:len(owner.pending)-1], append(d.resolvedVars, v)
	}
	switch v.resolved.kind {
	case nullNode:
		return nil, unsetVar(name, d.scope.names())
	case brokenNode:
		return nil, errReported
	default:
		return v.resolved, nil
	}
}

// in reads with the names of another scope.
func (d *decoder) in(s *scope, read func()) {
	defer func(before *scope) { d.scope = before }(d.scope)
	d.scope = s
	read()
}

func unsetVar(name string, known []string) error {
	if match := spell.Closest(name, known); match != "" && match != name {
		return fmt.Errorf("vars.%s %w; did you mean %q?", name, expand.ErrNotSet, match)
	}
	return fmt.Errorf("vars.%[1]s %[2]w; add it under vars, or pass --var %[1]s=VALUE", name, expand.ErrNotSet)
}

// decodeVars expands every variable of the present scope, because substituted files may use any. Declared is the map that has them.
func (d *decoder) decodeVars(declared *node) map[string]any {
	s := d.scope
	if vars := d.resolve(declared, s.path); vars.kind != nullNode {
		d.expect(vars, mapNode, s.path, "a map of names and values")
	}
	values := map[string]any{}
	for _, name := range slices.Sorted(maps.Keys(s.vars)) {
		if !expand.IsName(name) {
			d.found.addAt(s.vars[name].at, s.path, `%q cannot name a variable; use letters, digits, "_", "-" and "."`, name)
			continue
		}
		// An error here means that the variable is null, which unsets it, or that its
		// problem has already been reported.
		if value, err := d.wholeVariable(name); err == nil {
			values[name] = value.plain()
		}
	}
	return values
}
