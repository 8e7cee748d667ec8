package chartkeys

import (
	"encoding/json"
	"net/url"
	"slices"
	"strings"
)

// schemaReader adds the keys of one values.schema.json.
type schemaReader struct {
	keys *tree
	root map[string]any
}

// addSchema goes only as deep as the values do, since a schema can contain itself.
func addSchema(keys *tree, at Path, text []byte, values map[string]any) {
	r := schemaReader{keys: keys}
	if json.Unmarshal(text, &r.root) == nil {
		r.add(at, r.root, values, nil)
	}
}

// add takes the references that have led to the schema since the last key.
func (r schemaReader) add(at Path, part any, values map[string]any, followed []string) {
	schema, _ := part.(map[string]any)
	if schema == nil {
		return
	}
	properties, _ := schema["properties"].(map[string]any)
	for key, property := range properties {
		r.keys.add(at.with(key))
		if fields, isMap := values[key].(map[string]any); isMap {
			r.add(at.with(key), property, fields, nil)
		}
	}
	// Generators write `additionalProperties: true` everywhere, so that says nothing.
	if others, _ := schema["additionalProperties"].(map[string]any); len(others) > 0 || schema["patternProperties"] != nil {
		r.keys.addFreeForm(at)
	}
	if ref, isRef := schema["$ref"].(string); isRef && !slices.Contains(followed, ref) {
		r.add(at, r.resolve(ref), values, append(followed, ref))
	}
	for _, keyword := range []string{"allOf", "anyOf", "oneOf"} {
		branches, _ := schema[keyword].([]any)
		for _, branch := range branches {
			r.add(at, branch, values, followed)
		}
	}
	for _, keyword := range []string{"if", "then", "else"} {
		r.add(at, schema[keyword], values, followed)
	}
}

func (r schemaReader) resolve(ref string) any {
	parsed, err := url.Parse(ref)
	if err != nil {
		return nil
	}
	found := r.root
	for _, key := range strings.Split(parsed.Fragment, "/")[1:] {
		found, _ = found[strings.NewReplacer("~1", "/", "~0", "~").Replace(key)].(map[string]any)
	}
	return found
}
