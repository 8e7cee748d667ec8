package redact

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/url"
	"reflect"
	"strconv"
	"strings"
	"sync"
	"testing"
)

func maskOf(values ...string) *Mask {
	var m Mask
	m.Add(values...)
	return &m
}

func b64(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }

func TestTextHidesEachSpelling(t *testing.T) {
	const odd = "p@ss \"wörd\"<&>/\\'\x01"
	const pem = "-----BEGIN KEY-----\nAAAABBBB\n  CC\n-----END KEY-----\n"
	asJSON, _ := json.Marshal(odd)
	indented := "key: |\n    " + strings.ReplaceAll(strings.TrimSpace(pem), "\n", "\n    ") + "\nnext: 1"
	m := maskOf(odd, pem, "hunter22\n", "abc", "", " \n", "abcdefgh", "efghijkl", "пять")

	for name, c := range map[string]struct{ text, want string }{
		"plain":                 {"a " + odd + " b", "a [secret] b"},
		"JSON":                  {string(asJSON), `"[secret]"`},
		"Go":                    {strconv.Quote(odd), `"[secret]"`},
		"quoted twice":          {strconv.Quote(string(asJSON)), `"\"[secret]\""`},
		"YAML's single quotes":  {"'" + strings.ReplaceAll(odd, "'", "''") + "'", "'[secret]'"},
		"query":                 {"?p=" + url.QueryEscape(odd) + "&q", "?p=[secret]&q"},
		"path":                  {"/" + url.PathEscape(odd), "/[secret]"},
		"URL password":          {url.UserPassword("me", odd).String() + "@db", "me:[secret]@db"},
		"base64":                {"data: " + b64(odd) + "\n", "data: [secret]\n"},
		"without its newline":   {"password=hunter22;", "password=[secret];"},
		"re-indented":           {indented, "key: |\n    [secret]\nnext: 1"},
		"re-indented with CRLF": {strings.ReplaceAll(indented, "\n", "\r\n"), "key: |\r\n    [secret]\r\nnext: 1"},
		"re-indented, quoted":   {strconv.Quote(indented), `"key: |\n    [secret]\nnext: 1"`},
		"one line of several":   {"-----BEGIN KEY-----\nother", "-----BEGIN KEY-----\nother"},
		"overlapping":           {"<abcdefghijkl>", "<[secret]>"},
		"twice":                 {"hunter22 hunter22", "[secret] [secret]"},
		"short, alone":          {"abc", "[secret]"},
		"short, in base64":      {b64("abc"), "[secret]"},
		"short, within":         {"abc def", "abc def"},
		"short in characters":   {"опять", "опять"},
		"empty":                 {"", ""},
		"blank":                 {" \n", " \n"},
	} {
		if got := m.Text(c.text); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
		if got := m.Contains(c.text); got != (c.text != c.want) {
			t.Errorf("%s: Contains is %v", name, got)
		}
	}
}

func TestAddStrictHidesShortAndBlankValuesInsideText(t *testing.T) {
	var m Mask
	m.AddStrict("Q", `x"y`, "\t\t", "", "hunter22")
	for text, want := range map[string]string{
		"aQb":                               "a[secret]b",
		`<x"y>`:                             "<[secret]>",
		strconv.Quote(`x"y`):                `"[secret]"`,
		strconv.Quote(strconv.Quote(`x"y`)): `"\"[secret]\""`,
		"a\t\tb":                            "a[secret]b",
		"data: " + b64("hunter22"):          "data: [secret]",
		"no match":                          "no match",
	} {
		if got := m.Text(text); got != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}

func TestBase64IsHiddenAtEveryAlignment(t *testing.T) {
	for _, encoding := range []*base64.Encoding{base64.StdEncoding, base64.RawURLEncoding} {
		for _, value := range []string{"s?c>?~", "s?c>?~t", "s?c>?~t?"} {
			for _, prefix := range []string{"user:", "admin:", "robots:"} {
				encoded := encoding.EncodeToString([]byte(prefix + value + "@example.com"))
				before, after, found := strings.Cut(maskOf(value).Text(encoded), Placeholder)
				if hidden := len(encoded) - len(before) - len(after); !found || hidden < len(value)*8/6-1 {
					t.Errorf("%q after %q: %q is left of %q", value, prefix, before+"…"+after, encoded)
				}
			}
		}
	}
}

func TestIndexFindsWhatAPlainSearchFinds(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	word := func(n int) string {
		letters := make([]byte, n)
		for i := range letters {
			letters[i] = "aaab"[random.IntN(4)]
		}
		return string(letters)
	}
	for range 300 {
		x, patterns := index{}, make([]string, 40)
		for i := range patterns {
			patterns[i] = word(minLength + random.IntN(8))
			x.add(patterns[i])
		}
		text := word(80)
		var want []span
		for i := range text {
			longest := 0
			for _, pattern := range patterns {
				if strings.HasPrefix(text[i:], pattern) {
					longest = max(longest, len(pattern))
				}
			}
			if longest > 0 {
				want = append(want, span{i, i + longest})
			}
		}
		if got := x.find(text); !reflect.DeepEqual(got, want) {
			t.Fatalf("%q in %q: got %v, want %v", patterns, text, got, want)
		}
	}
}

func TestValueReturnsAMaskedCopy(t *testing.T) {
	value := func() map[string]any {
		return map[string]any{
			"name":     []any{"name", "x hunter22", nil, true},
			"numbers":  []any{int64(4711), 4711, 12345678901.0, json.Number("4711"), int64(47110), 1.5},
			"hunter22": map[string]string{"a": "hunter22"},
		}
	}
	original := value()
	got := maskOf("hunter22", "4711", "12345678901", "name").Value(original)
	want := map[string]any{
		"name":      []any{Placeholder, "x [secret]", nil, true},
		"numbers":   []any{Placeholder, Placeholder, Placeholder, Placeholder, int64(47110), 1.5},
		Placeholder: map[string]any{"a": Placeholder},
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	if !reflect.DeepEqual(original, value()) {
		t.Errorf("the original became %v", original)
	}
}

func TestTheZeroMaskIsUsableFromManyGoroutines(t *testing.T) {
	var m Mask
	if got := m.Text("nothing yet"); got != "nothing yet" {
		t.Errorf("got %q", got)
	}
	var group sync.WaitGroup
	for i := range 50 {
		group.Go(func() {
			value := fmt.Sprintf("token-%02d", i)
			m.Add(value)
			if got := m.Text("<" + value + ">"); got != "<[secret]>" {
				t.Errorf("got %q", got)
			}
		})
	}
	group.Wait()
}

func BenchmarkTextWith2000SimilarValues(b *testing.B) {
	var m Mask
	var text strings.Builder
	for i := range 2000 {
		value := fmt.Sprintf("password-%d", i*7919)
		m.Add(value)
		text.WriteString(strings.Repeat("    - name: password-file\n      value: /etc/app\n", 40) + value + "\n")
	}
	b.SetBytes(int64(text.Len()))
	for b.Loop() {
		m.Text(text.String())
	}
}

func TestAMessageHidesAShortSecretInQuotes(t *testing.T) {
	m := &Mask{}
	m.Add("4711")
	const want = `Invalid value: "[secret]"; '[secret]' does not match; port 47110`
	if got := m.Message(`Invalid value: "4711"; '4711' does not match; port 47110`); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
