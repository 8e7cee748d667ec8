package config

import "slices"

// mergeRule says how a later file's value joins an earlier one's.
type mergeRule int

const (
	mergePlain mergeRule = iota // maps by key; anything else is replaced
	mergeConfig
	mergeSources
	mergeSource
	mergeAppend
)

func (r mergeRule) forKey(key string) mergeRule {
	switch {
	case r == mergeConfig && key == "sources":
		return mergeSources
	case r == mergeConfig && key == "transforms",
		r == mergeSource && (key == "transforms" || key == "valuesFiles"):
		return mergeAppend
	default:
		return mergePlain
	}
}

// layer puts later over earlier. They are merged when the value is read, so
// that a map from a variable merges too, and what is replaced is never expanded.
func layer(earlier, later *node, rule mergeRule) *node {
	return &node{kind: layeredNode, at: later.at, items: []*node{earlier, later}, rule: rule}
}

// merge merges the top level of a layered node. A null stays in the result: inside values
// it is passed to Helm, and elsewhere the decoder treats it as unset.
func (d *decoder) merge(n *node, path keyPath) *node {
	later := d.resolve(n.items[1], path)
	switch {
	case later.omitted:
		return d.resolve(n.items[0], path)
	case later.kind == nullNode:
		return &node{at: later.at, unsets: true}
	case later.kind == brokenNode:
		return later
	case n.rule == mergeAppend:
		earlier := d.resolve(n.items[0], path)
		if earlier.kind == nullNode {
			return later
		}
		return &node{kind: listNode, at: later.at, items: slices.Concat(asList(earlier), asList(later))}
	case n.rule == mergeSources && later.kind == listNode:
		return mergeByName(d.resolve(n.items[0], path), later)
	case later.kind == mapNode:
		return mergeByKey(d.resolve(n.items[0], path), later, n.rule)
	default:
		return later
	}
}

func mergeByKey(earlier, later *node, rule mergeRule) *node {
	if earlier.kind != mapNode {
		return later
	}
	merged := &node{kind: mapNode, at: earlier.at, entries: slices.Clone(earlier.entries)}
	index := make(map[string]int, len(earlier.entries))
	for i, e := range earlier.entries {
		index[e.key] = i
	}
	for _, e := range later.entries {
		if i, both := index[e.key]; both {
			merged.entries[i] = entry{e.key, e.at, layer(earlier.entries[i].value, e.value, rule.forKey(e.key)), e.hasAnchor || earlier.entries[i].hasAnchor}
		} else {
			if e.value.kind == nullNode && !e.value.expanded {
				e.value = &node{at: e.value.at, unsets: true}
			}
			merged.entries = append(merged.entries, e)
		}
	}
	return merged
}

func mergeByName(earlier, later *node) *node {
	if earlier.kind != listNode && earlier.kind != nullNode {
		return earlier // the decoder reports it; ignoring it would prune its sources
	}
	merged := &node{kind: listNode, at: later.at, items: slices.Clone(earlier.items)}
	unmatched := map[string][]int{}
	for i, source := range earlier.items {
		name := writtenName(source)
		unmatched[name] = append(unmatched[name], i)
	}
	for _, source := range later.items {
		name := writtenName(source)
		if name == "" || unmatched[name] == nil {
			merged.items = append(merged.items, source)
			continue
		}
		for _, i := range unmatched[name] {
			merged.items[i] = layer(merged.items[i], source, mergeSource)
		}
		// A name that one file has twice stays twice, and is reported.
		delete(unmatched, name)
	}
	return merged
}

func writtenName(source *node) string { return latest(source).get("name").text }

// latest returns a value as the last file to set it has written it.
func latest(n *node) *node {
	if n.kind == layeredNode {
		return n.items[1]
	}
	return n
}
