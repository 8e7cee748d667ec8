package yamltext

import (
	"bytes"
	"crypto/rand"
	"regexp"

	"sigs.k8s.io/yaml"
)

// mergeKey is the string << as encoding/json writes it.
var mergeKey = regexp.MustCompile(`([{\[,:]"\\u003c\\u003c)"`)

// FromJSON converts the output of encoding/json to YAML that reads back the same.
func FromJSON(data []byte) ([]byte, error) {
	if !bytes.Contains(data, []byte(`"\u003c\u003c"`)) {
		return yaml.JSONToYAML(data)
	}
	// The library leaves << unquoted, which makes it a merge key. A suffix with a tab forces the quotes.
	suffix := `\t` + rand.Text()
	text, err := yaml.JSONToYAML(mergeKey.ReplaceAll(data, []byte(`${1}`+suffix+`"`)))
	return bytes.ReplaceAll(text, []byte(suffix), nil), err
}
