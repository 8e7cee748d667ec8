package redact

import (
	"encoding/base64"
	"encoding/json"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

// spellings returns the forms that a value takes on its way through templates, encoders and error messages.
func spellings(value string) []string {
	plain := append(quotedForms(value), strings.ReplaceAll(value, "'", "''"))
	query := url.QueryEscape(value)
	all := []string{query, strings.ReplaceAll(query, "+", "%20"), url.PathEscape(value), url.User(value).String()}
	for _, text := range distinct(plain) {
		all = append(all, text, strings.TrimSpace(flatten(text).text))
	}
	for _, text := range distinct(append(quoted(value), value)) {
		all = append(all, inBase64(base64.StdEncoding, text)...)
		all = append(all, inBase64(base64.URLEncoding, text)...)
	}
	return all
}

// quotedForms returns the value as it is, quoted once, and quoted twice.
func quotedForms(value string) []string {
	forms := []string{value}
	for _, once := range quoted(value) {
		// Twice is JSON inside JSON, as in an annotation or in a quoted reply of the server.
		forms = append(append(forms, once), quoted(once)...)
	}
	return distinct(forms)
}

// quoted returns what stands between the quotes when Go or JSON quotes the value.
func quoted(value string) []string {
	forms := []string{strconv.Quote(value)}
	for _, escapeHTML := range []bool{true, false} {
		var out strings.Builder
		encoder := json.NewEncoder(&out)
		encoder.SetEscapeHTML(escapeHTML)
		_ = encoder.Encode(value) // a string always encodes
		forms = append(forms, strings.TrimSpace(out.String()))
	}
	for i, form := range forms {
		forms[i] = form[1 : len(form)-1]
	}
	return distinct(forms)
}

// inBase64 returns the value's own encoding and, for each of the three alignments within a longer text, the
// characters that do not depend on its neighbours.
func inBase64(encoding *base64.Encoding, value string) []string {
	const bitsPerChar = 6
	forms := []string{encoding.EncodeToString([]byte(value))}
	for before := range 3 {
		encoded := encoding.EncodeToString(append(make([]byte, before), value...))
		first := (8*before + bitsPerChar - 1) / bitsPerChar
		forms = append(forms, encoded[first:8*(before+len(value))/bitsPerChar])
	}
	return forms
}

func distinct(texts []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(texts)))
}
