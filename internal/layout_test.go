// Package internal holds only tests of the whole tree: how its packages may depend on each other, and the manual.
package internal

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

// layers follow the pipeline. A package may import those of its own layer and of earlier ones.
var layers = [][]string{
	{"internal/text", "internal/redact", "internal/object", "internal/fields", "internal/graph", "internal/retry", "internal/atomicfile", "internal/limited", "internal/memory", "internal/output", "internal/consent", "internal/sandbox", "internal/secretstore"},
	{"config", "stacks/report", "internal/fault", "internal/ui", "internal/selection"},
	{"internal/kube", "internal/output/live"},
	{"internal/state", "internal/impact"},
	{"internal/source", "internal/transform", "internal/validate", "internal/crdtypes"},
	{"internal/release"},
	{"internal/upkeep"},
	{"internal/source/desired"},
	{"internal/plan"},
	{"internal/apply", "internal/history", "internal/diff"},
	{"programs", "internal/pulumi"},
	{"internal/rollout"},
	{"stacks"},
	{"internal/plugin"},
	{"cmd", "examples"},
	{"internal/testing", "tools", "e2e"},
}

// cliImports are all that the CLI may import. It parses flags and prints, and package stacks does the work.
var cliImports = []string{
	"cmd", "config", "stacks", "internal/plugin", "internal/ui",
	"internal/consent", "internal/fault", "internal/memory", "internal/object", "internal/redact", "internal/secretstore", "internal/text",
}

func isIn(pkg string, folders ...string) bool {
	return slices.ContainsFunc(folders, func(folder string) bool { return strings.HasPrefix(pkg+"/", folder+"/") })
}

// layerOf goes by the longest listed folder that holds the package, and returns -1 if there is none.
func layerOf(pkg string) int {
	layer, longest := -1, 0
	for i, folders := range layers {
		for _, folder := range folders {
			if isIn(pkg, folder) && len(folder) > longest {
				layer, longest = i, len(folder)
			}
		}
	}
	return layer
}

func TestImportsFollowThePipeline(t *testing.T) {
	const module = "github.com/kdeploy/kdeploy/"
	output, err := exec.Command("go", "list", "-f", `{{if .GoFiles}}{{.ImportPath}} {{join .Imports " "}}{{end}}`, module+"...").Output()
	if err != nil || len(output) == 0 {
		t.Fatalf("go list: %v", err)
	}
	for line := range strings.Lines(string(output)) {
		var own []string
		for path := range strings.FieldsSeq(line) {
			if pkg, ok := strings.CutPrefix(path, module); ok {
				own = append(own, pkg)
			}
		}
		pkg, imports := own[0], own[1:]
		if layerOf(pkg) < 0 {
			t.Errorf("%s is in no layer", pkg)
		}
		for _, imported := range imports {
			if layerOf(imported) > layerOf(pkg) {
				t.Errorf("%s imports %s, which comes later in the pipeline", pkg, imported)
			}
			if isIn(pkg, "cmd") && !isIn(imported, cliImports...) || isIn(pkg, "internal/plugin") && isIn(imported, "internal/rollout") {
				t.Errorf("%s imports %s; a front end must go through stacks", pkg, imported)
			}
		}
		if strings.HasPrefix(pkg, "internal/state") && slices.Contains(imports, "stacks/report") {
			t.Errorf("%s imports stacks/report; a stored format must not change with a public type", pkg)
		}
	}
}
