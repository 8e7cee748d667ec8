package plan

import (
	"slices"
	"strings"

	"github.com/kdeploy/kdeploy/internal/object"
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
func (p *Planner) configPart(id object.ID, data object.ConfigData) string {
	return p.digestOf(object.ConfigDigestAnnotation, id, data)[:configPartLength]
}
