package crdschema

import "slices"

// node is a schema, in OpenAPI's dialect or in JSON Schema's.
type node = map[string]any

// strictness says whether a schema refuses the fields that it does not list.
type strictness int

const (
	// closed refuses them, as the server does.
	closed strictness = iota
	// open allows them here, but not in the fields that are listed.
	open
	// constraint is for the inside of allOf, anyOf, oneOf and not, which list
	// only the fields that they constrain.
	constraint
)

// convert translates a CRD's OpenAPI schema, which it leaves unchanged.
func convert(in node, mode strictness) node {
	out := node{}
	for _, key := range []string{
		"type", "title", "description", "default", "enum", "pattern", "multipleOf", "minimum", "maximum",
		"minLength", "maxLength", "minItems", "maxItems", "minProperties", "maxProperties",
	} {
		if in[key] != nil {
			out[key] = in[key]
		}
	}
	// The other formats are Kubernetes' own, or mean something else to it.
	if in["format"] == "date-time" || in["format"] == "date" {
		out["format"] = in["format"]
	}
	for flag, bound := range map[string]string{"exclusiveMinimum": "minimum", "exclusiveMaximum": "maximum"} {
		if in[flag] == true && in[bound] != nil {
			out[flag] = in[bound]
			delete(out, bound)
		}
	}
	if in["x-kubernetes-int-or-string"] == true {
		out["type"] = []any{"integer", "string"}
	}
	if in["x-kubernetes-list-type"] == "set" {
		out["uniqueItems"] = true
	}
	if in["x-kubernetes-preserve-unknown-fields"] == true && mode == closed {
		mode = open
	}
	if items := asMap(in["items"]); items != nil {
		out["items"] = convert(items, mode)
	}
	convertFields(in, out, mode)
	convertJunctors(in, out)
	if in["x-kubernetes-embedded-resource"] == true {
		addResourceFields(out)
	}
	if in["nullable"] == true {
		allowNull(out)
	}
	return out
}

func convertFields(in, out node, mode strictness) {
	inner := closed
	if mode == constraint {
		inner = constraint
	}
	declared := asMap(in["properties"])
	if len(declared) > 0 {
		properties := node{}
		for name, property := range declared {
			properties[name] = convert(asMap(property), inner)
		}
		out["properties"] = properties
	}
	if values := asMap(in["additionalProperties"]); values != nil {
		out["additionalProperties"] = convert(values, inner)
	} else if in["type"] == "object" && mode == closed && in["additionalProperties"] != true {
		out["additionalProperties"] = false
	}
	// The server fills in defaults before it looks for required fields.
	for _, entry := range asList(in["required"]) {
		if name, ok := entry.(string); ok && asMap(declared[name])["default"] == nil {
			require(out, name)
		}
	}
}

func convertJunctors(in, out node) {
	for _, key := range []string{"allOf", "anyOf", "oneOf"} {
		for _, branch := range asList(in[key]) {
			out[key] = append(asList(out[key]), convert(asMap(branch), constraint))
		}
	}
	if not := asMap(in["not"]); not != nil {
		out["not"] = convert(not, constraint)
	}
}

// allowNull makes the schema accept null, which type, enum, allOf, anyOf, oneOf and not
// could each reject.
func allowNull(out node) {
	switch declared := out["type"].(type) {
	case string:
		out["type"] = []any{declared, "null"}
	case []any:
		out["type"] = append(slices.Clip(declared), "null")
	}
	if enum := asList(out["enum"]); enum != nil && !slices.Contains(enum, nil) {
		out["enum"] = append(slices.Clip(enum), nil)
	}
	junctors := node{}
	for _, key := range []string{"allOf", "anyOf", "oneOf", "not"} {
		if junctor, ok := out[key]; ok {
			junctors[key] = junctor
			delete(out, key)
		}
	}
	if len(junctors) > 0 {
		out["if"], out["else"] = node{"type": "null"}, junctors
	}
}

// addResourceFields allows what every object has, whether its CRD says so or not.
func addResourceFields(out node) {
	properties := ensure(out, "properties", node{})
	for _, name := range []string{"apiVersion", "kind"} {
		ensure(properties, name, node{"type": "string"})
		require(out, name)
	}
	metadata := ensure(properties, "metadata", node{"type": "object"})
	delete(metadata, "additionalProperties")
	fields := ensure(metadata, "properties", node{})
	for _, name := range []string{"name", "namespace"} {
		ensure(fields, name, node{"type": "string"})
	}
	for _, name := range []string{"labels", "annotations"} {
		ensure(fields, name, node{"type": []any{"object", "null"}, "additionalProperties": node{"type": "string"}})
	}
}

func ensure(parent node, key string, fallback node) node {
	if parent[key] == nil {
		parent[key] = fallback
	}
	return asMap(parent[key])
}

func require(out node, name string) {
	if required, _ := out["required"].([]string); !slices.Contains(required, name) {
		out["required"] = append(required, name)
	}
}

func asMap(value any) node {
	fields, _ := value.(node)
	return fields
}

func asList(value any) []any {
	items, _ := value.([]any)
	return items
}
