package render

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/kdeploy/kdeploy/internal/text/expand"
)

// plainWord is a value that cannot change the YAML around it, such as 3, true or web-1.
var plainWord = regexp.MustCompile(`^-?[A-Za-z0-9][A-Za-z0-9_./-]*$`)

// substitution holds placeholders and their values. The placeholders stay in a file
// until it is parsed, so that a quote, a colon or a line break in a value cannot change
// the YAML.
type substitution struct {
	prefix string
	// pairs are a placeholder, its value, the next placeholder, and so on.
	pairs []string
	// structured are those of the pairs whose value is the JSON of a list or a map.
	structured []string
	// omitted are the placeholders that drop their key or their item.
	omitted []string
}

// placeholderFor returns the text that takes an expression's place.
func (s *substitution) placeholderFor(value expand.Value) string {
	if (value.IsYAML || value.IsWord) && !value.IsOmitted && plainWord.MatchString(value.Text) {
		return value.Text // YAML gives it its type
	}
	placeholder := fmt.Sprintf("%s%dx", s.prefix, len(s.pairs))
	s.pairs = append(s.pairs, placeholder, value.Text)
	switch {
	case value.IsOmitted:
		s.omitted = append(s.omitted, placeholder)
	case value.IsYAML && strings.IndexAny(value.Text, "[{") == 0 && !strings.Contains(value.Text, "\n") && json.Valid([]byte(value.Text)):
		s.structured = append(s.structured, placeholder, value.Text)
	}
	return placeholder
}

var errOmitInText = errors.New("omit cannot be a part of longer text; write '' for no text")

// substitute prepares a YAML file's text for parsing.
func substitute(env Env, text, dir string) (string, substitution, error) {
	s := substitution{prefix: "x" + rand.Text()}
	text, failures := env.Parser.Replace(unquoteExpressions(env.Parser, text), func(e *expand.Expression) (string, error) {
		value, err := env.Evaluate(e, dir)
		return s.placeholderFor(value), err
	})
	var errs []error
	for _, failure := range failures {
		errs = append(errs, failure)
	}
	err := errors.Join(errs...)
	if err == nil && len(s.omitted) > 0 {
		eachScalar(text, func(value string, line int, _ bool) {
			if slices.ContainsFunc(s.omitted, func(omitted string) bool { return value != omitted && strings.Contains(value, omitted) }) {
				err = fmt.Errorf("line %d: %w", line, errOmitInText)
			}
		})
	}
	// Where an unquoted expression is a field's whole value and gives a list or a map,
	// insert its JSON so that it parses as one.
	for i := 0; i < len(s.structured); i += 2 {
		whole := regexp.MustCompile(`(?m)[:-] +` + s.structured[i] + `( +#.*)? *\r?$`)
		text = whole.ReplaceAllStringFunc(text, func(match string) string { return strings.Replace(match, s.structured[i], s.structured[i+1], 1) })
	}
	return text, s, err
}

// oneLineExpression may end early, inside a map. It then lacks only braces, which no quoting changes.
var oneLineExpression = regexp.MustCompile(`\$\{\{.*?\}\}+`)

// unquoteExpressions takes YAML's escapes out of the expressions in quoted text, so that they read as they do in the config.
func unquoteExpressions(parser expand.Parser, text string) string {
	var written []string
	prefix := "x" + rand.Text()
	marked := oneLineExpression.ReplaceAllStringFunc(text, func(expression string) string {
		written = append(written, fmt.Sprintf("%s%dx", prefix, len(written)), expression)
		return written[len(written)-2]
	})
	if !slices.ContainsFunc(written, func(expression string) bool {
		return strings.Contains(expression, `\`) || strings.Contains(expression, "''")
	}) {
		return text
	}
	quotes := map[yaml.Style]string{yaml.SingleQuotedStyle: `'`, yaml.DoubleQuotedStyle: `"`}
	for _, document := range asWritten(marked) {
		eachNode(document, func(node *yaml.Node) {
			for i := 0; quotes[node.Style] != "" && strings.Contains(node.Value, prefix) && i < len(written); i += 2 {
				var unquoted string
				// An escaped $${{ stays as it is written, and so does another tool's text.
				if strings.Contains(node.Value, written[i]) && !strings.Contains(node.Value, "$"+written[i]) &&
					yaml.Unmarshal([]byte(quotes[node.Style]+written[i+1]+quotes[node.Style]), &unquoted) == nil && expand.Whole(parser.Split(unquoted)) != nil {
					written[i+1] = unquoted
				}
			}
		})
	}
	return strings.NewReplacer(written...).Replace(marked)
}

// restore replaces the placeholders in a parsed document with their values.
func (s substitution) restore(document map[string]any) map[string]any {
	if len(s.pairs) == 0 {
		return document
	}
	restored, _ := s.replaceIn(document, strings.NewReplacer(s.pairs...)).(map[string]any)
	return restored
}

func (s substitution) isOmitted(value any) bool {
	text, _ := value.(string)
	return slices.Contains(s.omitted, text)
}

func (s substitution) replaceIn(value any, replacer *strings.Replacer) any {
	switch value := value.(type) {
	case string:
		return replacer.Replace(value)
	case []any:
		value = slices.DeleteFunc(value, s.isOmitted)
		for i, item := range value {
			value[i] = s.replaceIn(item, replacer)
		}
		return value
	case map[string]any:
		fields := make(map[string]any, len(value))
		for key, child := range value {
			if !s.isOmitted(key) && !s.isOmitted(child) {
				fields[replacer.Replace(key)] = s.replaceIn(child, replacer)
			}
		}
		return fields
	}
	return value
}
