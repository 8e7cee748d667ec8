package yamltext

import (
	"regexp"
	"slices"
	"strings"
)

// NoBreakSpace often stands for a space in text that was pasted from a web page or a chat.
const NoBreakSpace = "\u00a0"

// Hint is a common cause of a syntax error, worded for the user.
type Hint string

// The causes that FindHint recognizes.
const (
	NoBreakSpaceAfterKey Hint = "a no-break space follows this key, which YAML does not take for a space; type an ordinary one"
	TabIndent            Hint = "a tab is used for indentation; YAML allows only spaces"
	CodeFence            Hint = "this line is a Markdown code fence; remove it"
	ConflictMarker       Hint = "this is a merge conflict marker; resolve the conflict"
)

var (
	noBreakSpaceAfterKey = regexp.MustCompile(`^[ -]*[\w./-]+:` + NoBreakSpace)
	tabIndent            = regexp.MustCompile(`^[ -]*\t`)
)

// HasNoBreakSpaceAfterKey reports whether line starts with a key, a colon and a
// no-break space. YAML reads all of that as one string.
func HasNoBreakSpaceAfterKey(line string) bool { return noBreakSpaceAfterKey.MatchString(line) }

// FindHint looks for the cause of a parser's error at failedLine, which counts
// from 1. It returns the hint, or "" if none applies, and the line to report.
func FindHint(lines []string, failedLine int) (hint Hint, line int) {
	// The parser fails only at the key after this one.
	if i := slices.IndexFunc(lines[:failedLine], HasNoBreakSpaceAfterKey); i >= 0 {
		return NoBreakSpaceAfterKey, i + 1
	}
	switch content := lines[failedLine-1]; {
	case tabIndent.MatchString(content):
		hint = TabIndent
	case strings.HasPrefix(content, "```"):
		hint = CodeFence
	case strings.HasPrefix(content, "<<<<<<<"):
		hint = ConflictMarker
	}
	return hint, failedLine
}
