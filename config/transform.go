package config

import (
	"maps"
	"path"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/validate/content"

	"github.com/kdeploy/kdeploy/internal/object/fieldpath"
	"github.com/kdeploy/kdeploy/internal/text/spell"
)

func transformNames() []string {
	return []string{"autopilot", "hpa", "ca-bundle", "ignore", "patch", "labels", "annotations", "images", "exclude", "only", "keep", "restart-on-config"}
}

// transformOptions returns a transform's options besides match. If it has any,
// it needs exactly one of them.
func transformOptions(name string) []string {
	switch name {
	case "ignore":
		return []string{"paths"}
	case "patch":
		return []string{"merge", "json"}
	case "labels", "annotations":
		return []string{"set"}
	case "images":
		return []string{"rewrite"}
	default:
		return nil
	}
}

func (d *decoder) decodeTransform(n *node, at keyPath, t *Transform) {
	switch {
	case n.kind == scalarNode:
		t.Name = n.text
	case len(n.entries) == 1:
		t.Name = n.entries[0].key
		if !slices.Contains(transformNames(), t.Name) {
			return
		}
		at = at.key(t.Name)
		if options := d.resolve(n.entries[0].value, at); options.kind != nullNode {
			d.decodeFields(options, at, reflect.ValueOf(t).Elem(), append(transformOptions(t.Name), "match"))
		}
	case len(n.entries) > 1:
		d.reject(n, at, "a transform has one key, its name, but %q stands beside %q; indent options further than the name", n.entries[1].key, n.entries[0].key)
	default:
		d.reject(n, at, "expected a transform's name, or name: {options}, found %s", n.describe())
	}
}

func checkTransforms(found *problems, at keyPath, transforms []Transform) {
	for i, t := range transforms {
		if slices.Contains(transformNames(), t.Name) {
			t.check(found, at.index(i).key(t.Name))
		} else {
			found.add(at.index(i), "unknown transform %q; %s", t.Name, spell.Suggest(t.Name, transformNames()))
		}
	}
}

func (t Transform) check(found *problems, at keyPath) {
	options := transformOptions(t.Name)
	for _, key := range keysSet(found, at, t, "paths", "merge", "json", "set", "rewrite") {
		if !slices.Contains(options, key) {
			found.add(at.key(key), "not an option of this transform; remove it")
		}
	}
	if set := keysSet(found, at, t, options...); len(set) > 1 {
		found.add(at, "has both %s; split it into two transforms", strings.Join(set, " and "))
	} else if len(set) == 0 && len(options) > 0 {
		found.add(at, "nothing to do; give it %s", strings.Join(options, " or "))
	}
	if t.Name == "only" && reflect.ValueOf(t.Match).IsZero() && !found.unreadable[at.key("match")] {
		found.add(at, "it would keep everything; give it a match, such as {kind: CustomResourceDefinition}")
	}
	t.Match.check(found, at.key("match"))
	for i, text := range t.Paths {
		if _, err := fieldpath.Parse(text); err != nil {
			found.add(at.key("paths").index(i), "%w", err)
		}
	}
	for i, operation := range t.JSON {
		checkPatchOperation(found, at.key("json").index(i), operation)
	}
	if t.Name == "labels" {
		checkLabels(found, at.key("set"), t.Set)
	} else {
		for _, key := range slices.Sorted(maps.Keys(t.Set)) {
			// The server ignores case in annotations' keys.
			checkMetadataKey(found, at.key("set").key(key), strings.ToLower(key))
		}
	}
	if _, empty := t.Rewrite[""]; empty {
		found.add(at.key("rewrite"), "an old prefix is empty; name a registry or an image, such as docker.io")
	}
}

func (m Match) check(found *problems, at keyPath) {
	if _, written := found.positions[at.key("group")]; written && m.Group == "" {
		found.add(at.key("group"), `empty; write "core" for the core group, or leave it out for any group`)
	}
	checkNotBlank(found, at.key("kind"), m.Kind)
	checkNotBlank(found, at.key("name"), m.Name)
	checkNotBlank(found, at.key("namespace"), m.Namespace)
	checkGlob(found, at.key("name"), m.Name)
	checkLabels(found, at.key("labels"), m.Labels)
}

func checkGlob(found *problems, at keyPath, glob string) {
	if _, err := path.Match(glob, ""); err != nil {
		found.add(at, "%q is not a valid glob; use *, ? and [a-z]", glob)
	}
}

func checkLabels(found *problems, at keyPath, labels map[string]string) {
	for _, key := range slices.Sorted(maps.Keys(labels)) {
		checkMetadataKey(found, at.key(key), key)
		if len(content.IsLabelValue(labels[key])) > 0 {
			found.add(at.key(key), `%q is not a label's value; use up to 63 letters, digits, "-", "_" and ".", with a letter or digit at both ends`, labels[key])
		}
	}
}

func checkMetadataKey(found *problems, at keyPath, key string) {
	if len(content.IsLabelKey(key)) > 0 {
		found.add(at, `not a valid key; write [DOMAIN/]NAME, where NAME has up to 63 letters, digits, "-", "_" and "."`)
	}
}

func patchOperations() []string { return []string{"add", "remove", "replace", "move", "copy", "test"} }

func checkPatchOperation(found *problems, at keyPath, operation map[string]any) {
	pointers := []string{"path"}
	switch op, _ := operation["op"].(string); op {
	case "add", "replace", "test":
		if _, ok := operation["value"]; !ok {
			found.add(at, "%s needs a value", op)
		}
	case "move", "copy":
		pointers = append(pointers, "from")
	case "remove":
	default:
		found.add(at, "unknown op %q; %s", op, spell.Suggest(op, patchOperations()))
	}
	for _, key := range pointers {
		if pointer, ok := operation[key].(string); !ok || pointer != "" && pointer[0] != '/' {
			found.add(at, "%s must be a JSON pointer, such as /spec/replicas", key)
		}
	}
}
