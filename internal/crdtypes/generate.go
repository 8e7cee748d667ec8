package crdtypes

import (
	"bytes"
	"fmt"
	"go/format"
	"path"
	"regexp"
	"slices"
	"strings"

	golang "github.com/pulumi/pulumi/pkg/v3/codegen/go"
	"github.com/pulumi/pulumi/pkg/v3/codegen/nodejs"
	"github.com/pulumi/pulumi/pkg/v3/codegen/python"
	"github.com/pulumi/pulumi/pkg/v3/codegen/schema"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
)

// Language is that of an SDK.
type Language string

// The languages.
const (
	Python     Language = "python"
	TypeScript Language = "typescript"
	Go         Language = "go"
)

// Languages lists them.
func Languages() []string { return []string{string(Python), string(TypeScript), string(Go)} }

const tool = "kdeploy types"

// Generate returns the SDK's files by their paths. GoPackage is the import path of its root, for Go.
func Generate(crds []*unstructured.Unstructured, language Language, goPackage string) (map[string][]byte, error) {
	typed := make([]apiextensionsv1.CustomResourceDefinition, len(crds))
	for i, crd := range crds {
		if err := runtime.DefaultUnstructuredConverter.FromUnstructured(crd.Object, &typed[i]); err != nil {
			return nil, fmt.Errorf("the CRD %s: %w", crd.GetName(), err)
		}
	}
	slices.SortFunc(typed, func(a, b apiextensionsv1.CustomResourceDefinition) int { return strings.Compare(a.Name, b.Name) })
	b := newBuilder(language)
	b.addCRDs(typed)
	pkg, err := schema.ImportSpec(b.spec, nil, schema.NewNullLoader(), schema.ValidationOptions{})
	if err != nil {
		return nil, fmt.Errorf("describe the CRDs as a Pulumi package: %w", err)
	}
	b.descriptions.addTo(pkg)

	var files map[string][]byte
	switch language {
	case Python:
		files, err = generatePython(pkg, b.names.modules)
	case TypeScript:
		files, err = generateTypeScript(pkg, b.names.modules)
	case Go:
		files, err = generateGo(pkg, b.names.modules, goPackage)
	}
	if err != nil {
		return nil, fmt.Errorf("generate the SDK: %w", err)
	}
	for name, code := range files {
		switch {
		case path.Base(name) == "pulumi-plugin.json":
			files[name] = []byte("{\"resource\": false}\n") // or Pulumi would look for a plugin of this package's name
		case bytes.Contains(code, []byte(aliasMark[1:])):
			if files[name] = b.names.restoreKeys(language, code); path.Ext(name) == ".go" {
				if files[name], err = format.Source(files[name]); err != nil {
					return nil, fmt.Errorf("generate %s: %w", name, err)
				}
			}
		}
	}
	return files, nil
}

// The generators ask for a provider of the package's own version. These SDKs ask for none, and so get the one that the rest of the program uses.

func generatePython(pkg *schema.Package, modules map[string]string) (map[string][]byte, error) {
	info := python.PackageInfo{ModuleNameOverrides: modules, InputTypes: python.InputTypesSettingClassesAndDicts}
	info.PyProject.Enabled = true
	pkg.Language = map[string]any{"python": info}
	files, err := python.GeneratePackage(tool, pkg, nil, nil)
	if err != nil {
		return nil, err
	}
	for name, code := range files {
		if path.Ext(name) == ".py" {
			// The generator's own code does not pass mypy, which checks it too where it is not installed.
			files[name] = bytes.Replace(code, []byte("\n"), []byte("\n# mypy: ignore-errors\n"), 1)
		}
	}
	return files, edit(files, "pulumi_"+packageName+"/_utilities.py",
		`(?s)def _get_semver_version\(\):.*?_version_str = str\(_version\)`, "_version = SemverVersion(0)\n_version_str = \"\"")
}

func generateTypeScript(pkg *schema.Package, modules map[string]string) (map[string][]byte, error) {
	pkg.Language = map[string]any{"nodejs": nodejs.NodePackageInfo{PackageName: packageName, ModuleToPackage: modules}}
	files, err := nodejs.GeneratePackage(tool, pkg, nil, nil, false, nil)
	if err != nil {
		return nil, err
	}
	if err := edit(files, "package.json", `\$\{VERSION\}`, "0.0.0", `"resource": true`, `"resource": false`); err != nil {
		return nil, err
	}
	return files, edit(files, "utilities.ts", `(?s)(export function getVersion\(\): string \{).*?\n\}`, "$1\n    return \"\";\n}")
}

func generateGo(pkg *schema.Package, modules map[string]string, importPath string) (map[string][]byte, error) {
	pkg.Language = map[string]any{"go": golang.GoPackageInfo{ImportBasePath: importPath, RootPackageName: packageName, ModuleToPackage: modules, PackageImportAliases: map[string]string{
		path.Join(importPath, metaModule): "metav1",
	}}}
	return golang.GeneratePackage(tool, pkg, nil)
}

// edit takes patterns and their replacements in turn. It fails if the generator no longer writes what one of them expects.
func edit(files map[string][]byte, name string, pairs ...string) error {
	for pair := range slices.Chunk(pairs, 2) {
		pattern := regexp.MustCompile(pair[0])
		if !pattern.Match(files[name]) {
			return fmt.Errorf("%s has no %s; this is a bug in kdeploy, please report it", name, pattern)
		}
		files[name] = pattern.ReplaceAll(files[name], []byte(pair[1]))
	}
	return nil
}
