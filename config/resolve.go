package config

import (
	"cmp"
	"errors"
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
	if ref, whole := expand.Whole(n.text); whole && ref.Scope == expand.Vars {
		value, err := d.variable(ref.Name)
		if err == nil {
			value, err = d.copyTo(n.at, value, 0)
		}
		if err != nil {
			d.reportOnce(n.at, path, err)
			return n.broken()
		}
		return value
	}
	text, ok := d.expandText(n.text, n.at, path)
	if !ok {
		return n.broken()
	}
	return &node{kind: scalarNode, at: n.at, text: text, value: text, expanded: true}
}

// resolveMap returns the entries of a free-form map, such as values, with the expressions
// in their keys expanded.
func (d *decoder) resolveMap(n *node, path keyPath) []entry {
	entries := make([]entry, 0, len(n.entries))
	seen := make(map[string]bool, len(n.entries))
	for _, e := range n.entries {
		ok := true
		if !e.value.expanded {
			e.key, ok = d.expandText(e.key, e.at, path)
		}
		if ok && seen[e.key] {
			d.found.addAt(e.at, path, "duplicate key %q once expressions are expanded; remove one of them", e.key)
		} else if ok {
			seen[e.key] = true
			entries = append(entries, e)
		}
	}
	return entries
}

// resolveAll merges and expands n to its leaves.
func (d *decoder) resolveAll(n *node, path keyPath) *node {
	n = d.resolve(n, path)
	if n.expanded || n.kind != listNode && n.kind != mapNode {
		return n
	}
	resolved := &node{kind: n.kind, at: n.at, entries: d.resolveMap(n, path)}
	for i, e := range resolved.entries {
		resolved.entries[i].value = d.resolveAll(e.value, path.key(e.key))
	}
	for i, item := range n.items {
		resolved.items = append(resolved.items, d.resolveAll(item, path.index(i)))
	}
	return resolved
}

func (d *decoder) expandText(text string, at position, path keyPath) (string, bool) {
	d.warnOfMisspellings(text, at, path)
	if _, noted := d.found.positions[path]; !noted && len(expand.OutputLookalikes(text)) > 0 {
		d.found.positions[path] = at
	}
	secrets, hasShortSecret := d.config.expandedSecrets(), false
	expanded, failures := expand.Text(expand.KeepOutputsEscaped(text, d.sources), func(ref expand.Ref) (string, error) {
		value, err := d.config.refText(ref, at.file.dir, d.varText, &d.expansion)
		if ref.Scope == expand.Secret || ref.Scope == expand.Vars {
			hasShortSecret = hasShortSecret || secrets.hasShortIn(value)
		}
		if ref.Scope != expand.Vars {
			value = expand.EscapeOutputs(value, d.sources)
		}
		return value, err
	})
	for _, failure := range failures {
		d.reportOnce(at, path, failure.Err)
	}
	if hasShortSecret {
		secrets.add(expanded)
	}
	return expanded, failures == nil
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
		return nil, errors.New("variables nest deeper than the limit; flatten them")
	}
	if err := d.expansion.spend(len(n.text)); err != nil {
		return nil, err
	}
	copied := &node{kind: n.kind, at: at, origin: cmp.Or(n.origin, n.at), text: n.text, value: n.value, expanded: true}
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
