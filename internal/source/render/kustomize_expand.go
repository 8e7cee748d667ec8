package render

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	kyaml "sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/kdeploy/kdeploy/internal/text/expand"
)

// A kustomization's expressions are expanded in the built objects, one scalar at a time. The worker asks for each as text.
// The answer starts with a mark, unless YAML is to read it as a word.
const (
	omittedMark = "\x00o"
	textMark    = "\x00t"
	yamlMark    = "\x00y"
)

// expandScalar answers for one scalar. Dir is where the paths in its expressions start.
func (t *kustomizeTree) expandScalar(text, dir string) (string, error) {
	whole, mark := expand.Whole(t.env.Parser.Split(text)), ""
	text, failures := t.env.Parser.Replace(text, func(e *expand.Expression) (string, error) {
		value, err := t.env.Evaluate(e, dir)
		isTyped := e.IsCEL() || e.Ref.Scope == expand.Each
		switch {
		case value.IsOmitted && whole == nil:
			return "", errOmitInText
		case value.IsOmitted:
			mark = omittedMark
		case !value.IsYAML && !value.IsWord && (e.Ref.Scope != expand.Outputs || whole == nil):
			mark = textMark
		case whole != nil && isTyped:
			mark = yamlMark
		}
		return value.Text, err
	})
	var errs []error
	for _, failure := range failures {
		errs = append(errs, t.inItsFile(failure))
	}
	return mark + text, errors.Join(errs...)
}

// inItsFile finds where an expression is written, since a built object no longer knows.
func (t *kustomizeTree) inItsFile(failure *expand.Error) error {
	for _, path := range slices.Sorted(maps.Keys(t.files)) {
		if text := string(t.files[path]); strings.Contains(text, failure.Written) {
			return fmt.Errorf("%s: %w", t.explain(errors.New(path)), expand.ErrorAt(text, strings.Index(text, failure.Written), failure.Written, failure.Err))
		}
	}
	return failure.Err
}

// cutMark returns an empty mark for an answer that has none.
func cutMark(answer string) (mark, text string) {
	for _, mark := range []string{omittedMark, textMark, yamlMark} {
		if text, found := strings.CutPrefix(answer, mark); found {
			return mark, text
		}
	}
	return "", answer
}

// expandNode expands the scalars in the tree rather than the printed YAML, where an
// expression could be folded over two lines. An unquoted scalar takes the type of its
// result, as in a file. Fields that only hold strings are the exception, because
// generators and patches drop the quotes there. It returns false for a node that is omitted.
func expandNode(node *kyaml.Node, expand func(string) string, textOnly bool) (isKept bool) {
	if node.Kind == kyaml.ScalarNode && strings.Contains(node.Value, "${{") {
		return expandValue(node, expand(node.Value), textOnly)
	}
	textFields := []string{"metadata", "matchLabels", "data", "stringData", "env", "args", "command"}
	var kept []*kyaml.Node
	for i := 0; i < len(node.Content); i++ {
		if child := node.Content[i]; node.Kind != kyaml.MappingNode {
			if expandNode(child, expand, textOnly) {
				kept = append(kept, child)
			}
			continue
		}
		key, value := node.Content[i], node.Content[i+1]
		if i++; expandNode(key, expand, true) && expandNode(value, expand, textOnly || slices.Contains(textFields, key.Value)) {
			kept = append(kept, key, value)
		}
	}
	node.Content = kept
	return true
}

func expandValue(node *kyaml.Node, answer string, textOnly bool) (isKept bool) {
	mark, text := cutMark(answer)
	textOnly = textOnly || mark == textMark
	if node.Style == 0 && mark == yamlMark && strings.IndexAny(text, "[{") == 0 {
		if parsed, err := kyaml.Parse(text); err == nil {
			*node = *parsed.YNode()
			return true
		}
	}
	if node.Value, node.Tag = text, kyaml.NodeTagString; node.Style == 0 && !textOnly {
		node.Tag = ""
	}
	return mark != omittedMark
}
