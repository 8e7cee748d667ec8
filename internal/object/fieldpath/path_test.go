package fieldpath

import (
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/util/json"
)

func decode(t *testing.T, text string) map[string]any {
	t.Helper()
	var obj map[string]any
	if err := json.Unmarshal([]byte(text), &obj); err != nil {
		t.Fatal(err)
	}
	return obj
}

func TestParseReadsEveryKindOfStep(t *testing.T) {
	got := MustParse(`spec.containers[name=app].ports[0][*]["a.b/c"].ephemeral-storage`)
	want := Path{
		{Key: "spec"}, {Key: "containers"}, {Kind: Named, Key: "app", Index: -1}, {Key: "ports"},
		{Kind: Index}, {Kind: Every}, {Key: "a.b/c"}, {Key: "ephemeral-storage"},
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %#v", got)
	}
}

func TestStringWritesOneSpelling(t *testing.T) {
	for text, want := range map[string]string{
		`a['b.c']`:          `a["b.c"]`,
		`["a"]["b"]`:        `a.b`,
		`a[""]`:             `a[""]`,
		`a["*"]`:            `a["*"]`,
		`a["0"]`:            `a.0`,
		`a["name=x"]`:       `a.name=x`,
		`a[name="x"]`:       `a[name=x]`,
		`a[name=x.y/z]`:     `a[name=x.y/z]`,
		`a[name='two ]']`:   `a[name="two ]"]`,
		`a["line\nbreak"]`:  `a["line\nbreak"]`,
		`a[007].größe[*].b`: `a[7].größe[*].b`,
	} {
		if got := MustParse(text).String(); got != want {
			t.Errorf("%s: got %s, want %s", text, got, want)
		}
	}
}

func TestParseSaysWhereAPathIsWrong(t *testing.T) {
	for text, want := range map[string]string{
		``:               "is empty",
		`.spec`:          "column 1: a key is missing",
		`spec.`:          "column 5: a key is missing",
		`ö..b`:           "column 2: a key is missing",
		`a.*`:            "write [*]",
		`a.b c`:          "special characters",
		`a\.b`:           "special characters",
		`a[0`:            "not closed",
		`a["b]`:          "no closing quote",
		`a['b]`:          "not closed",
		`a[0]b`:          `expected "." or "["`,
		`a[]`:            "brackets must hold",
		`a[-1]`:          "brackets must hold",
		`a[port=80]`:     "brackets must hold",
		`a[name=]`:       "brackets must hold",
		`a[name=*]`:      "brackets must hold",
		`a[99999999999]`: "brackets must hold",
	} {
		if _, err := Parse(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}

func TestExtendingAPathLeavesItsSiblingsAlone(t *testing.T) {
	parent := append(make(Path, 0, 4), Step{Key: "a"})
	first, second := parent.Key("b"), parent.Item(map[string]any{"name": "c"}, 0)
	if first.String() != "a.b" || second.String() != "a[name=c]" {
		t.Errorf("got %s and %s", first, second)
	}
}

func TestAPatternCoversItsFieldAndWhatIsBelow(t *testing.T) {
	field := MustParse("spec.containers").Item(map[string]any{"name": "app"}, 1).Key("image")
	for pattern, want := range map[string]bool{
		"spec":                            true,
		"spec[*]":                         true,
		"spec.containers[*].image":        true,
		"spec.containers[1]":              true,
		"spec.containers[name=app].image": true,
		"spec.containers[0]":              false,
		"spec.containers.app":             false,
		"spec.containers[name=other]":     false,
		"spec.containers[*].image.tag":    false,
		"spec.container":                  false,
	} {
		if MustParse(pattern).Covers(field) != want {
			t.Errorf("%s: want %v", pattern, want)
		}
	}
}

func TestExistsLooksThroughListsAndCountsNull(t *testing.T) {
	obj := decode(t, `{"list": [{"name": "a"}, {"name": "b", "x": null}], "empty": [], "text": "t"}`)
	for pattern, want := range map[string]bool{
		"list[*].x": true, "list[1].x": true, "list[name=b].x": true, "empty": true, "[*][0]": true,
		"list[0].x": false, "list[2]": false, "list.name": false, "empty[*]": false, "text.x": false,
	} {
		if MustParse(pattern).Exists(obj) != want {
			t.Errorf("%s: want %v", pattern, want)
		}
	}
}

func FuzzParsedPathsSurviveString(f *testing.F) {
	for _, seed := range []string{`a.b[0][*]`, `a[name=x]["y.z"]`, `a['b']`, `["\xff"]`, `a[name="`, `a[name='']`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if path, err := Parse(text); err == nil {
			survivesString(t, path)
		}
		survivesString(t, Path{{Key: text}, {Kind: Named, Key: text, Index: -1}, {Key: text}})
	})
}

func survivesString(t *testing.T, path Path) {
	t.Helper()
	if again, err := Parse(path.String()); err != nil || !slices.Equal(again, path) {
		t.Errorf("%#v is written %s and read as %#v, %v", path, path, again, err)
	}
}
