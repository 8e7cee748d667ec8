package redact

import (
	"sort"
	"strings"
)

// flatText is a text in which each line break, real or escaped, became one newline together with the white
// space around it. Texts that differ only in indentation flatten to the same.
type flatText struct {
	text   string
	shifts []shift
}

// shift maps positions back: from this position of the flat text on, add by to get the
// position in the original.
type shift struct{ from, by int }

func flatten(text string) flatText {
	if !strings.Contains(text, "\n") && !strings.Contains(text, `\n`) {
		return flatText{text: text}
	}
	var out strings.Builder
	var shifts []shift
	done := 0
	for i := 0; i < len(text); {
		n, breaks := leadingSpace(text[i:])
		if breaks {
			out.WriteString(text[done:i])
			out.WriteByte('\n')
			done = i + n
			shifts = append(shifts, shift{from: out.Len(), by: done - out.Len()})
		}
		i += max(n, 1)
	}
	out.WriteString(text[done:])
	return flatText{out.String(), shifts}
}

// leadingSpace measures the white space that text starts with, and reports whether it holds a line break.
func leadingSpace(text string) (n int, breaks bool) {
	for n < len(text) {
		switch c := text[n]; {
		case c == ' ' || c == '\t' || c == '\r' || c == '\n':
			breaks = breaks || c == '\n'
			n++
		case c == '\\' && n+1 < len(text) && strings.IndexByte("trn", text[n+1]) >= 0:
			breaks = breaks || text[n+1] == 'n'
			n += 2
		default:
			return n, breaks
		}
	}
	return n, breaks
}

// original maps a span of the flat text back.
func (f flatText) original(s span) span {
	position := func(p int) int {
		if i := sort.Search(len(f.shifts), func(i int) bool { return f.shifts[i].from > p }); i > 0 {
			return p + f.shifts[i-1].by
		}
		return p
	}
	return span{position(s.start), position(s.end)}
}
