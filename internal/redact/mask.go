// Package redact hides known secret values in text and in JSON-like values.
package redact

import (
	"encoding/base64"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"
)

// Placeholder stands in for a secret.
const Placeholder = "[secret]"

// minLength is the length from which a value is hidden inside longer text. Shorter ones turn up by chance.
const minLength = 6

// Mask hides the values that were added to it. The zero value is ready to use, and safe for concurrent use.
type Mask struct {
	mu    sync.RWMutex
	whole map[string]bool // strings that are hidden when they stand alone
	parts index           // strings that are hidden wherever they occur
	// literals are hidden wherever they occur too, but may be too short for the index.
	literals []string
	// short values are not hidden inside longer text, but MayHold looks for them there.
	short []string
}

// Add makes values secret. Blank ones are ignored.
func (m *Mask) Add(values ...string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.whole == nil {
		m.whole = map[string]bool{}
	}
	for _, value := range values {
		// A value read from a file ends in a newline, which its users often drop.
		if trimmed := strings.TrimSpace(value); trimmed != "" {
			m.add(value)
			if trimmed != value {
				m.add(trimmed)
			}
		}
	}
}

// AddStrict is Add that also hides short and blank values inside longer text. It suits a few
// messages that quote their input. In a manifest or a log such values would match by chance.
func (m *Mask) AddStrict(values ...string) {
	m.Add(values...)
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, value := range values {
		if value != "" {
			m.literals = append(m.literals, quotedForms(value)...)
		}
	}
}

// IsShort reports whether a secret is too short for a Mask to hide it inside longer text.
func IsShort(secret string) bool {
	length := utf8.RuneCountInString(strings.TrimSpace(secret))
	return 0 < length && length < minLength
}

func (m *Mask) add(value string) {
	m.whole[value] = true
	m.whole[base64.StdEncoding.EncodeToString([]byte(value))] = true
	if utf8.RuneCountInString(value) >= minLength {
		for _, spelling := range spellings(value) {
			m.parts.add(spelling)
		}
	} else if !slices.Contains(m.short, value) {
		m.short = append(m.short, value)
	}
}

// Text replaces each secret by Placeholder, also where it is base64-encoded, quoted, URL-escaped or
// re-indented. A secret under six characters is replaced only where it, or its base64, is the whole text,
// unless it came from AddStrict.
func (m *Mask) Text(text string) string {
	return replace(text, m.find(text))
}

// Message is Text that also hides a short secret in quotes, which is how a server or a schema names a value that it refuses.
func (m *Mask) Message(text string) string {
	m.mu.RLock()
	short := m.short
	m.mu.RUnlock()
	text = m.Text(text)
	for _, secret := range short {
		for _, quote := range []string{`"`, `'`} {
			text = strings.ReplaceAll(text, quote+secret+quote, quote+Placeholder+quote)
		}
	}
	return text
}

// Contains reports whether Text would hide anything.
func (m *Mask) Contains(text string) bool {
	return len(m.find(text)) > 0
}

func (m *Mask) find(text string) []span {
	m.mu.RLock()
	whole := m.whole[text]
	m.mu.RUnlock()
	if whole {
		return []span{{0, len(text)}}
	}
	return m.findParts(text)
}

func (m *Mask) findParts(text string) []span {
	m.mu.RLock()
	defer m.mu.RUnlock()
	spans := findLiterals(m.literals, text)
	if len(m.parts.patterns) == 0 {
		return spans
	}
	spans = append(spans, m.parts.find(text)...)
	if flat := flatten(text); flat.text != text {
		for _, s := range m.parts.find(flat.text) {
			spans = append(spans, flat.original(s))
		}
	}
	return spans
}

func findLiterals(literals []string, text string) []span {
	var spans []span
	for _, literal := range literals {
		for i := range len(text) {
			if strings.HasPrefix(text[i:], literal) {
				spans = append(spans, span{i, i + len(literal)})
			}
		}
	}
	return spans
}

// replace puts Placeholder in place of each span. Spans that overlap share one.
func replace(text string, spans []span) string {
	if len(spans) == 0 {
		return text
	}
	slices.SortFunc(spans, func(a, b span) int { return a.start - b.start })
	var out strings.Builder
	done := 0
	for _, s := range spans {
		if s.start >= done {
			out.WriteString(text[done:s.start])
			out.WriteString(Placeholder)
		}
		done = max(done, s.end)
	}
	out.WriteString(text[done:])
	return out.String()
}
