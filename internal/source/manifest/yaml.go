package manifest

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"

	yamlv3 "go.yaml.in/yaml/v3"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/yaml"

	"github.com/kdeploy/kdeploy/internal/text/yamltext"
)

// parseYAML decodes a document with sigs.k8s.io/yaml, as kubectl does. That library
// silently drops duplicate keys and trailing text, so the syntax tree is checked first,
// which also limits alias expansion.
//
// The tree comes from yaml/v3 because its grammar matches that library's. The v4
// that config uses for columns does not: it accepts [http://a?b] and rejects !a,b.
func parseYAML(doc document, lastKeyWins bool) (any, *parseError) {
	decoder := yamlv3.NewDecoder(strings.NewReader(doc.text))
	var root, trailing yamlv3.Node
	if err := decoder.Decode(&root); errors.Is(err, io.EOF) {
		return nil, nil
	} else if err != nil {
		return nil, explain(doc, err)
	}
	if err := decoder.Decode(&trailing); err == nil {
		return nil, &parseError{line: doc.line + trailing.Line - 1, cause: "a second document starts here; put --- on a line of its own before it"}
	} else if !errors.Is(err, io.EOF) {
		return nil, explain(doc, err)
	}
	checker := treeChecker{doc: doc, lastKeyWins: lastKeyWins, anchors: map[*yamlv3.Node]expandedSize{}}
	if _, problem := checker.check(&root, 0); problem != nil {
		return nil, problem
	}
	if doc.streamGrowth != nil && doc.streamGrowth.Add(int64(checker.growth)) > maxStreamAliasGrowth {
		return nil, nil // parseAll reports it
	}
	value, err := libraryValue(doc.text)
	if err != nil {
		return nil, explain(doc, err)
	}
	return value, nil
}

var anchor = regexp.MustCompile(`&[\w-]`)

// CheckAliases applies the limits on aliases and nesting to a file that Helm will read. The documents
// of a values file are merged, so they share one limit. Syntax errors are left for Helm to report.
func CheckAliases(origin string, data []byte) error {
	if !anchor.Match(data) {
		return nil
	}
	checker := treeChecker{doc: document{line: 1}, lastKeyWins: true, anchors: map[*yamlv3.Node]expandedSize{}}
	for part := range strings.SplitSeq(string(data), "\n---") {
		var root yamlv3.Node
		if yamlv3.Unmarshal([]byte(part), &root) == nil {
			if _, problem := checker.check(&root, 0); problem != nil {
				problem.origin = origin
				return problem
			}
		}
		checker.doc.line += strings.Count(part, "\n") + 1
	}
	return nil
}

func libraryValue(text string) (any, error) {
	data, err := yaml.YAMLToJSON([]byte(text))
	if err != nil {
		return nil, err
	}
	var value any
	err = utiljson.Unmarshal(data, &value)
	return value, err
}

// expandedSize is the size of a node with its aliases expanded.
type expandedSize struct{ bytes, depth int }

// nodeBytes is roughly what a node costs in memory besides its text.
const nodeBytes = 16

type treeChecker struct {
	doc         document
	lastKeyWins bool
	anchors     map[*yamlv3.Node]expandedSize
	growth      int
}

func (c *treeChecker) check(node *yamlv3.Node, depth int) (expandedSize, *parseError) {
	size := expandedSize{bytes: nodeBytes + len(node.Value)}
	if node.Kind == yamlv3.AliasNode {
		var known bool
		if size, known = c.anchors[node.Alias]; !known {
			return size, c.at(node, "the alias *%s is inside its own anchor", node.Value)
		}
		if c.growth += size.bytes; c.growth > maxAliasGrowth {
			return size, c.at(node, "aliases expand this document by more than the limit of %d MiB", maxAliasGrowth>>20)
		}
	}
	if depth+size.depth > maxDepth+1 {
		return size, c.at(node, "%v", errTooDeep)
	}
	if node.Kind == yamlv3.MappingNode {
		if problem := c.checkKeys(node); problem != nil {
			return size, problem
		}
	}
	for _, child := range node.Content {
		inner, problem := c.check(child, depth+1)
		if problem != nil {
			return size, problem
		}
		size = expandedSize{size.bytes + inner.bytes, max(size.depth, inner.depth+1)}
	}
	if node.Anchor != "" {
		c.anchors[node] = size
	}
	return size, nil
}

func (c *treeChecker) checkKeys(mapping *yamlv3.Node) *parseError {
	seen := make(map[string]int, len(mapping.Content)/2)
	for i := 0; i < len(mapping.Content); i += 2 {
		key := mapping.Content[i]
		switch {
		case key.Kind == yamlv3.MappingNode || key.Kind == yamlv3.SequenceNode:
			return c.at(key, "a key must be text; if this is a {{ template }}, render it first or put it in quotes")
		case key.Tag == "!!null":
			return c.at(key, "a key must be text; put it in quotes")
		case key.Kind == yamlv3.AliasNode || key.Tag == "!!merge" || c.lastKeyWins:
			continue
		}
		if first, ok := seen[key.Value]; ok {
			advice := "remove one"
			if key.Value == "apiVersion" || key.Value == "kind" {
				advice = "is a --- missing between two objects?"
			}
			return c.at(key, "duplicate key %q, first set on line %d; %s", key.Value, c.doc.line+first-1, advice)
		}
		seen[key.Value] = key.Line
	}
	return nil
}

func (c *treeChecker) at(node *yamlv3.Node, format string, args ...any) *parseError {
	return &parseError{line: c.doc.line + node.Line - 1, cause: fmt.Sprintf(format, args...)}
}

var (
	libraryError = regexp.MustCompile(`(?s)^(?:yaml: )?(?:line (\d+): )?(.*)$`)
	quotedValue  = regexp.MustCompile("(?s) `.*`")
)

// explain turns a library's error into a line of the stream and a cause.
func explain(doc document, err error) *parseError {
	match := libraryError.FindStringSubmatch(err.Error())
	cause := quotedValue.ReplaceAllString(match[2], "")
	line, _ := strconv.Atoi(match[1])
	lines := strings.SplitAfter(doc.text, "\n")
	switch {
	case strings.Contains(cause, "exceeded max depth"):
		return &parseError{line: doc.line + max(line, 1) - 1, cause: errTooDeep.Error()}
	case strings.Contains(cause, "unsupported value"):
		return &parseError{line: doc.start(), cause: "Kubernetes has no .inf or .nan; put it in quotes"}
	case strings.HasPrefix(cause, "unknown anchor"):
		// The name is left out: it is often a password that starts with a star.
		cause = "an alias has no anchor; put a value that starts with * in quotes"
	}
	hint, line := yamltext.FindHint(lines, failingLine(lines, max(line, 1), err))
	cause = cmp.Or(string(hint), "invalid YAML: "+cause)
	return &parseError{line: doc.line + line - 1, cause: cause}
}

// failingLine finds the first line with which the text fails in the same way.
// The library names where the enclosing block starts, or no line at all.
func failingLine(lines []string, reported int, want error) int {
	fails := func(count int) bool {
		decoder := yamlv3.NewDecoder(strings.NewReader(strings.Join(lines[:count], "")))
		for {
			var node yamlv3.Node
			if err := decoder.Decode(&node); err != nil {
				return err.Error() == want.Error()
			}
		}
	}
	const slowAbove = 50_000
	low, high := min(reported, len(lines)), len(lines)
	if high > slowAbove || !fails(high) {
		return low
	}
	for low < high {
		if middle := (low + high) / 2; fails(middle) {
			high = middle
		} else {
			low = middle + 1
		}
	}
	return low
}
