package config

import (
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"

	"github.com/kdeploy/kdeploy/internal/text/yamltext"
)

const noBreakSpaceCause = "this line has a no-break space, which YAML does not take for a space; type ordinary spaces"

var jsonEscape = regexp.MustCompile(`(?i)\\ud[89ab]..\\ud[c-f]..|\\.`)

// withoutJSONEscapes decodes the two JSON escapes that the YAML parser lacks: \/ and surrogate pairs.
func withoutJSONEscapes(text string) string {
	if !json.Valid([]byte(text)) {
		return text
	}
	return jsonEscape.ReplaceAllStringFunc(text, func(escape string) string {
		var character string
		if escape != `\/` && len(escape) == 2 || json.Unmarshal([]byte(`"`+escape+`"`), &character) != nil {
			return escape
		}
		return character
	})
}

// syntaxError has the fields of the parser's errors, whose types are internal.
type syntaxError struct {
	ContextMessage, Message string
	ContextMark, Mark       syntaxMark
}

type syntaxMark struct{ Index, Line, Column int }

// explainSyntax returns the position and the cause of a parser's error.
func explainSyntax(f *file, text string, err error) (position, string) {
	var parsed syntaxError
	if fields, _ := json.Marshal(err); json.Unmarshal(fields, &parsed) != nil || parsed.Message == "" {
		return position{file: f}, "invalid YAML: " + strings.TrimPrefix(err.Error(), "yaml: ")
	}
	context := parsed.ContextMessage
	start, at := parsed.ContextMark.position(f, text), parsed.Mark.position(f, text)
	if strings.Contains(context, "simple key") {
		at = start
	}
	lines := strings.Split(text, "\n")
	hint, hintLine := yamltext.FindHint(lines, min(at.line, len(lines)))
	line := lines[hintLine-1]
	indentWidth := len(line) - len(strings.TrimLeft(line, " \t-"))
	switch {
	case hint == yamltext.NoBreakSpaceAfterKey:
		return position{f, hintLine, 1}, noBreakSpaceCause
	// A tab is the cause only if the parser stopped at it. Inside [ ] and { } tabs are allowed.
	case hint == yamltext.TabIndent && at.column <= indentWidth+1 && !strings.Contains(context, "flow"):
		return at, "a tab indents this line; YAML allows only spaces there"
	case hint == yamltext.CodeFence:
		return at, string(hint)
	case strings.Contains(line, yamltext.NoBreakSpace):
		return at, noBreakSpaceCause
	case strings.Contains(context, "flow") && strings.Contains(line, "${{"):
		return at, `invalid YAML: inside [ ] or { } an expression needs quotes, as in ["${{ vars.NAME }}"]`
	case context != "" && start.line != at.line:
		return at, fmt.Sprintf("invalid YAML: %s, %s that starts on line %d", parsed.Message, context, start.line)
	default:
		return at, "invalid YAML: " + parsed.Message
	}
}

// position derives the line from the character index where the mark has one, because the
// parser counts lines from 0 in some errors and from 1 in others.
func (m syntaxMark) position(f *file, text string) position {
	if m.Index == 0 {
		return position{f, cmp.Or(m.Line, 1), cmp.Or(m.Column, 1)}
	}
	characters := []rune(text)
	before := string(characters[:min(m.Index, len(characters))])
	return position{f, strings.Count(before, "\n") + 1, m.Column + 1}
}
