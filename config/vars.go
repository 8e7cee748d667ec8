package config

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/kdeploy/kdeploy/internal/text/expand"
)

// variables are expanded on first use, so that they can use each other in any
// order, and LoadIdentity needs only those that it reads.
type variables struct {
	written  map[string]entry
	resolved map[string]*node
	pending  []string // being expanded, the outermost first
}

func (d *decoder) declareVars(root *node, opts LoadOptions) {
	d.vars = variables{written: map[string]entry{}, resolved: map[string]*node{}}
	for _, e := range d.resolve(root.get("vars"), "vars").entries {
		d.vars.written[e.key] = e
	}
	for name, value := range opts.TypedVars {
		d.vars.written[name] = entry{key: name, at: position{file: &file{name: "vars"}}, value: d.nodeOf(value, root.at)}
	}
	for name, text := range opts.Vars {
		var declared any
		if e, ok := d.vars.written[name]; ok {
			declared = latest(e.value).value
		}
		text = expand.EscapeOutputs(text, d.sources)
		value := &node{kind: scalarNode, at: root.at, text: text, value: overrideValue(text, declared), expanded: true}
		d.vars.written[name] = entry{key: name, at: position{file: &file{name: "--var"}}, value: value}
	}
}

// nodeOf makes a value in which nothing is an expression.
func (d *decoder) nodeOf(value any, at position) *node {
	n := &node{kind: scalarNode, at: at, value: value, expanded: true}
	switch value := value.(type) {
	case nil:
		n.kind = nullNode
	case string:
		n.text = expand.EscapeOutputs(value, d.sources)
		n.value = n.text
	case []any:
		n.kind = listNode
		for _, item := range value {
			n.items = append(n.items, d.nodeOf(item, at))
		}
	case map[string]any:
		n.kind = mapNode
		for _, key := range slices.Sorted(maps.Keys(value)) {
			n.entries = append(n.entries, entry{key: key, at: at, value: d.nodeOf(value[key], at)})
		}
	default:
		n.text, _ = valueText(value) // what has no JSON fails where it is used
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
		if number, err := strconv.ParseFloat(text, 64); err == nil {
			if spelling, _ := valueText(number); spelling == text {
				return number
			}
		}
	}
	return text
}

// variable returns the expanded value of a variable, or of what further dots reach inside it.
func (d *decoder) variable(name string) (*node, error) {
	outer, rest, _ := expand.CutKey(name, func(key string) bool { return d.vars.written[key].value != nil })
	value, err := d.wholeVariable(cmp.Or(outer, name))
	for err == nil && rest != "" {
		key, further, found := expand.CutKey(rest, func(key string) bool { return value.get(key).kind != nullNode })
		if !found {
			return nil, unsetVar(name, nil)
		}
		value, rest = value.get(key), further
	}
	return value, err
}

func (d *decoder) wholeVariable(name string) (*node, error) {
	value, done := d.vars.resolved[name]
	if written, declared := d.vars.written[name]; declared && !done {
		if i := slices.Index(d.vars.pending, name); i >= 0 {
			return nil, fmt.Errorf("variables use each other in a cycle: %s -> %s; give one of them a value", strings.Join(d.vars.pending[i:], " -> "), name)
		}
		if len(d.vars.pending) >= maxDepth {
			return nil, fmt.Errorf("variables use each other more than %d levels deep; flatten them", maxDepth)
		}
		d.vars.pending = append(d.vars.pending, name)
		value = d.resolveAll(written.value, keyPath("vars").key(name))
		d.vars.pending = d.vars.pending[:len(d.vars.pending)-1]
		d.vars.resolved[name] = value
	}
	switch {
	case value == nil || value.kind == nullNode:
		return nil, unsetVar(name, slices.Sorted(maps.Keys(d.vars.written)))
	case value.kind == brokenNode:
		return nil, errReported
	default:
		return value, nil
	}
}

func (d *decoder) varText(name string) (string, error) {
	value, err := d.variable(name)
	if err != nil {
		return "", err
	}
	if value.kind == scalarNode {
		return value.text, nil
	}
	return valueText(value.plain())
}

// decodeVars expands every variable, because substituted files may use any.
func (d *decoder) decodeVars(root *node) {
	if vars := d.resolve(root.get("vars"), "vars"); vars.kind != nullNode {
		d.expect(vars, mapNode, "vars", "a map of names and values")
	}
	d.config.Vars, d.config.writtenVars = map[string]any{}, map[string]*node{}
	for _, name := range slices.Sorted(maps.Keys(d.vars.written)) {
		if !expand.IsName(name) {
			d.found.addAt(d.vars.written[name].at, "vars", `%q cannot name a variable; use letters, digits, "_", "-" and "."`, name)
			continue
		}
		// An error here means that the variable is null, which unsets it, or that its
		// problem has already been reported.
		if value, err := d.variable(name); err == nil {
			d.config.Vars[name] = value.plain()
			d.config.writtenVars[name] = value
		}
	}
}

// tryResolve resolves n if it can, and reports nothing.
func (d *decoder) tryResolve(n *node) *node {
	reported, expansion, resolved := len(d.found.list), d.expansion, maps.Clone(d.vars.resolved)
	n = d.resolve(n, "")
	if len(d.found.list) > reported {
		d.found.list, d.expansion, d.vars.resolved = d.found.list[:reported], expansion, resolved
	}
	return n
}
