package plan

import (
	"encoding/base64"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kdeploy/kdeploy/internal/object"
	"github.com/kdeploy/kdeploy/internal/object/fieldpath"
)

const (
	configDigestVersion = "v1"
	// configPartLength is 64 bits, in hexadecimal digits.
	configPartLength = 16
)

// configDigest is the value of object.ConfigDigestAnnotation: v1.KEY.PART.PART, with a part for each ConfigMap or Secret.
// The parts tell a change of one from its leaving the config, and KEY tells a digest that another data key has made.
type configDigest struct {
	key   string
	parts []string
}

// parseConfigDigest gives no key for a value in another format.
func parseConfigDigest(text string) configDigest {
	if items := strings.Split(text, "."); len(items) >= 2 && items[0] == configDigestVersion {
		return configDigest{items[1], items[2:]}
	}
	return configDigest{}
}

func (d configDigest) String() string {
	return strings.Join(slices.Concat([]string{configDigestVersion, d.key}, d.parts), ".")
}

func (p *Planner) configKey() string {
	return p.digestOf(object.ConfigDigestAnnotation)[:configPartLength/2]
}

// configPart includes the name, so that equal parts do not show that two Secrets are equal.
func (p *Planner) configPart(id object.ID, data configData) string {
	return p.digestOf(object.ConfigDigestAnnotation, id, data)[:configPartLength]
}

// configData is what a container gets of a ConfigMap or a Secret, however the manifest spells it.
type configData map[string][]byte

// configDataOf leaves out the ignored keys, whose values are not the config's to change.
func configDataOf(u *unstructured.Unstructured, ignored []object.Mark) configData {
	data, isSecret := configData{}, object.IDOf(u).IsSecret()
	for _, field := range []string{"data", "binaryData", "stringData"} {
		entries, _ := u.Object[field].(map[string]any)
		for key, value := range entries {
			covers := func(mark object.Mark) bool {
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
