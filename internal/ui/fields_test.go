package ui

import (
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/kdeploy/kdeploy/stacks/report"
)

func fieldText(kind string, verbose bool, fields ...report.Field) string {
	return (&Output{}).format(fieldLines(change(report.Update, "app", kind, "x", fields...), ordinary, verbose))
}

func numberedLines(n int) string {
	var text strings.Builder
	for i := range n {
		fmt.Fprintf(&text, "key%d = on\n", i+1)
	}
	return text.String()
}

func TestMultiLineTextIsComparedByLine(t *testing.T) {
	before := numberedLines(100)
	after := strings.Replace(before, "key50 = on", "key50 = off", 1)
	wantText(t, fieldText("ConfigMap", false, report.Field{Path: "data.conf", Old: before, New: after}), `
      data.conf:
        @ line 48
          key48 = on
          key49 = on
        - key50 = on
        + key50 = off
          key51 = on
          key52 = on
`)
}

func TestNoDifferenceIsInvisible(t *testing.T) {
	long := strings.Repeat("é", 500)
	args := func(last string) []any {
		return []any{strings.Repeat("a", 80), strings.Repeat("b", 80), last}
	}
	for name, test := range map[string]struct {
		before, after any
		want          string
	}{
		"a final newline":         {"a\nb\n", "a\nb", "+ (no newline at the end)"},
		"line endings":            {"a\nb\n", "a\r\nb\r\n", `+ a\r`},
		"text against a number":   {"1", 1, `"1" => 1`},
		"empty against absent":    {nil, "", `(none) => ""`},
		"late in a long value":    {long + "old" + long, long + "new" + long, "énew"},
		"late in a long line":     {"a\n" + long + "old", "a\n" + long + "new", "énew"},
		"late in a long list":     {args("--old"), args("--new"), "+ - --new"},
		"a masked value":          {"[secret]\n", "[secret]\n", `"[secret]\n" => "[secret]\n"`},
		"null against absent":     {nil, nil, "x: an explicit null is added or removed"},
		"an added text":           {nil, "a\nb\n", "+ b"},
		"a text too long to diff": {numberedLines(30_000), numberedLines(30_001), "key30001"},
	} {
		t.Run(name, func(t *testing.T) {
			got := fieldText("ConfigMap", false, report.Field{Path: "x", Old: test.before, New: test.after})
			wantParts(t, got, test.want)
			if len(got) > 1000 || strings.ContainsRune(got, utf8.RuneError) {
				t.Errorf("not shortened cleanly:\n%s", shorten(got, 2000))
			}
		})
	}
}

func TestALargeCRDIsSummarisedAndKeepsItsOtherFields(t *testing.T) {
	var fields []report.Field
	for i := range 500 {
		fields = append(fields, report.Field{Path: fmt.Sprint("spec.versions[name=v1].schema.openAPIV3Schema.p", i), New: "x"})
	}
	fields[0].Old = "y"
	fields = append(fields, report.Field{Path: "spec.versions[name=v1].served", Old: true, New: false})
	wantText(t, fieldText("CustomResourceDefinition", false, fields...), `
      spec.versions[name=v1].served: true => false
      ... 500 fields of the schema: 499 added, 1 changed (-v shows all)
`)
	wantParts(t, fieldText("Widget", false, fields...), "... 471 more fields")
	if n := strings.Count(fieldText("CustomResourceDefinition", true, fields...), "\n"); n != 501 {
		t.Errorf("verbose shows %d of 501 fields", n)
	}
}

func TestVerboseShortensNothing(t *testing.T) {
	long := strings.Repeat("x", 5000)
	fields := []report.Field{{Path: "a", New: long}, {Path: "b", New: numberedLines(200)}}
	wantParts(t, fieldText("ConfigMap", false, fields...), "(5002 characters)", "160 more lines")
	wantParts(t, fieldText("ConfigMap", true, fields...), long, "+ key200 = on")
}
