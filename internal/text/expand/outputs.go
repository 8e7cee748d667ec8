package expand

import (
	"regexp"
	"slices"
	"strings"
)

// Outputs are known only during a run, so a config is expanded twice: when it is loaded, and later for the
// outputs alone. In between, text that only looks like such an expression stays escaped.

var (
	outputStart = regexp.MustCompile(`^[ \t]*outputs\.([A-Za-z0-9_-]+)`)
	outputLike  = regexp.MustCompile(`(\$?)\$\{\{[ \t]*((?i:outputs?))\.([A-Za-z0-9_-]+)`)
)

func isOutput(inside string, sources []string) bool {
	if len(sources) == 0 {
		return false
	}
	match := outputStart.FindStringSubmatch(inside)
	return match != nil && slices.Contains(sources, match[1])
}

// OutputText is Text for the outputs of those sources, and leaves all else as it is.
func OutputText(text string, value func(Ref) (string, error), sources []string) (string, []*Error) {
	return replace(text, value, func(inside string) (isExpression, canBeEscaped bool) {
		found := isOutput(inside, sources)
		return found, found
	})
}

// EscapeOutputs makes text come out of OutputText as it is.
func EscapeOutputs(text string, sources []string) string { return escapeAfter("", text, sources) }

// KeepOutputsEscaped makes the escapes that are meant for OutputText come out of Text.
func KeepOutputsEscaped(text string, sources []string) string { return escapeAfter("$", text, sources) }

func escapeAfter(prefix, text string, sources []string) string {
	parts := strings.Split(text, prefix+opening)
	for i := range parts[1:] {
		if isOutput(parts[i+1], sources) {
			parts[i] += "$"
		}
	}
	return strings.Join(parts, prefix+opening)
}

// OutputLookalike is the start of what may be meant as an output's expression.
type OutputLookalike struct{ Scope, Source string }

// OutputLookalikes finds them whatever their source, and skips those that are escaped.
func OutputLookalikes(text string) []OutputLookalike {
	var found []OutputLookalike
	for _, match := range outputLike.FindAllStringSubmatch(text, -1) {
		if match[1] == "" {
			found = append(found, OutputLookalike{Scope: match[2], Source: match[3]})
		}
	}
	return found
}
