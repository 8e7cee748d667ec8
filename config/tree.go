package config

import (
	"math"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/kdeploy/kdeploy/internal/text/yamltext"
)

// treeBuilder turns the parser's nodes into ours, following aliases and merge keys.
type treeBuilder struct {
	file    *file
	found   *problems
	budget  budget
	aborted bool // set by an error after which further errors would be noise
	// escape is set for a file that holds data, and no expressions.
	escape func(string) string
}

func (b *treeBuilder) position(y *yaml.Node) position { return position{b.file, y.Line, y.Column} }

func (b *treeBuilder) build(y *yaml.Node, depth int) *node {
	n := &node{at: b.position(y)}
	if !b.withinLimits(y, depth) {
		return n.broken()
	}
	if y.Style&yaml.TaggedStyle != 0 && !strings.HasPrefix(y.ShortTag(), "!!") {
		b.found.addAt(n.at, "", "the YAML tag %q means nothing here; remove it, or put the value in quotes", y.Tag)
		return n.broken()
	}
	if y.Style == 0 && (strings.HasPrefix(y.Value, yamltext.NoBreakSpace) || yamltext.HasNoBreakSpaceAfterKey(y.Value)) {
		b.found.addAt(n.at, "", noBreakSpaceCause)
		b.aborted = true
	}
	switch y.Kind {
	case yaml.AliasNode:
		return b.build(y.Alias, depth)
	case yaml.SequenceNode:
		n.kind = listNode
		for _, item := range y.Content {
			n.items = append(n.items, b.build(item, depth+1))
		}
	case yaml.MappingNode:
		n.kind, n.entries = mapNode, b.entries(y, depth+1)
	default:
		if y.ShortTag() != "!!null" {
			n.kind, n.text, n.value = scalarNode, y.Value, scalarValue(y)
		}
		if text, isText := n.value.(string); isText && b.escape != nil {
			n = textNode(b.escape(text), n.at)
		}
	}
	return n
}

func (b *treeBuilder) withinLimits(y *yaml.Node, depth int) bool {
	if b.aborted {
		return false
	}
	if err := b.budget.spend(len(y.Value)); err != nil {
		b.found.addAt(b.position(y), "", "%w", err)
		b.aborted = true
	} else if depth > maxDepth {
		b.found.addAt(b.position(y), "", "values nest deeper than the limit of %d levels, or an anchor contains itself", maxDepth)
		b.aborted = true
	}
	return !b.aborted
}

func (b *treeBuilder) entries(y *yaml.Node, depth int) []entry {
	var own, inherited []entry
	lines := map[string]int{}
	for i := 0; i+1 < len(y.Content) && !b.aborted; i += 2 {
		key, value := b.build(y.Content[i], depth), b.build(y.Content[i+1], depth)
		switch first, repeated := lines[key.text]; {
		case key.kind == brokenNode:
		case y.Content[i].ShortTag() == "!!merge":
			inherited = append(inherited, b.inherit(value)...)
		case key.kind != scalarNode:
			b.found.addAt(key.at, "", "a key must be text, found %s; put it in quotes, and write an expression as ${{ vars.NAME }}", key.describe())
		case repeated:
			b.found.addAt(key.at, "", "duplicate key %q, first on line %d; remove one of them", key.text, first)
		default:
			lines[key.text] = key.at.line
			own = append(own, entry{key.text, key.at, value, definesAnchor(y.Content[i+1])})
		}
	}
	for _, e := range inherited {
		if _, overridden := lines[e.key]; !overridden {
			lines[e.key] = e.at.line
			own = append(own, e)
		}
	}
	return own
}

func definesAnchor(y *yaml.Node) bool {
	return y.Anchor != "" || slices.ContainsFunc(y.Content, definesAnchor)
}

// inherit returns the entries that a merge key (<<) adds, those that take precedence first.
func (b *treeBuilder) inherit(value *node) []entry {
	var entries []entry
	for _, parent := range asList(value) {
		if parent.kind != mapNode && parent.kind != brokenNode {
			b.found.addAt(parent.at, "", "<< takes a map or a list of maps, as in <<: *defaults")
		}
		entries = append(entries, parent.entries...)
	}
	return entries
}

func asList(n *node) []*node {
	if n.kind == listNode {
		return n.items
	}
	return []*node{n}
}

// scalarValue reads a scalar as Helm reads it in a values file, except that a
// number which JSON or an int64 cannot hold stays text.
func scalarValue(y *yaml.Node) any {
	if y.Style == 0 {
		// As text, "no" would be true in a chart's {{ if }}.
		switch y.Value {
		case "y", "Y", "yes", "Yes", "YES", "on", "On", "ON":
			return true
		case "n", "N", "no", "No", "NO", "off", "Off", "OFF":
			return false
		}
	}
	var value any
	if tag := y.ShortTag(); tag == "!!str" || y.Decode(&value) != nil {
		return y.Value
	}
	switch v := value.(type) {
	case bool, int64, string:
		return v
	case int:
		return int64(v)
	case float64:
		overflowed := math.Abs(v) >= math.MaxInt64 && !strings.ContainsAny(y.Value, ".eE")
		if !overflowed && !math.IsInf(v, 0) && !math.IsNaN(v) {
			return v
		}
	}
	return y.Value
}
