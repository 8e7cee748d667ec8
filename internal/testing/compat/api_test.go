package compat

import (
	"go/ast"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func TestTheReleasedGoAPIStillHolds(t *testing.T) {
	checkListing(t, "api.txt", func(t *testing.T, root string) (lines []string) {
		for _, dir := range []string{"config", "programs", "stacks", "stacks/report"} {
			for _, feature := range features(importPackage(t, filepath.Join(root, dir))) {
				lines = append(lines, dir+": "+feature)
			}
		}
		if root == checkout {
			return lines // a name stays promised when the docs drop it
		}
		return shown(lines, userDocs(t, root))
	})
}

// importPackage reads the compiler's export data. go list inherits GOFLAGS, so it finds the build in the cache.
func importPackage(t *testing.T, dir string) *types.Package {
	// go test caches a result until something changes that the test itself has opened.
	_, err := os.ReadDir(dir)
	must(t, err)

	var stderr strings.Builder
	list := exec.CommandContext(t.Context(), "go", "list", "-export", "-f", "{{.ImportPath}} {{.Export}}")
	list.Dir, list.Stderr = dir, &stderr
	output, err := list.Output()
	if err != nil {
		t.Fatalf("go list in %s: %v\n%s", dir, err, &stderr)
	}
	path, export, _ := strings.Cut(strings.TrimSpace(string(output)), " ")
	pkg, err := importer.ForCompiler(token.NewFileSet(), "gc", func(string) (io.ReadCloser, error) { return os.Open(export) }).Import(path)
	must(t, err)
	return pkg
}

func TestOnlyIncompatibleChangesLoseAFeature(t *testing.T) {
	for _, c := range []struct {
		name, before, after string
		breaks              bool
	}{
		{"new function", "func A() {}", "func A() {}; func B() {}", false},
		{"new field", "type T struct{ A int }", "type T struct{ A, B int }", false},
		{"new method", "type T int", "type T int; func (T) M() {}", false},
		{"renamed parameters", "type T struct{ F []func(a func(b int)) }", "type T struct{ F []func(c func(d int)) }", false},
		{"renamed private field", "type T struct{ a int }", "type T struct{ b int }", false},
		{"new list field", "type T struct{ A int }", "type T struct{ A int; B []int }", false},
		{"other doc tag", "type T struct{ A int `doc:\"a\"` }", "type T struct{ A int `doc:\"b\"` }", false},
		{"pointer receiver to value", "type T int; func (*T) M() {}", "type T int; func (T) M() {}", false},

		{"removed function", "func A() {}", "", true},
		{"new variadic parameter", "func A() {}", "func A(...int) {}", true},
		{"slice to variadic", "func A([]int) {}", "func A(...int) {}", true},
		{"other result", "func A() int { return 0 }", "func A() uint { return 0 }", true},
		{"tighter constraint", "func A[T any]() {}", "func A[T comparable]() {}", true},
		{"other constant", `const A = "a"`, `const A = "b"`, true},
		{"other variable type", "var A int", "var A uint", true},
		{"other underlying type", "type T int", "type T string", true},
		{"other field type", "type T struct{ A int }", "type T struct{ A *int }", true},
		{"no longer embedded", "type E struct{}; type T struct{ E }", "type E struct{}; type T struct{ E E }", true},
		{"lost promoted field", "type e struct{ A int }; type T struct{ e }", "type e struct{}; type T struct{ e }", true},
		{"other JSON tag", "type T struct{ A int `json:\"a\"` }", "type T struct{ A int `json:\"a,omitempty\"` }", true},
		{"first JSON tag", "type T struct{ A int }", "type T struct{ A int `json:\"a\"` }", true},
		{"value receiver to pointer", "type T int; func (T) M() {}", "type T int; func (*T) M() {}", true},
		{"new interface method", "type I interface{ A() }", "type I interface{ A(); b() }", true},
	} {
		t.Run(c.name, func(t *testing.T) {
			if lost := missing(featuresOf(t, c.before), featuresOf(t, c.after)); (len(lost) > 0) != c.breaks {
				t.Errorf("lost %q, and want a loss: %t", lost, c.breaks)
			}
		})
	}
}

func featuresOf(t *testing.T, source string) []string {
	files := token.NewFileSet()
	file, err := parser.ParseFile(files, "p.go", "package p; "+source, 0)
	must(t, err)
	pkg, err := new(types.Config).Check("p", files, []*ast.File{file}, nil)
	must(t, err)
	return features(pkg)
}
