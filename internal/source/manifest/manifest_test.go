package manifest

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

const clean = `apiVersion: v1
kind: ConfigMap
metadata:
  name: a
  labels:
    team: café
data:
  script: |
    one
    two
`

func TestFilesAsPeopleSaveThemGiveTheCleanResult(t *testing.T) {
	crlf := strings.ReplaceAll(clean, "\n", "\r\n")
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(crlf)
	if err != nil {
		t.Fatal(err)
	}
	asJSON := `{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a", "labels": {"team": "caf\u00e9"}}, "data": {"script": "one\ntwo\n"}}`
	want := map[string]any{
		"apiVersion": "v1", "kind": "ConfigMap", "data": map[string]any{"script": "one\ntwo\n"},
		"metadata": map[string]any{"name": "a", "labels": map[string]any{"team": "café"}},
	}
	for name, text := range map[string]string{
		"clean":            clean,
		"BOM":              "\uFEFF" + clean,
		"BOM after cat":    "# first\n---\n\uFEFF" + clean,
		"CRLF":             crlf,
		"UTF-16":           utf16,
		"no final newline": strings.TrimSuffix(clean, "\n"),
		"empty documents":  "# top\n---\n---\n# only a comment\n--- # next\n" + clean + "...\n---\nnull\n---\n{}\n",
		"directive":        "%YAML 1.2\n---\n" + clean,
		"JSON":             asJSON,
		"JSON with tabs":   strings.ReplaceAll(asJSON, ", ", ",\n\t"),
		"JSON on a marker": "--- " + asJSON,
		"List":             `{"apiVersion": "v1", "kind": "List", "items": [` + asJSON + `]}`,
		"typed List":       "apiVersion: v1\nkind: ConfigMapList\nitems:\n- metadata: {name: a, labels: {team: café}}\n  data: {script: \"one\\ntwo\\n\"}\n",
		"merge key":        "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  <<: &m {name: b, labels: {team: café}}\n  name: a\ndata: {script: \"one\\ntwo\\n\"}\n",
	} {
		t.Run(name, func(t *testing.T) {
			objects, err := Decode(t.Context(), "a.yaml", []byte(text))
			if err != nil || len(objects) != 1 || !reflect.DeepEqual(objects[0].Object, want) {
				t.Fatalf("got %v, %v", objects, err)
			}
		})
	}
}

func TestScalarsHaveKubernetesTypes(t *testing.T) {
	want := []any{[]any{true, false, int64(420), int64(1), 1.5, int64(9007199254740993), "100m", "2024-01-02", nil, "yes"}}
	words := []string{"yes", "off", "0644", "1.0", "1.5", "9007199254740993", "100m", "2024-01-02", "~", `"yes"`}
	for _, text := range []string{"- " + strings.Join(words, "\n- "), "[" + strings.Join(words, ", ") + "]"} {
		if got, err := Documents(t.Context(), "a", []byte(text)); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %#v, %v", text, got, err)
		}
	}
}

func TestObjectsKnowTheirLine(t *testing.T) {
	one := `{"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "a"}}`
	for text, want := range map[string]string{
		"# title\n" + clean + "---\n\n# note\n" + clean: "a.yaml:2 a.yaml:15",
		one + "\n\n" + one: "a.yaml:1 a.yaml:3",
	} {
		objects, err := Decode(t.Context(), "a.yaml", []byte(text))
		if err != nil || len(objects) != 2 || objects[0].Origin+" "+objects[1].Origin != want {
			t.Errorf("got %v, %v; want %s", objects, err, want)
		}
	}
}

func TestMistakesGetPlaceAndCause(t *testing.T) {
	bomb := "a0: &a0 [x, x, x, x, x, x, x, x, x]\n"
	for i := 1; i < 12; i++ {
		bomb += fmt.Sprintf("a%d: &a%[1]d [%s]\n", i, strings.Repeat(fmt.Sprintf("*a%d, ", i-1), 9))
	}
	second := func(from, to string) string { return clean + "---\n" + strings.Replace(clean, from, to, 1) }
	for _, c := range []struct{ text, want string }{
		{second("  labels", "\tlabels"), "a.yaml:16: a tab is used"},
		{second("name: a", "name:\u00a0a"), "a.yaml:15: a no-break space"},
		{"```yaml\n" + clean + "```\n", "a.yaml:1: this line is a Markdown code fence"},
		{second("  labels", "  name: b\n  labels"), `a.yaml:16: duplicate key "name", first set on line 15`},
		{second("café", "yes"), `a.yaml:17: ConfigMap/a: metadata.labels["team"] must be a string, not a boolean`},
		{second("labels:\n    team: café", "annotations:\n    port: 80"), `a.yaml:17: ConfigMap/a: metadata.annotations["port"] must be a string, not a number`},
		{second("name: a", "name: 12"), "a.yaml:15: metadata.name must be a string"},
		{second("name: a", "generateName: a"), "a.yaml:15: generateName"},
		{second("  name: a\n", ""), "a.yaml:14: metadata.name is missing"},
		{second("kind: ConfigMap\n", ""), "a.yaml:12: kind is missing"},
		{second("apiVersion: v1\n", ""), "a.yaml:12: apiVersion is missing"},
		{second("\ndata:", "\n data:"), "a.yaml:18: invalid YAML"},
		{second("café", "{{ .Values.team }}"), "a.yaml:17: a key must be text"},
		{second("café", "*hunter2"), "a.yaml:17: invalid YAML: an alias has no anchor"},
		{second("café", "!!int hunter2"), "invalid YAML: cannot decode"},
		{second("é", "\xe9"), "a.yaml:17: this is not UTF-8"},
		{clean + clean, "a.yaml:11: duplicate key \"apiVersion\", first set on line 1; is a --- missing"},
		{"  a: 1\nb: 2\n", "a.yaml:2: invalid YAML"},
		{"{\"a\": 1,\n\"a\": 2}", `a.yaml:2: duplicate key "a"`},
		{"{\"a\": 1}\n{\"a\": ", "a.yaml:2: invalid YAML"},
		{"\n<!DOCTYPE html>\n<html>a: b</html>", "a.yaml:1: this is an HTML"},
		{"404 page not found", "a.yaml:1: expected a Kubernetes object"},
		{"kind: List\nitems:\n- apiVersion: v1\n", "a.yaml:3: kind is missing"},
		{bomb, "aliases expand this document"},
		{"a: &a " + strings.Repeat("x", 1<<20) + "\nb: [" + strings.Repeat("*a, ", 20) + "]", "a.yaml:2: aliases expand"},
		{"a: &a [*a]", "a.yaml:1: the alias *a is inside its own anchor"},
		{strings.Repeat("- ", 300) + "x", "nested deeper than the limit of 200"},
		{strings.Repeat("[", 100_000), "nested deeper than the limit of 200"},
		{strings.Repeat(`{"a":`, 300) + "1" + strings.Repeat("}", 300), "nested deeper than the limit of 200"},
	} {
		_, err := Decode(t.Context(), "a.yaml", []byte(c.text))
		if err == nil || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("got %v\nwant %s", err, c.want)
		}
	}
}

func TestInputOverTheSizeLimitIsRefused(t *testing.T) {
	if _, err := Decode(t.Context(), "a.yaml", make([]byte, MaxSize+1)); err == nil || !strings.Contains(err.Error(), "256 MiB") {
		t.Fatal(err)
	}
}

func TestTemplatesAreReadByHelmsRules(t *testing.T) {
	text := "\n---" + clean + "--- apiVersion: v1\nkind: Secret\nmetadata:\n  name: first\n  name: last\n"
	objects, err := DecodeTemplate(t.Context(), "c/templates/a.yaml", text, nil)
	if err != nil || len(objects) != 2 || objects[1].GetName() != "last" || objects[1].Origin != "c/templates/a.yaml" {
		t.Fatalf("got %v, %v", objects, err)
	}
	_, err = DecodeTemplate(t.Context(), "a.yaml", text+"  labels: {a: 1}\n", nil)
	if err == nil || !strings.HasPrefix(err.Error(), "a.yaml (as rendered):17: ") {
		t.Fatal(err)
	}
}

func TestDecodeStopsWhenCancelled(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := Decode(ctx, "a.yaml", []byte(clean)); !errors.Is(err, context.Canceled) {
		t.Fatal(err)
	}
}
