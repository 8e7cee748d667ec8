package object

import (
	"encoding/base64"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kdeploy/kdeploy/internal/object/fieldpath"
)

// ConfigData is what a container gets of a ConfigMap or a Secret, however the manifest spells it.
type ConfigData map[string][]byte

// ConfigDataOf leaves out the ignored keys, whose values are not the config's to change.
func ConfigDataOf(u *unstructured.Unstructured, ignored []Mark) ConfigData {
	data, isSecret := ConfigData{}, IDOf(u).IsSecret()
	for _, field := range []string{"data", "binaryData", "stringData"} {
		entries, _ := u.Object[field].(map[string]any)
		for key, value := range entries {
			covers := func(mark Mark) bool {
				at := func(field string) bool { return mark.Path.Covers(fieldpath.Path{}.Key(field).Key(key)) }
				return at(field) || isSecret && (at("data") || at("stringData"))
			}
			if slices.ContainsFunc(ignored, covers) {
				continue
			}
			if data[key] = []byte{}; value == nil {
				continue
			}
			data[key] = fmt.Append(data[key], value)
			if field == "binaryData" || isSecret && field == "data" {
				data[key], _ = base64.StdEncoding.AppendDecode([]byte{}, data[key]) // the server refuses what does not decode
			}
		}
	}
	return data
}
