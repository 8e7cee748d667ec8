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

// fieldError is a problem in a document, with the path of the field that has it.
type fieldError struct {
	path  []string
	cause string
}

func objectsOf(origin string, docs []document, skip func(*unstructured.Unstructured) bool) ([]*object.Object, error) {
	var objects []*object.Object
	for _, doc := range docs {
		found, invalid := flatten(doc.value, skip)
		if invalid != nil {
			return nil, &parseError{origin, doc.lineOf(invalid.path), invalid.cause}
		}
		for _, u := range found {
			objects = append(objects, &object.Object{Unstructured: u, Origin: formatOrigin(origin, doc.start())})
		}
	}
	return objects, nil
}

func flatten(value any, skip func(*unstructured.Unstructured) bool) ([]*unstructured.Unstructured, *fieldError) {
	fields, ok := value.(map[string]any)
	if value == nil || ok && len(fields) == 0 {
		return nil, nil
	}
	if !ok {
		return nil, &fieldError{cause: fmt.Sprintf("expected a Kubernetes object with apiVersion, kind and metadata, found %s", describe(value))}
	}
	u := &unstructured.Unstructured{Object: fields}
	if skip != nil && skip(u) {
		return nil, nil
	}
	items, hasItems := fields["items"]
	if u.GetKind() != "List" && (!hasItems || !strings.HasSuffix(u.GetKind(), "List")) {
		return []*unstructured.Unstructured{u}, checkObject(u)
	}
	list, ok := items.([]any)
	if !ok && items != nil {
		return nil, &fieldError{[]string{"items"}, "items must be a list, not " + describe(items)}
	}
	var all []*unstructured.Unstructured
	for i, item := range list {
		// The API server omits apiVersion and kind from the items of a typed list, such as
		// ConfigMapList.
		if entry, ok := item.(map[string]any); ok && u.GetKind() != "List" && entry["kind"] == nil && entry["apiVersion"] == nil {
			entry["apiVersion"], entry["kind"] = u.GetAPIVersion(), strings.TrimSuffix(u.GetKind(), "List")
		}
		found, invalid := flatten(item, skip)
		if invalid != nil {
			return nil, &fieldError{append([]string{"items", strconv.Itoa(i)}, invalid.path...), invalid.cause}
		}
		all = append(all, found...)
	}
	return all, nil
}

func checkObject(u *unstructured.Unstructured) *fieldError {
	if u.GetName() == "" && u.GetGenerateName() != "" {
		return &fieldError{[]string{"metadata", "generateName"}, "generateName would make a new object on every run; set metadata.name"}
	}
	for _, path := range [][]string{{"apiVersion"}, {"kind"}, {"metadata", "name"}} {
		if value := field(u, path); value == nil || value == "" {
			return &fieldError{path, strings.Join(path, ".") + " is missing; every Kubernetes object needs apiVersion, kind and metadata.name"}
		}
	}
	for _, path := range [][]string{{"apiVersion"}, {"kind"}, {"metadata", "name"}, {"metadata", "namespace"}} {
		if invalid := checkString(field(u, path), path, strings.Join(path, ".")); invalid != nil {
			return invalid
		}
	}
	version, err := schema.ParseGroupVersion(u.GetAPIVersion())
	if err != nil {
		return &fieldError{[]string{"apiVersion"}, "apiVersion must be a version, or group/version"}
	}
	stringMaps := [][]string{{"metadata", "labels"}, {"metadata", "annotations"}}
	if version.Group == "apps" || version.Group == "batch" {
		stringMaps = append(stringMaps, []string{"spec", "selector", "matchLabels"},
			[]string{"spec", "template", "metadata", "labels"}, []string{"spec", "template", "metadata", "annotations"})
	}
	for _, path := range stringMaps {
		if invalid := checkStringMap(field(u, path), path); invalid != nil {
			invalid.cause = fmt.Sprintf("%s: %s", object.IDOf(u), invalid.cause)
			return invalid
		}
	}
	return nil
}

func field(u *unstructured.Unstructured, path []string) any {
	value, _, _ := unstructured.NestedFieldNoCopy(u.Object, path...)
	return value
}

func checkStringMap(value any, path []string) *fieldError {
	name := strings.Join(path, ".")
	entries, ok := value.(map[string]any)
	if !ok && value != nil {
		return &fieldError{path, fmt.Sprintf("%s must be a map, not %s", name, describe(value))}
	}
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		if invalid := checkString(entries[key], append(slices.Clip(path), key), fmt.Sprintf("%s[%q]", name, key)); invalid != nil {
			return invalid
		}
	}
	return nil
}

// checkString accepts null, which the API server reads as the empty string.
func checkString(value any, path []string, name string) *fieldError {
	if _, ok := value.(string); ok || value == nil {
		return nil
	}
	return &fieldError{path, fmt.Sprintf("%s must be a string, not %s; put the value in quotes", name, describe(value))}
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
