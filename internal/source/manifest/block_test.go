package manifest

import (
	"archive/tar"
	"compress/gzip"
	"errors"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"unsafe"

	"sigs.k8s.io/yaml"
)

var blockSamples = []string{
	clean,
	"a:\n- b: 1\n  c:\n  - - x\n    - y\n  -\n    d: {}\n- []\n-\ne: # note\n  f: -1 # note\n",
	"a: one\n  two\n\n  - three\nb:\n  four\n  five # note\nc: http://x:80/#y\n",
	"a: 'it''s\n\n  folded '\n\"b c\": \"x\\ty\\\n  \\ z \\u00e9\\x41\n  end\"\n",
	"a: |+\n\n  x\n\n   y\n  \tz\n\nb: >-\n  one\n  two\n\n   three\n  four\n# note\nc: |2\n    d\n  e\nf: |\ng: ~\n",
	"- |-\n x\n- >\n\n  y\n- 0644\n- 1e3\n- 1_000\n- .5\n- 10Gi\n- 2024-01-02\n- --flag\n- On\n",
	"a: [x, 'y]', 1, no] # note\nb:\n- {c: {}, \"d\": [0644]}\n- e:\n    [f]\ng: h\n",
}

// matchesLibrary fails the test if the fast reader accepts a text and the library gives anything else.
func matchesLibrary(t *testing.T, text string) (accepted bool) {
	t.Helper()
	got, accepted := parseBlock(text)
	if !accepted {
		return false
	}
	if want, problem := parseYAML(document{text: text, line: 1}, false); problem != nil || !reflect.DeepEqual(got, want) {
		t.Fatalf("%.2000q\nfast:    %#v\nlibrary: %#v, %v", text, got, want, problem)
	}
	return true
}

func TestFastReaderTakesBlockStyle(t *testing.T) {
	for _, text := range blockSamples {
		if !matchesLibrary(t, text) {
			t.Errorf("gave up on %q", text)
		}
	}
}

func TestFastReaderLeavesOtherFlowStyleToTheLibrary(t *testing.T) {
	for _, text := range []string{
		"a: [x,\n  y]\n",
		"a: {b: 1, b: 2}\n",
		"a: [&b x, *b]\n",
		"- [a]: b\n",
		"a: " + strings.Repeat("[", maxDepth) + strings.Repeat("]", maxDepth) + "\n",
		strings.Repeat("- [a]\n", 100),
	} {
		if _, accepted := parseBlock(text); accepted {
			t.Errorf("took %.100q", text)
		}
	}
}

var fragments = []string{
	"\n", "\n", "\n ", "\n  ", "\n    ", " ", " ", "- ", "-", "a: ", "b:", "k: ", ":", "#", " #", "|", "|-", "|+", ">", "|1", "'", "\"", "\\", "\t",
	"x", "y", "no", "0", "1", ".", "e", "_", "+", "{}", "[]", "{", "}", "[", "]", ",", "?", "&a ", "*a", "!", "<<", "~", "é", "\u0085", "---", "...", "%", "=",
}

func TestFastReaderAgreesWithTheLibraryOnEditedText(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	accepted := 0
	for range 30_000 {
		text := blockSamples[random.IntN(len(blockSamples))]
		for range 1 + random.IntN(4) {
			at := random.IntN(len(text) + 1)
			text = text[:at] + fragments[random.IntN(len(fragments))] + text[min(at+random.IntN(3), len(text)):]
		}
		if matchesLibrary(t, text) {
			accepted++
		}
	}
	if accepted < 3000 {
		t.Errorf("only %d texts were compared", accepted)
	}
}

func TestFastReaderTakesWhatTheLibraryWrites(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	accepted := 0
	for range 2000 {
		var value strings.Builder
		for range random.IntN(60) {
			value.WriteString([]string{"word ", "word ", "word ", fragments[random.IntN(len(fragments))]}[random.IntN(4)])
		}
		text, err := yaml.Marshal(map[string]any{"a": []any{value.String(), map[string]any{"b": value.String()}}})
		if err == nil && matchesLibrary(t, string(text)) {
			accepted++
		}
	}
	if accepted < 1500 {
		t.Errorf("only %d of 2000 documents took the fast path", accepted)
	}
}

func FuzzFastReader(f *testing.F) {
	for _, text := range blockSamples {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		matchesLibrary(t, text)
		if objects, err := Decode(t.Context(), "a", []byte(text)); err != nil && (objects != nil || !strings.HasPrefix(err.Error(), "a:")) {
			t.Fatalf("an error without a place: %v", err)
		}
	})
}

func corpus(t testing.TB) string {
	dir := os.Getenv("KDEPLOY_CORPUS")
	if dir == "" {
		t.Skip("KDEPLOY_CORPUS is not set")
	}
	return dir
}

func providerCRDs(t testing.TB) (crds []string) {
	file, err := os.Open(filepath.Join(corpus(t), "provider-upjet-gcp", "crds.tar.gz"))
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = file.Close() }()
	unzipped, err := gzip.NewReader(file)
	if err != nil {
		t.Fatal(err)
	}
	for archive := tar.NewReader(unzipped); ; {
		if _, err := archive.Next(); errors.Is(err, io.EOF) {
			return crds
		}
		data, err := io.ReadAll(archive)
		if err != nil {
			t.Fatal(err)
		}
		if len(data) > 0 {
			crds = append(crds, string(data))
		}
	}
}

func TestFastReaderTakesEveryProviderCRD(t *testing.T) {
	const comparedEvery = 40 // the library needs half a minute for all of them
	for i, text := range providerCRDs(t) {
		doc := split(text)[0]
		if _, ok := parseBlock(doc.text); !ok || i%comparedEvery == 0 && !matchesLibrary(t, doc.text) {
			t.Errorf("gave up on %.300s", doc.text)
		}
	}
}

func TestFastReaderAgreesWithTheLibraryOnTheCorpus(t *testing.T) {
	accepted := 0
	err := filepath.WalkDir(corpus(t), func(path string, _ fs.DirEntry, err error) error {
		if err != nil || filepath.Ext(path) != ".yaml" {
			return err
		}
		data, err := os.ReadFile(path)
		for _, doc := range split(string(data)) {
			if len(doc.text) < 300_000 && matchesLibrary(t, doc.text) {
				accepted++
			}
		}
		return err
	})
	if err != nil || accepted < 100 {
		t.Fatalf("%d documents compared: %v", accepted, err)
	}
}

func BenchmarkProviderCRDs(b *testing.B) {
	data := []byte(strings.Join(providerCRDs(b), "---\n"))
	b.SetBytes(int64(len(data)))
	b.ReportAllocs()
	for b.Loop() {
		if objects, err := Decode(b.Context(), "crds.yaml", data); err != nil || len(objects) != 817 {
			b.Fatal(len(objects), err)
		}
	}
}

// BenchmarkBlockReaderAgainstLibrary parses the same documents, one at a time, with parseBlock and
// with sigs.k8s.io/yaml. The library's side leaves out the syntax check that parseYAML adds to it.
func BenchmarkBlockReaderAgainstLibrary(b *testing.B) {
	var texts []string
	var size int64
	for _, crd := range providerCRDs(b) {
		text := split(crd)[0].text
		texts, size = append(texts, text), size+int64(len(text))
	}
	run := func(name string, parse func(text string) bool) {
		b.Run(name, func(b *testing.B) {
			b.SetBytes(size)
			b.ReportAllocs()
			for b.Loop() {
				for _, text := range texts {
					if !parse(text) {
						b.Fatalf("cannot parse %.300s", text)
					}
				}
			}
		})
	}
	run("block", func(text string) bool {
		_, ok := parseBlock(text)
		return ok
	})
	run("library", func(text string) bool {
		_, err := libraryValue(text)
		return err == nil
	})
}

func TestEqualStringsShareOneCopyOutsideTheText(t *testing.T) {
	text := "a: some words\nb: 'some words'\nc: |-\n  some words\nd: x\n"
	value, ok := parseBlock(text)
	fields, _ := value.(map[string]any)
	if !ok || len(fields) != 4 {
		t.Fatalf("got %v and %t", value, ok)
	}
	address := func(value any) uintptr {
		s, _ := value.(string)
		return uintptr(unsafe.Pointer(unsafe.StringData(s)))
	}
	if address(fields["a"]) != address(fields["b"]) || address(fields["a"]) != address(fields["c"]) {
		t.Error("equal strings have copies of their own")
	}
	for key, value := range fields {
		if address(key)-address(text) < uintptr(len(text)) || address(value)-address(text) < uintptr(len(text)) {
			t.Errorf("%s keeps the text in memory", key)
		}
	}
}
