package object

import (
	"bytes"
	"encoding/json"
	"fmt"
)

// YAMLSafeJSON encodes an object as JSON that a YAML parser reads the same. JSON may hold the control characters
// from DEL on as they are, but YAML refuses them, and takes U+0085 for a line break.
func YAMLSafeJSON(fields map[string]any) ([]byte, error) {
	text, err := json.Marshal(fields)
	needsEscape := func(r rune) bool { return r >= 0x7f && r <= 0x9f || r == 0xfffe || r == 0xffff }
	if err != nil || !bytes.ContainsFunc(text, needsEscape) {
		return text, err
	}
	var escaped bytes.Buffer
	for _, r := range string(text) {
		if needsEscape(r) {
			fmt.Fprintf(&escaped, `\u%04x`, r)
		} else {
			escaped.WriteRune(r)
		}
	}
	return escaped.Bytes(), nil
}
