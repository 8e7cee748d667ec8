package internal

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var (
	fencedCode   = regexp.MustCompile("(?ms)^ *```.*?^ *```")
	inlineCode   = regexp.MustCompile("`([^`\n]*)`")
	markdownLink = regexp.MustCompile(`\]\(([^)\s]+)\)`)
	heading      = regexp.MustCompile(`(?m)^#+ (.*)`)
	notInAnchor  = regexp.MustCompile(`[^\w -]`)
)

func readFile(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

// anchorsOf returns the anchors that GitHub makes of a page's headings.
func anchorsOf(page string) (anchors []string) {
	for _, match := range heading.FindAllStringSubmatch(fencedCode.ReplaceAllString(page, ""), -1) {
		anchors = append(anchors, strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(match[1]), ""), " ", "-"))
	}
	return anchors
}

func manualPages(t *testing.T) []string {
	t.Helper()
	pages, err := filepath.Glob("../docs/*.md")
	if err != nil || len(pages) == 0 {
		t.Fatalf("found no page in docs: %v", err)
	}
	return pages
}

func TestEveryLinkInTheManualHasATarget(t *testing.T) {
	for _, page := range append(manualPages(t), "../README.md", "../CHANGELOG.md") {
		prose := inlineCode.ReplaceAllString(fencedCode.ReplaceAllString(readFile(t, page), ""), "")
		for _, link := range markdownLink.FindAllStringSubmatch(prose, -1) {
			if strings.Contains(link[1], "://") {
				continue
			}
			path, anchor, hasAnchor := strings.Cut(link[1], "#")
			target := page
			if path != "" {
				target = filepath.Join(filepath.Dir(page), path)
			}
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s: %s: there is no such file", page, link[1])
			} else if hasAnchor && !slices.Contains(anchorsOf(readFile(t, target)), anchor) {
				t.Errorf("%s: %s: there is no such heading", page, link[1])
			}
		}
	}
}

func TestTheReadmeLinksToEveryPage(t *testing.T) {
	readme := readFile(t, "../README.md")
	for _, page := range manualPages(t) {
		if link := "(docs/" + filepath.Base(page) + ")"; !strings.Contains(readme, link) {
			t.Errorf("the README has no link %s", link)
		}
	}
}

// productSource returns the Go code of the product, without its comments and tests.
func productSource(t *testing.T) string {
	t.Helper()
	var source strings.Builder
	for _, folder := range []string{"../cmd", "../config", "../stacks", "."} {
		err := filepath.WalkDir(folder, func(path string, entry fs.DirEntry, err error) error {
			if err == nil && entry.Name() == "testing" {
				return fs.SkipDir
			}
			if strings.HasSuffix(path, ".go") && !strings.HasSuffix(path, "_test.go") {
				source.WriteString(readFile(t, path))
			}
			return err
		})
		if err != nil {
			t.Fatal(err)
		}
	}
	return regexp.MustCompile(`(?m)^\s*//.*`).ReplaceAllString(source.String(), "")
}

// The first column of the page's tables quotes the messages. "…" stands for a part that varies.
func TestTroubleshootingQuotesRealMessages(t *testing.T) {
	source := productSource(t)
	cells := regexp.MustCompile("(?m)^\\| (`.*?) \\|").FindAllStringSubmatch(readFile(t, "../docs/troubleshooting.md"), -1)
	if len(cells) == 0 {
		t.Fatal("found no message on the page")
	}
	for _, cell := range cells {
		for _, message := range inlineCode.FindAllStringSubmatch(cell[1], -1) {
			pattern := strings.ReplaceAll(regexp.QuoteMeta(message[1]), "…", ".*")
			if !regexp.MustCompile(pattern).MatchString(source) {
				t.Errorf("no line of the source has the message %q", message[1])
			}
		}
	}
}
