package e2e

import (
	"encoding/json"
	"fmt"
	"go/parser"
	"go/token"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/kdeploy/kdeploy/stacks/report"
)

// typedProject has a program in each language, and the SDK of one in the folder sdk.
func typedProject(t *testing.T, language string) *project {
	archive, err := txtar.ParseFile("testdata/types.files")
	must(t, err)
	p := newProject(t, nil)
	for _, file := range archive.Files {
		p.write(map[string]string{file.Name: string(file.Data)})
	}
	for _, name := range []string{"go.mod", "go.sum"} {
		text, err := os.ReadFile(filepath.Join("..", name))
		must(t, err)
		p.write(map[string]string{name: strings.Replace(string(text), "github.com/kdeploy/kdeploy", "example.com/program", 1)})
	}
	p.sources(fmt.Sprintf("{name: crds, files: [%q, gadget.yaml]}", corpus(t, "ocs-operator/storagecluster.crd.yaml")))
	p.start("types", "--language", language, "--out", "sdk").exits(0).says("Wrote the types of 2 CRDs")
	return p
}

// checkTypes wants the program accepted, and then each of its wrong lines named.
func (p *project) checkTypes(file string, checker ...string) {
	check := func() *exec.Cmd {
		cmd := exec.CommandContext(p.t.Context(), checker[0], checker[1:]...)
		cmd.Dir, cmd.Env = p.dir, append(os.Environ(), "MYPYPATH=sdk")
		return cmd
	}
	succeeds(p.t, check())
	right, err := os.ReadFile(filepath.Join(p.dir, file))
	must(p.t, err)
	wrongLine := regexp.MustCompile(`(?m)^( *|\t*)\S.* wrong: `)
	p.write(map[string]string{file: wrongLine.ReplaceAllString(string(right), "$1")})
	output, err := check().CombinedOutput()
	for i, line := range strings.Split(string(right), "\n") {
		if wrongLine.MatchString(line) && (err == nil || !regexp.MustCompile(fmt.Sprintf(`%s[:(]%d\b`, file, i+1)).Match(output)) {
			p.t.Errorf("line %d is not refused:\n%s", i+1, output)
		}
	}
	p.write(map[string]string{file: string(right)})
}

func TestTypesForPythonWorkWithTheStockProvider(t *testing.T) {
	t.Parallel()
	p := typedProject(t, "python").withPulumi()
	p.checkTypes("__main__.py", toolOrSkip(t, "python"), "-m", "mypy", "__main__.py")

	p.useOwnCluster()
	p.expect(report.Summary{Create: 2}, "up")
	p.env = append(p.env, "NAMESPACE="+p.id, "PYTHONPATH=sdk")
	p.runPython("up")
	equal(t, "the StorageCluster", p.kubectl("get", "storagecluster/ocs", "-o", "jsonpath={.spec.resources}"),
		`{"mds":{"claims":[{"name":"gpu"}],"limits":{"cpu":3,"memory":"8Gi"}}}`)
	equal(t, "the Gadget", p.kubectl("get", "gadget/new", "-o", "jsonpath={.top-level} {.spec}"),
		`t {"args":{"elem":"g"},"class":"b","example.com/tier":"d","fooBar":"e","foo_bar":"f","free":{"snake_case":{"any":[1]}},"from":"a","grid":[[1.5]],`+
			`"max-age":5,"mode":"*","modeFast":{"level":-1},"port":"http","pulumi":true,"routes":{"my_key":[{"toHost":"h"}]},"size":1,"type":"c"}`)
}

func TestTypesForTypeScript(t *testing.T) {
	t.Parallel()
	tsc, err := filepath.EvalSymlinks(toolOrSkip(t, "tsc"))
	must(t, err)
	p := typedProject(t, "typescript")
	must(t, os.Symlink(filepath.Join(tsc, "..", "..", ".."), filepath.Join(p.dir, "node_modules")))
	p.checkTypes("program.ts", tsc, "--noEmit", "--strict", "--skipLibCheck", "--target", "es2020", "--module", "commonjs", "program.ts")
}

func TestTypesForGo(t *testing.T) {
	t.Parallel()
	p := typedProject(t, "go")
	p.checkTypes("main.go", "go", "vet", "./...")
}

func TestTypesReplaceOnlyTheirOwnFiles(t *testing.T) {
	t.Parallel()
	p := newProject(t, map[string]string{"a.yaml": crdOf("Widget", "Namespaced") + crdOf("Gizmo", "Cluster"), "package.json": "{}", "sdk/notes.txt": ""})
	p.sources("{name: crds, files: a.yaml}")
	p.start("types", "--language", "typescript", "--out", ".").exits(1).says("package.json exists, and is not from kdeploy types")
	p.start("types", "--language", "rust", "--out", "sdk").exits(1).says("must be one of python, typescript, go")
	p.start("types", "--language", "typescript", "--out", "sdk").exits(0)
	p.write(map[string]string{"a.yaml": crdOf("Widget", "Namespaced")})
	p.start("types", "--language", "typescript", "--out", "sdk").exits(0)
	p.folderHas("sdk/"+strings.ReplaceAll(p.id, "-", "")+"/v1", "index.ts widget.ts")
	equal(t, "the user's file is there", exists(filepath.Join(p.dir, "sdk/notes.txt")), true)
}

// The Go SDK of the 817 takes too long for every run; docs/performance.md has its figures.
func TestEveryCRDOfTheCorpusGenerates(t *testing.T) {
	t.Parallel()
	p := newProject(t, nil)
	succeeds(t, p.command("/bin/sh", "-c", `PATH=/usr/bin:/bin tar -xzf "$0"`, corpus(t, "provider-upjet-gcp/crds.tar.gz")))
	p.sources("{name: gcp, files: crds}")
	p.start("types", "--language", "typescript", "--out", "gcp").exits(0).says("817 CRDs")
	p.sources(fmt.Sprintf("{name: rest, files: [%q, %q, %q]}",
		corpus(t, "prometheus-operator/crds"), corpus(t, "cert-manager/crds.yaml"), corpus(t, "argo-cd/manifests/ha/install.yaml")))
	for _, language := range []string{"python", "typescript", "go"} {
		p.start("types", "--language", language, "--out", language).exits(0).says("19 CRDs")
	}
	p.startTool("python", "-m", "compileall", "-q", "python").succeeds()
}

func TestNoDescriptionBreaksAnSDK(t *testing.T) {
	t.Parallel()
	fields := map[string]any{}
	for i, text := range []string{
		"a\x00b", "\ufeffa\ufeffb", "a\rb\fc\u2028d\u0085e\x1b[0m\x1a", `"""a""" "`, `a\N{b} \x \u \`, `\"""`, `""""`, "*/ a /*", "a\n+build b\ngo:embed c",
		"{{% examples %}}", "{{% ref #/types/none %}}", "```python\n\"\"\"\n", "<!--Start PulumiCodeChooser -->", "aKdeploykey99",
	} {
		fields[fmt.Sprint("field", i)] = map[string]any{"type": "object", "description": text, "properties": map[string]any{
			"text": map[string]any{"type": "string", "description": text},
		}}
	}
	p := describedCRDProject(t, "a\x00b", fields)
	for _, language := range []string{"go", "typescript", "python"} {
		p.start("types", "--language", language, "--out", language).exits(0)
		for name, code := range readTree(t, filepath.Join(p.dir, language)) {
			equal(t, name+" has a NUL or a byte-order mark", strings.ContainsAny(code, "\x00\ufeff"), false)
			if filepath.Ext(name) == ".go" {
				_, err := parser.ParseFile(token.NewFileSet(), name, code, 0)
				must(t, err)
			}
		}
	}
	p.startTool("python", "-m", "compileall", "-q", "python").succeeds()
}

func TestAnSDKHasTheDescriptions(t *testing.T) {
	t.Parallel()
	const markdown = "* An item\nwith a line that Markdown would indent"
	p := describedCRDProject(t, "Of the kind", map[string]any{
		"spec":   map[string]any{"type": "object", "description": "Of the spec", "properties": map[string]any{"size": map[string]any{"type": "integer", "description": "Of the size"}}},
		"status": map[string]any{"type": "string", "description": markdown},
	})
	for language, files := range map[string]map[string][]string{
		"typescript": {
			"example/v1/widget.ts": {"Of the kind", "Of the spec", "* * An item\n     * with a line"},
			"types/input.ts":       {"Of the spec", "Of the size"},
			"types/output.ts":      {"Of the spec", "Of the size"},
		},
		"python": {
			"pulumi_crds/example/v1/widget.py":  {"Of the kind", "Of the spec", "An item"},
			"pulumi_crds/example/v1/_inputs.py": {"Of the spec", "Of the size"},
			"pulumi_crds/example/v1/outputs.py": {"Of the spec", "Of the size"},
		},
		"go": {
			"example/v1/widget.go":      {"Of the kind", "Of the spec", "An item"},
			"example/v1/pulumiTypes.go": {"Of the spec", "Of the size"},
		},
	} {
		p.start("types", "--language", language, "--out", language).exits(0)
		sdk := readTree(t, filepath.Join(p.dir, language))
		for name, texts := range files {
			for _, text := range texts {
				equal(t, fmt.Sprintf("%s has %q", name, text), strings.Contains(sdk[name], text), true)
			}
		}
	}
}

// describedCRDProject has one CRD, with this description and these fields.
func describedCRDProject(t *testing.T, description string, fields map[string]any) *project {
	t.Helper()
	schema, err := json.Marshal(map[string]any{"type": "object", "description": description, "properties": fields})
	must(t, err)
	p := newProject(t, map[string]string{"crd.json": `{"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition", "metadata": {"name": "widgets.example.com"},
		"spec": {"group": "example.com", "scope": "Namespaced", "names": {"kind": "Widget", "plural": "widgets"}, "versions": [{"name": "v1", "served": true, "storage": true,
		"schema": {"openAPIV3Schema": ` + string(schema) + `}}]}}`})
	p.sources("{name: crds, files: crd.json}")
	return p
}
