package render

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kdeploy/kdeploy/config"
	"github.com/kdeploy/kdeploy/internal/redact"
	"github.com/kdeploy/kdeploy/internal/source/render/chartkeys"
)

// ValueWarnings returns a warning for each place that sets an ignored value. The places are not part of the
// review, since a stored one outlasts an edit that only moves lines. Secrets are as in Env.
func (c *Chart) ValueWarnings(review *ValuesReview, cfg *config.Config, secrets []string) (warnings []string) {
	if review == nil || len(review.Ignored) == 0 {
		return nil
	}
	documents := make([][]*yaml.Node, len(c.valuesFiles))
	for i, file := range c.valuesFiles {
		documents[i] = asWritten(file.written)
	}
	for _, ignored := range review.Ignored {
		var places []string
		isInFile := false
		for i, file := range c.valuesFiles {
			if !slices.ContainsFunc(file.layers, func(layer map[string]any) bool { return sets(layer, ignored.Path) }) {
				continue
			}
			isInFile = true
			if line, hasAnchor := lineOf(documents[i], slices.Concat(file.at, ignored.Path)); !hasAnchor {
				places = append(places, fmt.Sprintf("%s:%d", file.name, line))
			}
		}
		if place, hasAnchor := cfg.ValuePlace(c.src.Name, ignored.Path); !hasAnchor && (!isInFile || sets(c.src.Values, ignored.Path)) {
			places = append(places, cmp.Or(place, "values"))
		}
		for _, place := range slices.Compact(places) {
			warnings = append(warnings, place+": "+c.describe(ignored, slices.Concat(secrets, c.secrets)))
		}
	}
	return warnings
}

func (c *Chart) describe(ignored IgnoredValue, secrets []string) string {
	path, advice := ignored.Path.String(), "remove it, or look up its name in the chart's values.yaml"
	if ignored.Nearest != nil {
		advice = fmt.Sprintf("did you mean %s?", ignored.Nearest)
	}
	// An expression can put a secret into a key, and the nearest key would give that away too.
	for i, key := range slices.Backward(ignored.Path) {
		if slices.ContainsFunc(secrets, func(secret string) bool { return holds(key, secret) }) {
			path, advice = strings.TrimPrefix(ignored.Path[:i].String()+"."+redact.Placeholder, "."), "remove it"
		}
	}
	if ignored.DroppedAfter != "" {
		return fmt.Sprintf("version %s of the chart ignores %s, which %s had; %s", c.chart.Metadata.Version, path, ignored.DroppedAfter, advice)
	}
	return fmt.Sprintf("the chart ignores %s; %s", path, advice)
}

func sets(values map[string]any, path chartkeys.Path) bool {
	value, _, _ := unstructured.NestedFieldNoCopy(values, path...)
	return value != nil
}

// lineOf returns the line of a key, and whether its value defines an anchor, so that the key may exist only to
// hold that. For a key that an expression gives, it returns the line of the nearest key above it.
func lineOf(documents []*yaml.Node, path chartkeys.Path) (line int, hasAnchor bool) {
	line, deepest := 1, 0
	for _, document := range documents {
		node := document.Content[0]
		for depth, name := range path {
			var key *yaml.Node
			if key, node = entryOf(node, name); key == nil {
				break
			}
			if depth >= deepest {
				line, deepest = key.Line, depth
			}
			if depth == len(path)-1 {
				eachNode(node, func(inner *yaml.Node) { hasAnchor = hasAnchor || inner.Anchor != "" })
			}
		}
	}
	return line, hasAnchor
}

// entryOf follows aliases and merge keys. The file has been read as values, so no anchor contains itself.
func entryOf(node *yaml.Node, name string) (key, value *yaml.Node) {
	if node.Kind == yaml.AliasNode {
		return entryOf(node.Alias, name)
	}
	var merged []*yaml.Node
	for i := 0; node.Kind == yaml.MappingNode && i+1 < len(node.Content); i += 2 {
		switch k, v := node.Content[i], node.Content[i+1]; {
		case k.Value == name:
			key, value = k, v
		case k.Tag == "!!merge" && v.Kind == yaml.SequenceNode:
			merged = append(merged, v.Content...)
		case k.Tag == "!!merge":
			merged = append(merged, v)
		}
	}
	for i := 0; key == nil && i < len(merged); i++ {
		key, value = entryOf(merged[i], name)
	}
	return key, value
}
