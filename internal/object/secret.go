package object

import (
	"encoding/base64"
	"maps"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// SecretData returns a Secret's values, decoded, and nothing for any other kind.
func SecretData(u *unstructured.Unstructured) []string {
	if !IDOf(u).IsSecret() {
		return nil
	}
	var values []string
	for _, field := range []string{"data", "stringData"} {
		entries, _ := u.Object[field].(map[string]any)
		for _, value := range entries {
			text, _ := value.(string)
			if decoded, err := base64.StdEncoding.DecodeString(text); field == "data" && err == nil {
				text = string(decoded)
			}
			values = append(values, text)
		}
	}
	return values
}

// Contents returns the objects as one JSON value, without their kinds, and without the data of Secrets, which is never shown.
func Contents(objects []*Object) []any {
	var contents []any
	for _, o := range objects {
		fields := maps.Clone(o.Object)
		delete(fields, "apiVersion")
		if delete(fields, "kind"); o.ID().IsSecret() {
			delete(fields, "data")
			delete(fields, "stringData")
		}
		contents = append(contents, fields)
	}
	return contents
}
