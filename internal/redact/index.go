package redact

import (
	"encoding/binary"
	"slices"
	"strings"
)

// span is the bytes from start up to end.
type span struct{ start, end int }

// index holds sorted patterns by their first minLength bytes, so that a search takes about as long for
// thousands of patterns as for one.
type index struct {
	patterns map[string][]string
	// starts has a bit for the hash of each pattern's first bytes. It spares most positions of a text the look-up.
	starts [1 << 10]uint64
}

func startBit(text string) (word uint32, bit uint64) {
	const multiplier = 0x9e3779b1
	hash := binary.LittleEndian.Uint32([]byte(text[:4])) * multiplier >> 16
	return hash / 64, 1 << (hash % 64)
}

func (x *index) add(pattern string) {
	if len(pattern) < minLength {
		return
	}
	if x.patterns == nil {
		x.patterns = map[string][]string{}
	}
	word, bit := startBit(pattern)
	x.starts[word] |= bit
	start := pattern[:minLength]
	if i, found := slices.BinarySearch(x.patterns[start], pattern); !found {
		x.patterns[start] = slices.Insert(x.patterns[start], i, pattern)
	}
}

// find returns where patterns occur in text. Spans may overlap.
func (x *index) find(text string) []span {
	var spans []span
	for i := 0; i+minLength <= len(text); i++ {
		if word, bit := startBit(text[i:]); x.starts[word]&bit == 0 {
			continue
		}
		if n := longestPrefix(x.patterns[text[i:i+minLength]], text[i:]); n > 0 {
			spans = append(spans, span{i, i + n})
		}
	}
	return spans
}

// longestPrefix returns the length of the longest of the sorted patterns that text starts with, or 0.
func longestPrefix(patterns []string, text string) int {
	for len(patterns) > 0 {
		i, found := slices.BinarySearch(patterns, text)
		if found {
			return len(text)
		}
		if i == 0 {
			break
		}
		nearest := patterns[i-1]
		if strings.HasPrefix(text, nearest) {
			return len(nearest)
		}
		// An earlier pattern can match only within what text shares with the nearest one.
		shared := 0
		for nearest[shared] == text[shared] {
			shared++
		}
		patterns, text = patterns[:i-1], text[:shared]
	}
	return 0
}
