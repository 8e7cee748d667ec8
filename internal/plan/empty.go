package plan

import (
	"maps"

	"github.com/kdeploy/kdeploy/internal/object"
)

// A template that prints an empty string without quotes gives a null. In a map of strings the server reads that as an
// empty value, so under Helm the key exists.

// withEmptyStrings copies a built-in object, with "" for each null among its data, labels and annotations.
func withEmptyStrings(id object.ID, fields map[string]any) map[string]any {
	result, _ := inEveryMetadata(fields).(map[string]any)
	if id.IsSecret() || id.Is("", "ConfigMap") {
		fillNulls(result, "data", "stringData", "binaryData")
	}
	return result
}

// inEveryMetadata covers templates too, such as that of a workload's pods.
func inEveryMetadata(value any) any {
	fields, isMap := value.(map[string]any)
	if !isMap {
		return value
	}
	result := make(map[string]any, len(fields))
	for key, child := range fields {
		if metadata, isMap := child.(map[string]any); isMap && key == "metadata" {
			result[key] = withEmptyMetadataValues(metadata)
		} else {
			result[key] = inEveryMetadata(child)
		}
	}
	return result
}

func withEmptyMetadataValues(metadata map[string]any) map[string]any {
	result := maps.Clone(metadata)
	fillNulls(result, "labels", "annotations")
	return result
}

// fillNulls replaces the maps under those keys with copies.
func fillNulls(parent map[string]any, keys ...string) {
	for _, key := range keys {
		if original, isMap := parent[key].(map[string]any); isMap {
			filled := maps.Clone(original)
			for name, value := range filled {
				if value == nil {
					filled[name] = ""
				}
			}
			parent[key] = filled
		}
	}
}
