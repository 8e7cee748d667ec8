package ui

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	goldmarkhtml "github.com/yuin/goldmark/renderer/html"

	"github.com/kdeploy/kdeploy/stacks/report"
)

// outsideCode renders Markdown with a CommonMark parser, and drops all code.
func outsideCode(t *testing.T, markdown string) string {
	t.Helper()
	var html strings.Builder
	if err := goldmark.New(goldmark.WithExtensions(extension.Table), goldmark.WithRendererOptions(goldmarkhtml.WithUnsafe())).Convert([]byte(markdown), &html); err != nil {
		t.Fatal(err)
	}
	return regexp.MustCompile(`(?s)<code.*?</code>`).ReplaceAllString(html.String(), "")
}

func TestMarkdownIsASummaryAndADiff(t *testing.T) {
	r := reportOf(change(report.Update, "app", "ConfigMap", "web", report.Field{Path: "data.conf", Old: "a\nb\n", New: "a\nc\n"}))
	r.Warnings = []string{"patch matches nothing"}
	r.Sources = []report.Source{{Name: "app", Chart: report.Chart{Name: "app", Version: "2.0.0", Previous: "1.9.0"}}}
	r.Impact = []report.Impact{{Type: report.StaleConfig, Object: report.Object{Source: "app", Kind: "Deployment", Name: "web"}, Pods: 2, Reason: "it reads ConfigMap/ns/web at its start"}}
	wantText(t, strings.ReplaceAll(printed(t, (*Output).Markdown, r, false), "`", "'"), `
### kdeploy preview of 'platform'

**Plan: 1 to update.**

| source | chart | changes | images | restarts |
| --- | --- | --- | --- | --- |
| 'app' | '1.9.0 => 2.0.0' **major** | 1 update |  |  |

'''text
Impact
  stale-config Deployment/web (2 pods): it reads ConfigMap/ns/web at its start
'''

'''text
warning: patch matches nothing
'''

<details><summary><code>app</code>: 1 update</summary>

'''diff
!   update ConfigMap/ns/web
      data.conf:
          a
-         b
+         c
'''

</details>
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

func TestAHugeReportFitsACommentAndKeepsItsDeletionsImagesWorkloadsAndRBAC(t *testing.T) {
	var changes []report.Change
	for i := range 3000 {
		changes = append(changes, change(report.Update, fmt.Sprint("source-", i%50), "ConfigMap", fmt.Sprint("map-", i),
			report.Field{Path: "data.x", Old: i, New: strings.Repeat("`", 200)}))
	}
	r := reportOf(append(changes, change(report.Delete, "last", "Namespace", "precious"), binding("last", "admins", "admin"),
		workload("last", "api", report.Field{Path: "spec.replicas", Old: 3, New: 0}),
		change(report.Update, "last", "Prometheus", "main", report.Field{Path: "spec.image", Old: "prom:2", New: "prom:3"}))...)
	for range 1000 {
		r.Warnings = append(r.Warnings, strings.Repeat("w", 2000))
		r.Errors = append(r.Errors, report.Problem{Message: strings.Repeat("界", 2000)})
	}
	got := printed(t, (*Output).Markdown, r, true)
	if len(got) > 65_536 {
		t.Errorf("the comment has %d bytes", len(got))
	}
	wantParts(t, got, "delete Namespace/ns/precious", "update ConfigMap/ns/map-0", "gives ClusterRole/admin to", "update Deployment/ns/api\n      spec.replicas: 3 => 0",
		"update Prometheus/ns/main\n      spec.image:", "`prom 2 => 3`")
	if strings.Count(got, "<details>") != strings.Count(got, "</details>") {
		t.Error("a fold is not closed")
	}
	wantParts(t, outsideCode(t, got), "3002 to update, 1 to delete", "left out to fit a comment")
}
