package render

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"

	"github.com/kdeploy/kdeploy/internal/text/expand"
)

// plainWord is a value that cannot change the YAML around it, such as 3, true or web-1.
var plainWord = regexp.MustCompile(`^-?[A-Za-z0-9][A-Za-z0-9_./-]*$`)

// substitution holds pairs of a placeholder and its value. The placeholders stay in a file
// until it is parsed, so that a quote, a colon or a line break in a value cannot change
// the YAML.
type substitution []string

func substitute(env Env, text, dir string) (string, substitution, error) {
	// Expand the whole text once, only to get errors with the right line numbers.
	if _, err := env.Expand(text, dir); err != nil {
		return "", nil, err
	}
	var placeholders, structured substitution
	prefix := "x" + rand.Text()
	text, failures := expand.Text(text, func(ref expand.Ref) (string, error) {
		value, err := env.Expand("${{ "+ref.String()+" }}", dir)
		typed := ref.Scope == expand.Vars || ref.Scope == expand.Outputs && !env.IsText(ref.Name)
		if (typed || ref.Scope == expand.Env) && plainWord.MatchString(value) {
			return value, err // YAML gives it its type
		}
		placeholder := fmt.Sprintf("%s%dx", prefix, len(placeholders))
		placeholders = append(placeholders, placeholder, value)
		if typed && strings.IndexAny(value, "[{") == 0 && !strings.Contains(value, "\n") && json.Valid([]byte(value)) {
			structured = append(structured, placeholder, value)
		}
		return placeholder, err
	}, env.Sources...)
	if len(failures) > 0 {
		return "", nil, failures[0]
	}
	// Where an unquoted expression is a field's whole value and gives a list or a map,
	// insert its JSON so that it parses as one.
	for i := 0; i < len(structured); i += 2 {
		whole := regexp.MustCompile(`(?m)[:-] +` + structured[i] + `( +#.*)? *\r?$`)
		text = whole.ReplaceAllStringFunc(text, func(match string) string { return strings.Replace(match, structured[i], structured[i+1], 1) })
	}
	return text, placeholders, nil
}

// restore replaces the placeholders in a parsed document with their values.
func (s substitution) restore(document map[string]any) map[string]any {
	if len(s) == 0 {
		return document
	}
	restored, _ := replaceIn(document, strings.NewReplacer(s...)).(map[string]any)
	return restored
}

func replaceIn(value any, replacer *strings.Replacer) any {
	switch value := value.(type) {
	case string:
		return replacer.Replace(value)
	case []any:
		for i, item := range value {
			value[i] = replaceIn(item, replacer)
		}
	case map[string]any:
		fields := make(map[string]any, len(value))
		for key, child := range value {
			fields[replacer.Replace(key)] = replaceIn(child, replacer)
		}
		return fields
	}
	return value
}
