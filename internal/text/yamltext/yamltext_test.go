package yamltext

import (
	"errors"
	"strings"
	"testing"
)

func TestDecodeGivesUTF8WithLF(t *testing.T) {
	for data, want := range map[string]string{
		"é\n":                          "é\n",
		"\ufeffé\r\n":                  "é\n",
		"\xff\xfe\xe9\x00\r\x00\n\x00": "é\n",
		"\xfe\xff\x00\xe9":             "é",
		"a\rb":                         "a\rb",
	} {
		if got, err := Decode([]byte(data)); got != want || err != nil {
			t.Errorf("%q: got %q, %v; want %q", data, got, err, want)
		}
	}
}

func TestDecodeNamesTheFirstLineThatIsNotText(t *testing.T) {
	for data, want := range map[string]int{"\xe9\n\xe9": 1, "a\r\nb\x00\n": 2, "a\rb\rcaf\xe9": 3} {
		_, err := Decode([]byte(data))
		if got, ok := errors.AsType[*EncodingError](err); !ok || got.Line != want {
			t.Errorf("%q: got %v, want line %d", data, err, want)
		}
	}
}

func TestFindHint(t *testing.T) {
	for _, c := range []struct {
		text       string
		failedLine int
		hint       Hint
		line       int
	}{
		{"a:\n\tb: 1", 2, TabIndent, 2},
		{"a:\n- \tb: 1", 2, TabIndent, 2},
		{"```yaml\na: 1", 1, CodeFence, 1},
		{"a: 1\n<<<<<<< HEAD", 2, ConflictMarker, 2},
		{"a:\u00a01\nb: 2", 2, NoBreakSpaceAfterKey, 1},
		{"a: ]\nb:\u00a02", 1, "", 1},
		{"a:\t]", 1, "", 1},
	} {
		if hint, line := FindHint(strings.Split(c.text, "\n"), c.failedLine); hint != c.hint || line != c.line {
			t.Errorf("%q: got %q on line %d, want %q on line %d", c.text, hint, line, c.hint, c.line)
		}
	}
}
