// Package yamltext is what the readers of configs and of manifests share: it
// turns a file's bytes into text, and names the usual causes of a syntax error.
package yamltext

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// EncodingError means that a file has invalid UTF-8 or a NUL byte.
type EncodingError struct {
	Line int // the first such line, from 1
}

func (e *EncodingError) Error() string { return fmt.Sprintf("line %d is not UTF-8 text", e.Line) }

// Decode reads UTF-8, or UTF-16 with a byte-order mark. The result has no
// byte-order mark, and LF in place of CRLF.
func Decode(data []byte) (string, error) {
	data, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return "", err
	}
	text := strings.ReplaceAll(string(data), "\r\n", "\n")
	if isText(text) {
		return text, nil
	}
	line := 0
	// YAML also counts a lone CR as a line break.
	for content := range strings.Lines(strings.ReplaceAll(text, "\r", "\n")) {
		if line++; !isText(content) {
			break
		}
	}
	return "", &EncodingError{Line: line}
}

func isText(s string) bool { return utf8.ValidString(s) && !strings.Contains(s, "\x00") }
