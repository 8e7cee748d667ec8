package manifest

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	yamlv3 "go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kdeploy/kdeploy/internal/object"
)

// fault is what is wrong with a document, and the path of the field at fault.
type fault struct {
	path  []string
	cause string
}

func objectsOf(origin string, docs []document, skip func(*unstructured.Unstructured) bool) ([]*object.Object, error) {
	var objects []*object.Object
	for _, doc := range docs {
		found, wrong := flatten(doc.value, skip)
		if wrong != nil {
			return nil, &placeError{origin, doc.lineOf(wrong.path), wrong.cause}
		}
		for _, u := range found {
			objects = append(objects, &object.Object{Unstructured: u, Origin: place(origin, doc.start())})
		}
	}
	return objects, nil
}

func flatten(value any, skip func(*unstructured.Unstructured) bool) ([]*unstructured.Unstructured, *fault) {
	fields, ok := value.(map[string]any)
	if value == nil || ok && len(fields) == 0 {
		return nil, nil
	}
	if !ok {
		return nil, &fault{cause: fmt.Sprintf("expected a Kubernetes object with apiVersion, kind and metadata, found %s", describe(value))}
	}
	u := &unstructured.Unstructured{Object: fields}
	if skip != nil && skip(u) {
		return nil, nil
	}
	items, hasItems := fields["items"]
	if u.GetKind() != "List" && (!hasItems || !strings.HasSuffix(u.GetKind(), "List")) {
		return []*unstructured.Unstructured{u}, check(u)
	}
	list, ok := items.([]any)
	if !ok && items != nil {
		return nil, &fault{[]string{"items"}, "items must be a list, not " + describe(items)}
	}
	var all []*unstructured.Unstructured
	for i, item := range list {
		// The server leaves the type out of a typed list's items.
		if entry, ok := item.(map[string]any); ok && u.GetKind() != "List" && entry["kind"] == nil && entry["apiVersion"] == nil {
			entry["apiVersion"], entry["kind"] = u.GetAPIVersion(), strings.TrimSuffix(u.GetKind(), "List")
		}
		found, wrong := flatten(item, skip)
		if wrong != nil {
			return nil, &fault{append([]string{"items", strconv.Itoa(i)}, wrong.path...), wrong.cause}
		}
		all = append(all, found...)
	}
	return all, nil
}

func check(u *unstructured.Unstructured) *fault {
	if u.GetName() == "" && u.GetGenerateName() != "" {
		return &fault{[]string{"metadata", "generateName"}, "generateName would make a new object on every run; set metadata.name"}
	}
	for _, path := range [][]string{{"apiVersion"}, {"kind"}, {"metadata", "name"}} {
		if value := field(u, path); value == nil || value == "" {
			return &fault{path, strings.Join(path, ".") + " is missing; every Kubernetes object needs apiVersion, kind and metadata.name"}
		}
	}
	for _, path := range [][]string{{"apiVersion"}, {"kind"}, {"metadata", "name"}, {"metadata", "namespace"}} {
		if wrong := wantText(field(u, path), path, strings.Join(path, ".")); wrong != nil {
			return wrong
		}
	}
	version, err := schema.ParseGroupVersion(u.GetAPIVersion())
	if err != nil {
		return &fault{[]string{"apiVersion"}, "apiVersion must be a version, or group/version"}
	}
	textMaps := [][]string{{"metadata", "labels"}, {"metadata", "annotations"}}
	if version.Group == "apps" || version.Group == "batch" {
		textMaps = append(textMaps, []string{"spec", "selector", "matchLabels"},
			[]string{"spec", "template", "metadata", "labels"}, []string{"spec", "template", "metadata", "annotations"})
	}
	for _, path := range textMaps {
		if wrong := wantTextMap(field(u, path), path); wrong != nil {
			wrong.cause = fmt.Sprintf("%s: %s", object.IDOf(u), wrong.cause)
			return wrong
		}
	}
	return nil
}

func field(u *unstructured.Unstructured, path []string) any {
	value, _, _ := unstructured.NestedFieldNoCopy(u.Object, path...)
	return value
}

func wantTextMap(value any, path []string) *fault {
	name := strings.Join(path, ".")
	entries, ok := value.(map[string]any)
	if !ok && value != nil {
		return &fault{path, fmt.Sprintf("%s must be a map, not %s", name, describe(value))}
	}
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		if wrong := wantText(entries[key], append(slices.Clip(path), key), fmt.Sprintf("%s[%q]", name, key)); wrong != nil {
			return wrong
		}
	}
	return nil
}

// wantText lets null pass, which the server reads as the empty string.
func wantText(value any, path []string, name string) *fault {
	if _, ok := value.(string); ok || value == nil {
		return nil
	}
	return &fault{path, fmt.Sprintf("%s must be a string, not %s; put the value in quotes", name, describe(value))}
}

// describe calls a string "plain text", since it is often a file that is not YAML at all.
func describe(value any) string {
	if _, ok := value.(string); ok {
		return "plain text"
	}
	return object.TypeName(value)
}

// lineOf returns the line of a field, or of its nearest parent that is there.
func (d document) lineOf(path []string) int {
	var root yamlv3.Node
	if yamlv3.Unmarshal([]byte(d.text), &root) != nil || len(root.Content) == 0 {
		return d.start()
	}
	node := root.Content[0]
	line := node.Line
	for _, step := range path {
		at, value := child(node, step)
		if at == nil {
			break
		}
		line, node = at.Line, value
	}
	return d.line + line - 1
}

func child(node *yamlv3.Node, step string) (at, value *yamlv3.Node) {
	for i, item := range node.Content {
		switch {
		case node.Kind == yamlv3.SequenceNode && strconv.Itoa(i) == step:
			return item, item
		case node.Kind == yamlv3.MappingNode && i%2 == 0 && item.Value == step:
			return item, node.Content[i+1]
		}
	}
	return nil, nil
}
