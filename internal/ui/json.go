package ui

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"regexp"
)

// unescaped matches the terminal control characters that encoding/json does not escape.
var unescaped = regexp.MustCompile(`[\x{7f}-\x{9f}\x{61c}\x{200e}\x{200f}\x{202a}-\x{202e}\x{2066}-\x{2069}]`)

// JSON writes one indented document. What a terminal or a CI log would act on
// is written as \u escapes, which decode to the original text.
func JSON(w io.Writer, document any) error {
	var buffer bytes.Buffer
	encoder := json.NewEncoder(&buffer)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(document); err != nil {
		return err
	}
	text := logCommand.ReplaceAll(buffer.Bytes(), []byte(`#${1}\u005b`))
	if bytes.ContainsFunc(text, func(r rune) bool { return r != '\n' && isTerminalControl(r) }) {
		text = unescaped.ReplaceAllFunc(text, func(char []byte) []byte {
			return fmt.Appendf(nil, `\u%04x`, bytes.Runes(char)[0])
		})
	}
	_, err := w.Write(text)
	return err
}
