package ui

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/yuin/goldmark"

	"github.com/kdeploy/kdeploy/stacks/report"
)

// outsideCode renders Markdown with a CommonMark parser, and drops all code.
func outsideCode(t *testing.T, markdown string) string {
	t.Helper()
	var html strings.Builder
	if err := goldmark.Convert([]byte(markdown), &html); err != nil {
		t.Fatal(err)
	}
	return regexp.MustCompile(`(?s)<code.*?</code>`).ReplaceAllString(html.String(), "")
}

func TestMarkdownIsASummaryAndADiff(t *testing.T) {
	r := reportOf(change(report.Update, "app", "ConfigMap", "web", report.Field{Path: "data.conf", Old: "a\nb\n", New: "a\nc\n"}))
	r.Warnings = []string{"patch matches nothing"}
	wantText(t, strings.ReplaceAll(printed(t, (*Output).Markdown, r, false), "`", "'"), `
### kdeploy preview of ' platform '

**Plan: 1 to update.**

'''text
warning: patch matches nothing
'''

'''diff
app
!   update ConfigMap/ns/web
      data.conf:
          a
-         b
+         c
'''
`)
}

func TestUsersTextLeavesNoTraceOutsideCode(t *testing.T) {
	for _, verbose := range []bool{false, true} {
		want := outsideCode(t, printed(t, (*Output).Markdown, reportWith("harmless"), verbose))
		for _, text := range []string{specialCharacters, "`", "```", "``a`", "</code></pre>", strings.Repeat("`", 1500)} {
			if got := outsideCode(t, printed(t, (*Output).Markdown, reportWith(text), verbose)); got != want {
				t.Errorf("with %q the comment is:\n%s\nwant:\n%s", shorten(text, 100), got, want)
			}
		}
	}
}

func TestAHugeReportFitsACommentAndKeepsItsDeletes(t *testing.T) {
	var changes []report.Change
	for i := range 3000 {
		changes = append(changes, change(report.Update, fmt.Sprint("source-", i%50), "ConfigMap", fmt.Sprint("map-", i),
			report.Field{Path: "data.x", Old: "a", New: strings.Repeat("`", 200)}))
	}
	r := reportOf(append(changes, change(report.Delete, "last", "Namespace", "precious"))...)
	for range 1000 {
		r.Warnings = append(r.Warnings, strings.Repeat("w", 2000))
		r.Errors = append(r.Errors, report.Problem{Message: strings.Repeat("界", 2000)})
	}
	got := printed(t, (*Output).Markdown, r, true)
	if len(got) > 65_536 {
		t.Errorf("the comment has %d bytes", len(got))
	}
	wantParts(t, got, "delete Namespace/ns/precious", "update ConfigMap/ns/map-0")
	wantParts(t, outsideCode(t, got), "3000 to update, 1 to delete", "left out to fit a comment")
}
