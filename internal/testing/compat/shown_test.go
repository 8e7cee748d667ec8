package compat

import (
	"cmp"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var (
	// featureLine matches a line of api.txt: the package, the kind of fact, a method's receiver, the name and the rest.
	featureLine = regexp.MustCompile(`^(\S+): (\w+) (?:\(\*?(\w+)\) )?(\w+)(.*)`)
	typeName    = regexp.MustCompile(`(?:([\w/.-]+)\.)?\b([A-Z]\w*)`)
	quotedText  = regexp.MustCompile(`".*"`)
)

// userDocs returns the sections of the pages that are for users, and each Go example whole.
func userDocs(t *testing.T, root string) (sections []string) {
	must(t, fs.WalkDir(os.DirFS(root), ".", func(name string, _ fs.DirEntry, err error) error {
		isForUsers := name == "README.md" || strings.HasPrefix(name, "examples/") ||
			strings.HasPrefix(name, "docs/") && name != "docs/architecture.md" && name != "docs/development.md"
		if isForUsers && slices.Contains([]string{".md", ".go"}, path.Ext(name)) {
			sections = append(sections, strings.Split(readFile(t, filepath.Join(root, name)), "\n## ")...)
		}
		return err
	}))
	return sections
}

// shown keeps the lines of an API listing that the docs show, or that are needed to use those. testdata/README.md has the rule.
func shown(lines, docs []string) []string {
	mentions := func(pkg, name string) bool {
		qualifier := path.Base(pkg) + "."
		pattern := regexp.MustCompile(`(\b` + regexp.QuoteMeta(qualifier) + "|`\\*?)" + name + `\b`)
		return slices.ContainsFunc(docs, func(section string) bool { return strings.Contains(section, qualifier) && pattern.MatchString(section) })
	}
	kept, needed := map[string]bool{}, map[string]bool{}
	for before := -1; len(kept) > before; {
		before = len(kept)
		for _, line := range lines {
			match := featureLine.FindStringSubmatch(line)
			pkg, kind, receiver, name, rest := match[1], match[2], match[3], match[4], match[5]
			if kind == "field" || kind == "embedded" {
				_, rest, _ = strings.Cut(rest, " ") // drops the field's own name
			}
			var uses []string
			for _, used := range typeName.FindAllStringSubmatch(quotedText.ReplaceAllString(rest, ""), -1) {
				uses = append(uses, cmp.Or(used[1], pkg)+"."+used[2])
			}
			switch {
			case kind == "method":
				isCalled := slices.ContainsFunc(docs, func(section string) bool { return strings.Contains(section, "`"+receiver+"."+name) })
				if !needed[pkg+"."+receiver] || name != "Error" && name != "String" && !isCalled {
					continue
				}
			case kind == "const" && len(uses) > 0 && needed[uses[0]], needed[pkg+"."+name], mentions(pkg, name):
				needed[pkg+"."+name] = true
			default:
				continue
			}
			kept[line] = true
			for _, used := range uses {
				needed[used] = true
			}
		}
	}
	return slices.DeleteFunc(slices.Clone(lines), func(line string) bool { return !kept[line] })
}

func TestThePromiseCoversWhatIsShownAndWhatItNeeds(t *testing.T) {
	promised := []string{
		`report: const Done Status = "done"`,
		`report: field Report.Status Status, json "Hidden"`,
		`report: method (Report) String() string`,
		`report: method (Report) Sort()`,
		`report: type Report struct`,
		`report: type Status string`,
		`stacks: func Preview()`,
		`stacks: func Up() *report.Report`,
	}
	others := []string{
		`report: func New() *Report`,
		`report: method (*Report) HasChanges() bool`,
		`report: type Hidden struct`,
		`stacks: func Chart()`,
		`stacks: func UpAll()`,
	}
	docs := []string{"Call `stacks.Up` or `Preview`, and then `Report.Sort`.", "A `Chart` becomes a source."}
	if got := shown(slices.Concat(promised, others), docs); !slices.Equal(got, promised) {
		t.Errorf("got:\n%s", strings.Join(got, "\n"))
	}
}
