package stacks_test

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"pgregory.net/rapid"

	"github.com/kdeploy/kdeploy/config"
)

// template is an object that a project can have. Its name is unique among the templates.
// In its texts, $ID stands for the deployment's name, and $VERSION for 0 or 1.
type template struct {
	name, apiVersion, kind, resource string
	body                             string
	// immutable says that another version takes a replacement.
	immutable bool
}

const (
	crdName     = "widgets.$ID.example.com"
	podTemplate = "metadata: {labels: {app: main}}, spec: {containers: [{name: main, image: 'app:$VERSION'}]"
)

var templates = []template{
	{name: "settings", apiVersion: "v1", kind: "ConfigMap", resource: "configmaps", body: "data: {level: '$VERSION'}"},
	{name: "login", apiVersion: "v1", kind: "Secret", resource: "secrets", body: "stringData: {password: password-$VERSION}"},
	{name: "sealed", apiVersion: "v1", kind: "Secret", resource: "secrets", body: "immutable: true, stringData: {key: private-$VERSION}", immutable: true},
	{name: "web", apiVersion: "apps/v1", kind: "Deployment", resource: "deployments",
		body: "spec: {selector: {matchLabels: {app: main}}, template: {" + podTemplate + "}}}"},
	{name: "migrate", apiVersion: "batch/v1", kind: "Job", resource: "jobs", immutable: true,
		body: "spec: {template: {" + podTemplate + ", restartPolicy: Never}}}"},
	{name: crdName, apiVersion: "apiextensions.k8s.io/v1", kind: "CustomResourceDefinition", resource: "customresourcedefinitions",
		body: "spec: {group: $ID.example.com, scope: Namespaced, names: {kind: Widget, plural: widgets}, versions: [{name: v1, served: true, storage: true, " +
			"schema: {openAPIV3Schema: {type: object, description: version $VERSION, x-kubernetes-preserve-unknown-fields: true}}}]}"},
	{name: "first", apiVersion: "$ID.example.com/v1", kind: "Widget", resource: "widgets", body: "spec: {size: $VERSION}"},
	{name: "second", apiVersion: "$ID.example.com/v1", kind: "Widget", resource: "widgets", body: "spec: {size: $VERSION}"},
}

func (t template) isInstance() bool { return t.kind == "Widget" }

func (t template) groupVersionResource(id string) schema.GroupVersionResource {
	return schema.FromAPIVersionAndKind(withID(t.apiVersion, id), t.kind).GroupVersion().WithResource(t.resource)
}

func withID(text, id string) string { return strings.ReplaceAll(text, "$ID", id) }

// declared is an object of a project.
type declared struct {
	template
	source, version string
}

func (d declared) manifest(id string) string {
	text := fmt.Sprintf("---\n{apiVersion: %s, kind: %s, metadata: {name: %s, labels: {test: $ID, version: '$VERSION'}}, %s}\n", d.apiVersion, d.kind, d.name, d.body)
	return strings.ReplaceAll(withID(text, id), "$VERSION", d.version)
}

// project is one revision of a user's folder.
type project struct {
	config *config.Config
	// objects are keyed by their name in the cluster.
	objects map[string]declared
}

// drawProject spreads some of the templates over up to three sources, and writes them to a new folder in dir.
// Each revision is drawn afresh, so objects move between sources, and a source can change its kind.
func drawProject(t *rapid.T, id, dir string) project {
	dir, err := os.MkdirTemp(dir, "")
	must(t, err)
	p := project{config: &config.Config{Name: id, Dir: dir}, objects: map[string]declared{}}
	manifests := map[string]string{}
	for _, template := range templates {
		_, hasCRD := p.objects[withID(crdName, id)]
		// A config needs one object at least, and only instances follow the CRD.
		required := len(p.objects) == 0 && template.name == crdName
		if template.isInstance() && !hasCRD || !required && rapid.IntRange(0, 2).Draw(t, "omit "+template.name) == 2 {
			continue
		}
		object := declared{
			template: template,
			source:   rapid.SampledFrom([]string{"one", "two", "three"}).Draw(t, "source"),
			version:  rapid.SampledFrom([]string{"0", "1"}).Draw(t, "version"),
		}
		p.objects[withID(template.name, id)] = object
		manifests[object.source] += object.manifest(id)
	}
	for _, name := range slices.Sorted(maps.Keys(manifests)) {
		p.addSource(t, name, manifests[name])
	}
	return p
}

func (p project) addSource(t *rapid.T, name, manifests string) {
	source := config.Source{Name: name, Namespace: p.config.Name}
	var files map[string]string
	switch rapid.SampledFrom([]string{"files", "kustomize", "chart"}).Draw(t, "kind of "+name) {
	case "files":
		source.Files, files = []string{name}, map[string]string{"all.yaml": manifests}
	case "kustomize":
		source.Kustomize, files = name, map[string]string{"all.yaml": manifests, "kustomization.yaml": "resources: [all.yaml]"}
	case "chart":
		source.Chart, files = "./"+name, map[string]string{"templates/all.yaml": manifests, "Chart.yaml": "{apiVersion: v2, name: app, version: 1.0.0}"}
	}
	for file, content := range files {
		path := filepath.Join(p.config.Dir, name, file)
		must(t, os.MkdirAll(filepath.Dir(path), 0o700))
		must(t, os.WriteFile(path, []byte(content), 0o600))
	}
	p.config.Sources = append(p.config.Sources, source)
}

// drawOnly picks the sources for --only: none, or one together with the source of the CRD that it needs.
func (p project) drawOnly(t *rapid.T) []string {
	if rapid.IntRange(0, 2).Draw(t, "only") < 2 {
		return nil
	}
	source := rapid.SampledFrom(p.config.Sources).Draw(t, "selected").Name
	crdSource := p.objects[withID(crdName, p.config.Name)].source
	for _, object := range p.objects {
		if object.source == source && object.isInstance() && crdSource != source {
			return []string{source, crdSource}
		}
	}
	return []string{source}
}

func must(t *rapid.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
