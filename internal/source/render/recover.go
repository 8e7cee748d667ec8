package render

import (
	"encoding/base64"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"
)

// A release that was adopted, or stored by an earlier kdeploy, has no record of its generated values.
// Most of them can be read from the deployed fields, where the new rendering has its own.

const (
	// distinctLength is the length from which a random text does not occur by chance.
	distinctLength = 6
	// sureContext is how much of the text before a value must be the same, unless its line has less.
	sureContext = 8
)

// sighting is where a deployed field has the earlier form of a generated text.
type sighting struct {
	field string
	text  string
	// offset is its position in the field, and context the length of the text before it that is unchanged.
	offset, context int
	// isExact is false if the template has changed the case of the text.
	isExact bool
}

// recoverValues returns the deployed form of each value, or the zero value where the fields do not show it or disagree.
func recoverValues(fresh []Generated, fields [][]*field) []Generated {
	texts, keys := make([][]sighting, len(fresh)), make([][]sighting, len(fresh))
	for i, value := range fresh {
		for _, f := range fields[i] {
			texts[i] = append(texts[i], sight(f, value.Text, fresh)...)
			keys[i] = append(keys[i], sight(f, value.Key, fresh)...)
		}
	}
	all := slices.Concat(texts...)
	recovered := make([]Generated, len(fresh))
	for i, value := range fresh {
		// A line that was added to a file resembles the line beside it, whose own value resembles it more.
		own := slices.DeleteFunc(texts[i], func(s sighting) bool {
			return slices.ContainsFunc(all, func(other sighting) bool {
				return other.field == s.field && other.offset == s.offset && other.context > s.context
			})
		})
		text, key := agreedText(own), agreedText(keys[i])
		printsKey := value.Key != "" && slices.ContainsFunc(fields[i], func(f *field) bool { return shows(f.text, value.Key) })
		if text != "" && (key != "" || !printsKey) {
			recovered[i] = Generated{Function: value.Function, Text: text, Key: key}
		}
	}
	return recovered
}

func agreedText(sightings []sighting) (text string) {
	for _, s := range sightings {
		if !strings.EqualFold(s.text, sightings[0].text) {
			return ""
		}
		if text == "" || s.isExact {
			text = s.text
		}
	}
	return text
}

// sight finds a generated text in a field, and returns what the deployed field has in that place, if that is certain.
func sight(f *field, text string, all []Generated) []sighting {
	if isNewField(f) {
		return nil
	}
	deployedForms := decodings(fmt.Sprint(f.deployed))
	for depth, printed := range decodings(f.text) {
		at := indexIn(printed, text)
		if at < 0 || depth >= len(deployedForms) {
			continue
		}
		found := sighting{field: f.key, text: deployedForms[depth], isExact: strings.Contains(printed, text)}
		if len(printed) == len(text) {
			return []sighting{found}
		}
		// The line breaks let the start and the end of the field count as context.
		deployed, before, next := "\n"+found.text+"\n", "\n"+printed[:at], (printed + "\n")[at+len(text)]
		found.offset, found.context = bestOffset(deployed, before)
		if found.offset < 0 || found.context < contextNeeded(before, all) {
			return nil
		}
		rest := deployed[found.offset:]
		if len(rest) > len(text) && rest[len(text)] == next && strings.Count(rest[:len(text)], "\n") == strings.Count(text, "\n") {
			found.text = rest[:len(text)]
			return []sighting{found}
		}
	}
	return nil
}

// bestOffset returns the position in text that is preceded by the longest end of before, or -1 if several are.
func bestOffset(text, before string) (offset, context int) {
	offset = -1
	for i := 1; i <= len(text); i++ {
		same := 0
		for same < min(i, len(before), 256) && text[i-1-same] == before[len(before)-1-same] {
			same++
		}
		if same > context {
			offset, context = i, same
		} else if same == context {
			offset = -1
		}
	}
	return offset, context
}

// contextNeeded counts back to the start of the line, or to another generated text.
func contextNeeded(before string, all []Generated) int {
	start := strings.LastIndex(before, "\n")
	for _, other := range all {
		if at := strings.LastIndex(before, other.Text); at >= 0 && len(other.Text) >= distinctLength {
			start = max(start, at+len(other.Text))
		}
	}
	return max(1, min(sureContext, len(before)-start))
}

// shows reports whether a field has a generated text in a form that can be read back.
func shows(value, text string) bool {
	return slices.ContainsFunc(decodings(value), func(form string) bool { return indexIn(form, text) >= 0 })
}

// indexIn ignores the case of ASCII letters. A short text counts only as a whole word that occurs once.
func indexIn(value, text string) int {
	lower := func(s string) string {
		folded := []byte(s)
		for i, c := range folded {
			if 'A' <= c && c <= 'Z' {
				folded[i] = c - 'A' + 'a'
			}
		}
		return string(folded)
	}
	value, text = lower(value), lower(text)
	if len(text) < distinctLength && (strings.Count(value, text) != 1 || !slices.Contains(words(value), text)) {
		return -1
	}
	return strings.Index(value, text)
}

// decodings returns a value, followed by the texts that it is the base64 of.
func decodings(value string) []string {
	forms := []string{value}
	for {
		decoded, err := base64.StdEncoding.DecodeString(value)
		if value = string(decoded); err != nil || value == "" || !utf8.ValidString(value) {
			return forms
		}
		forms = append(forms, value)
	}
}
