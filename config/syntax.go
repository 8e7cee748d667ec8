package config

import (
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// Text pasted from a web page or a chat has these.
const (
	noBreakSpace      = "\u00a0"
	noBreakSpaceCause = "this line has a no-break space, which YAML does not take for a space; type ordinary spaces"
)

var (
	gluedKey   = regexp.MustCompile(`^[ -]*[\w./-]+:` + noBreakSpace)
	jsonEscape = regexp.MustCompile(`(?i)\\ud[89ab]..\\ud[c-f]..|\\.`)
)

// withoutJSONEscapes spells out the two escapes of JSON that the YAML parser
// lacks: \/ and surrogate pairs.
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

// explainSyntax finds the place and the cause of a parser's error.
func explainSyntax(f *file, text string, err error) (position, string) {
	var fault syntaxError
	if fields, _ := json.Marshal(err); json.Unmarshal(fields, &fault) != nil || fault.Message == "" {
		return position{file: f}, "invalid YAML: " + strings.TrimPrefix(err.Error(), "yaml: ")
	}
	doing := fault.ContextMessage
	start, at := fault.ContextMark.position(f, text), fault.Mark.position(f, text)
	if strings.Contains(doing, "simple key") {
		at = start
	}
	lines := strings.Split(text, "\n")
	// The parser notices a key without a real space after it only at the next key.
	if i := slices.IndexFunc(lines, gluedKey.MatchString); i >= 0 && i < at.line {
		return position{f, i + 1, 1}, noBreakSpaceCause
	}
	line := lines[min(at.line, len(lines))-1]
	indentation := line[:len(line)-len(strings.TrimLeft(line, " \t-"))]
	switch {
	case strings.Contains(indentation, "\t") && at.column <= len(indentation)+1 && !strings.Contains(doing, "flow"):
		return at, "a tab indents this line; YAML allows only spaces there"
	case strings.HasPrefix(line, "```"):
		return at, "this line is a Markdown code fence; remove it"
	case strings.Contains(line, noBreakSpace):
		return at, noBreakSpaceCause
	case strings.Contains(doing, "flow") && strings.Contains(line, "${{"):
		return at, `invalid YAML: inside [ ] or { } an expression needs quotes, as in ["${{ vars.NAME }}"]`
	case doing != "" && start.line != at.line:
		return at, fmt.Sprintf("invalid YAML: %s, %s that starts on line %d", fault.Message, doing, start.line)
	default:
		return at, "invalid YAML: " + fault.Message
	}
}

// position goes by the count of characters where there is one, because the
// parser counts lines from 0 in some errors and from 1 in others.
func (m syntaxMark) position(f *file, text string) position {
	if m.Index == 0 {
		return position{f, cmp.Or(m.Line, 1), cmp.Or(m.Column, 1)}
	}
	characters := []rune(text)
	before := string(characters[:min(m.Index, len(characters))])
	return position{f, strings.Count(before, "\n") + 1, m.Column + 1}
}
