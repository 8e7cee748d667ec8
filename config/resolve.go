package config

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/kdeploy/kdeploy/internal/text/expand"
)

// resolve merges and expands the top level of n. The result is never layered.
func (d *decoder) resolve(n *node, path keyPath) *node {
	if n.kind == layeredNode {
		return d.merge(n, path)
	}
	if n.kind != scalarNode || n.expanded || !strings.Contains(n.text, "${{") {
		return n
	}
	return d.expand(n.text, n.at, path, true)
}

// resolveMap returns the entries of a free-form map, such as values, with the expressions
// in their keys expanded and the top level of their values resolved. It leaves out those that are omitted.
func (d *decoder) resolveMap(n *node, path keyPath) []entry {
	entries := make([]entry, 0, len(n.entries))
	seen := make(map[string]bool, len(n.entries))
	for _, e := range n.entries {
		ok := true
		if !e.value.expanded && strings.Contains(e.key, "${{") {
			key := d.expand(e.key, e.at, path, false)
			e.key, ok = key.text, key.kind != brokenNode
		}
		if !ok {
			continue
		}
		if e.value = d.resolve(e.value, path.key(e.key)); e.value.omitted {
			continue
		}
		if seen[e.key] {
			d.found.addAt(e.at, path, "duplicate key %q once expressions are expanded; remove one of them", e.key)
			continue
		}
		seen[e.key] = true
		entries = append(entries, e)
	}
	return entries
}

// resolveList does the same for a list's items.
func (d *decoder) resolveList(n *node, path keyPath) []*node {
	items := make([]*node, 0, len(n.items))
	for _, item := range n.items {
		if item = d.resolve(item, path.index(len(items))); !item.omitted {
			items = append(items, item)
		}
	}
	return items
}

// resolveAll merges and expands n to its leaves.
func (d *decoder) resolveAll(n *node, path keyPath) *node {
	n = d.resolve(n, path)
	if n.expanded || n.kind != listNode && n.kind != mapNode {
		return n
	}
	resolved := &node{kind: n.kind, at: n.at, entries: d.resolveMap(n, path), items: d.resolveList(n, path)}
	for i, e := range resolved.entries {
		resolved.entries[i].value = d.resolveAll(e.value, path.key(e.key))
	}
	for i, item := range resolved.items {
		resolved.items[i] = d.resolveAll(item, path.index(i))
	}
	return resolved
}

// expand replaces the expressions in text. With anyType, one that is the whole text keeps its type.
func (d *decoder) expand(text string, at position, path keyPath, anyType bool) *node {
	d.warnOfMisspellings(text, at, path)
	if _, noted := d.found.positions[path]; !noted {
		d.found.positions[path] = at // for the errors of what is deferred
	}
	parts := d.parser.Split(text)
	if e := expand.Whole(parts); e != nil && anyType {
		value, err := d.valueOf(e, at)
		if err != nil {
			d.reportOnce(at, path, err)
			return &node{kind: brokenNode, at: at}
		}
		return value
	}
	var expanded []expand.Part
	failed := false
	for _, part := range parts {
		own := []expand.Part{part}
		if part.Expression != nil {
			own, part.Err = d.partsOf(part.Expression, at)
		}
		if expanded = append(expanded, own...); part.Err != nil {
			d.reportOnce(at, path, part.Err)
			failed = true
		}
	}
	if failed {
		return &node{kind: brokenNode, at: at}
	}
	return textNode(d.parser.Join(expanded), at)
}

// textNode takes text in which all but the deferred expressions are escaped.
func textNode(text string, at position) *node {
	return &node{kind: scalarNode, at: at, text: text, value: text, expanded: true}
}

// valueOf evaluates an expression that is written at a place. Secrets and outputs are deferred.
func (d *decoder) valueOf(e *expand.Expression, at position) (value *node, err error) {
	if d.expansion.exhausted() {
		return nil, errReported
	}
	var text string
	switch e.Ref.Scope {
	case expand.Vars:
		value, err = d.variable(e.Ref.Name)
	case expand.Each:
		value, err = d.eachValue(e.Ref.Name)
	case expand.Secret, expand.Outputs:
		value = textNode(e.String(), at)
	case expand.Env:
		text, err = d.config.envText(e.Ref.Name)
		value = textNode(d.parser.Escape(text), at)
	case expand.File:
		text, err = d.fileText(e.Ref.Name, at)
		value = textNode(d.parser.Escape(text), at)
	default:
		return d.evaluate(e, at)
	}
	if err != nil {
		return nil, err
	}
	return d.copyTo(at, value, 0)
}

// partsOf returns what an expression gives inside longer text.
func (d *decoder) partsOf(e *expand.Expression, at position) ([]expand.Part, error) {
	value, err := d.valueOf(e, at)
	switch {
	case err != nil:
		return nil, err
	case value.kind == nullNode:
		return nil, errNoText
	case value.kind == scalarNode:
		return d.parser.SplitDeferred(value.text), nil
	case d.isDeferred(value):
		return []expand.Part{{Expression: expand.Defer("text(" + d.asCEL(value) + ")")}}, nil
	default:
		return d.parser.SplitDeferred(expand.TextOf(value.plain())), nil
	}
}

var errNoText = errors.New("omit and null cannot be a key or a part of longer text; write '' for no text")

func (d *decoder) fileText(name string, at position) (string, error) {
	path := absolute(at.file.dir, name)
	text, err := d.config.readText(path)
	if err != nil && strings.HasSuffix(name, ")") {
		return "", fmt.Errorf("cannot read %s: %w; to call a function on a file, write file['PATH'].trim()", path, err)
	} else if err != nil {
		return "", fmt.Errorf("file.%s: cannot read %s: %w", name, path, err)
	}
	return text, nil
}

func (d *decoder) reportOnce(at position, path keyPath, err error) {
	if !errors.Is(err, errReported) {
		d.found.addAt(at, path, "%w", err)
	}
}

// copyTo copies a variable's value and gives the copy the position where it is used, so
// that relative paths in it start at that file's folder.
func (d *decoder) copyTo(at position, n *node, depth int) (*node, error) {
	if depth > maxDepth {
		return nil, errTooDeep
	}
	if err := d.expansion.spend(len(n.text)); err != nil {
		return nil, err
	}
	copied := &node{kind: n.kind, at: at, origin: cmp.Or(n.origin, n.at), text: n.text, value: n.value, expanded: true, unsets: n.unsets}
	for _, item := range n.items {
		value, err := d.copyTo(at, item, depth+1)
		if err != nil {
			return nil, err
		}
		copied.items = append(copied.items, value)
	}
	for _, e := range n.entries {
		if err := d.expansion.spend(len(e.key)); err != nil {
			return nil, err
		}
		value, err := d.copyTo(at, e.value, depth+1)
		if err != nil {
			return nil, err
		}
		copied.entries = append(copied.entries, entry{e.key, at, value, e.hasAnchor})
	}
	return copied, nil
}

// quietly reports whether read has met no problem. It leaves those that it has met to be found again.
func (d *decoder) quietly(read func()) bool {
	reported, warned, expansion, resolved := len(d.found.list), len(d.found.warnings), d.expansion, len(d.resolvedVars)
	read()
	if len(d.found.list) == reported {
		return true
	}
	d.forgetResolvedVars(resolved)
	d.found.list, d.found.warnings, d.expansion = d.found.list[:reported], d.found.warnings[:warned], expansion
	return false
}

// tryResolve resolves n if it can, and reports nothing.
func (d *decoder) tryResolve(n *node) *node {
	d.quietly(func() { n = d.resolve(n, "") })
	return n
}
