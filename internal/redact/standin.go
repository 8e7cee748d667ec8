package redact

import (
	"maps"
	"slices"
	"strings"
	"unicode"
)

// A Mask cannot recognise a secret that was hashed, put in upper case, or is short and inside longer text.
// Those are found by making the same thing twice, once with a stand-in for the secret. What differs is secret.

// StandIn returns another text of the same shape: digits stay digits, hex stays hex, and the punctuation stays.
func StandIn(secret string) string {
	other := strings.Map(func(r rune) rune {
		if r == '0' {
			return '1'
		}
		for _, class := range [][2]rune{{'1', '9'}, {'a', 'f'}, {'g', 'z'}, {'A', 'F'}, {'G', 'Z'}} {
			if first, last := class[0], class[1]; first <= r && r <= last {
				return first + (r-first+1)%(last-first+1)
			}
		}
		if unicode.IsLetter(r) {
			return 'x'
		}
		return r
	}, secret)
	if other == secret {
		return strings.Repeat("x", len(secret))
	}
	return other
}

// NearStandIn differs from the secret only in its last letter or digit, for a check that StandIn does not pass.
func NearStandIn(secret string) string {
	last := strings.LastIndexFunc(secret, func(r rune) bool { return r < unicode.MaxASCII && (unicode.IsLetter(r) || unicode.IsDigit(r)) })
	if last < 0 {
		return StandIn(secret)
	}
	return secret[:last] + StandIn(secret[last:last+1]) + secret[last+1:]
}

// Derived returns the texts of the JSON value actual that withStandIns lacks. Of a text with several lines it returns
// those that differ. Known has the secrets and their stand-ins: a text that differs only by those is hidden already.
func Derived(actual, withStandIns any, known *Mask) []string {
	otherKeys, otherLines := map[string]bool{}, map[string]bool{}
	anyText(withStandIns, func(text string, isKey bool) bool {
		if isKey {
			otherKeys[text] = true
		}
		for _, line := range slices.Concat(linesOf(text), linesOf(known.Text(text))) {
			otherLines[line] = true
		}
		return false
	})
	derived, keys := map[string]bool{}, map[string]bool{}
	anyText(actual, func(text string, isKey bool) bool {
		if isKey {
			keys[text] = true
			return false
		}
		for _, line := range linesOf(known.Text(text)) {
			switch {
			case otherLines[line], line == Placeholder, text == "true", text == "false":
			case IsShort(line), strings.Contains(line, Placeholder), !strings.Contains(text, line):
				derived[text] = true // the line alone would not be found in it
			default:
				derived[line] = true
			}
		}
		return false
	})
	// A key that merely goes missing was printed under a condition. One that holds a secret gets another name.
	if slices.ContainsFunc(slices.Collect(maps.Keys(otherKeys)), func(key string) bool { return !keys[key] }) {
		for key := range keys {
			if !otherKeys[key] && !otherLines[known.Text(key)] {
				derived[key] = true
			}
		}
	}
	return slices.Sorted(maps.Keys(derived))
}

// linesOf trims the lines, and leaves out the empty ones.
func linesOf(text string) (lines []string) {
	for line := range strings.Lines(text) {
		if line = strings.TrimSpace(line); line != "" {
			lines = append(lines, line)
		}
	}
	return lines
}
