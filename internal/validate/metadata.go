package validate

import (
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/api/validation/path"
	syntax "k8s.io/apimachinery/pkg/util/validation"

	"github.com/kdeploy/kdeploy/internal/object"
)

// checkIdentity holds names to the rule that all kinds share. The server
// knows each kind's own.
func checkIdentity(o *object.Object) []fault {
	var faults []fault
	if messages := path.IsValidPathSegmentName(o.GetName()); len(messages) > 0 {
		faults = append(faults, fault{"metadata.name", strings.Join(messages, "; ")})
	}
	if namespace := o.GetNamespace(); namespace != "" && len(syntax.IsDNS1123Label(namespace)) > 0 {
		faults = append(faults, fault{"metadata.namespace", "must be at most 63 lower-case letters, digits and '-', with no '-' at either end"})
	}
	return faults
}

// metadataSyntax checks labels and annotations. It quotes no value: one of a
// Secret's annotations can hold all its data.
func (c *typeChecker) metadataSyntax(metadata map[string]any) {
	const (
		word   = "at most 63 letters, digits, '-', '_' and '.', with a letter or digit at both ends"
		badKey = "the key must be " + word + ", after an optional prefix such as example.com/"
	)
	labels, _ := metadata["labels"].(map[string]any)
	for key, value := range labels {
		if !c.isQualifiedName(key) {
			c.failAt(c.at.Key("labels").Key(key), badKey)
		}
		if text, _ := value.(string); len(syntax.IsValidLabelValue(text)) > 0 {
			c.failAt(c.at.Key("labels").Key(key), "the value must be "+word)
		}
	}
	annotations, _ := metadata["annotations"].(map[string]any)
	size := 0
	for key, value := range annotations {
		if !c.isQualifiedName(strings.ToLower(key)) {
			c.failAt(c.at.Key("annotations").Key(key), badKey)
		}
		text, _ := value.(string)
		size += len(key) + len(text)
	}
	if limit := validation.TotalAnnotationSizeLimitB; size > limit {
		c.failAt(c.at.Key("annotations"), fmt.Sprintf("hold %d bytes, and Kubernetes allows %d", size, limit))
	}
}

// isQualifiedName remembers its answers, because most objects share their keys.
func (c *typeChecker) isQualifiedName(key string) bool {
	valid, seen := c.qualifiedNames[key]
	if !seen {
		valid = len(syntax.IsQualifiedName(key)) == 0
		c.qualifiedNames[key] = valid
	}
	return valid
}
