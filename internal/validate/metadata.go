package validate

import (
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/api/validate/content"
	"k8s.io/apimachinery/pkg/api/validation"
	utilvalidation "k8s.io/apimachinery/pkg/util/validation"

	"github.com/kdeploy/kdeploy/internal/object"
)

// checkIdentity checks the name and the namespace by the rules that all kinds share.
// Stricter rules for a kind are left to the API server.
func checkIdentity(o *object.Object) []violation {
	var violations []violation
	if messages := content.IsPathSegmentName(o.GetName()); len(messages) > 0 {
		violations = append(violations, violation{"metadata.name", strings.Join(messages, "; ")})
	}
	if namespace := o.GetNamespace(); namespace != "" && len(utilvalidation.IsDNS1123Label(namespace)) > 0 {
		violations = append(violations, violation{"metadata.namespace", "must be at most 63 lower-case letters, digits and '-', with no '-' at either end"})
	}
	return violations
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
		if text, _ := value.(string); len(content.IsLabelValue(text)) > 0 {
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
		valid = len(content.IsLabelKey(key)) == 0
		c.qualifiedNames[key] = valid
	}
	return valid
}
