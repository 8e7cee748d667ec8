package ready

import (
	"fmt"
	"path"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kdeploy/kdeploy/config"
	"github.com/kdeploy/kdeploy/internal/object"
)

// Matches reports whether a wait condition concerns the object.
func Matches(c config.Condition, id object.ID) bool {
	if !strings.EqualFold(c.Kind, id.Kind) {
		return false
	}
	matched, _ := path.Match(c.Name, id.Name) // a malformed glob matches nothing
	return c.Name == "" || matched
}

// condition is an entry of status.conditions. The zero value is a missing one.
type condition struct {
	found                   bool
	status, reason, message string
	updated, changed        string
	generation              int64
}

func (c condition) isTrue() bool { return c.status == "True" }

// findCondition ignores the case of the type, as kubectl wait does.
func findCondition(live *unstructured.Unstructured, conditionType string) condition {
	field, _, _ := unstructured.NestedFieldNoCopy(live.Object, "status", "conditions")
	entries, _ := field.([]any)
	for _, entry := range entries {
		fields, _ := entry.(map[string]any)
		c := &unstructured.Unstructured{Object: fields}
		if strings.EqualFold(text(c, "type"), conditionType) {
			return condition{
				found: true, status: text(c, "status"), reason: text(c, "reason"), message: text(c, "message"),
				updated: text(c, "lastUpdateTime"), changed: text(c, "lastTransitionTime"),
				generation: number(c, "observedGeneration"),
			}
		}
	}
	return condition{}
}

// unmet says why the object does not meet "Type" or "Type=Value", or nothing if it does.
func unmet(live *unstructured.Unstructured, wanted string) string {
	conditionType, value, hasValue := strings.Cut(wanted, "=")
	if !hasValue {
		value = "True"
	}
	conditionType, value = strings.TrimSpace(conditionType), strings.TrimSpace(value)

	c := findCondition(live, conditionType)
	stale := func(seen int64) bool { return seen != 0 && seen < live.GetGeneration() }
	switch {
	case !c.found:
		return fmt.Sprintf("condition %s is not reported", conditionType)
	case stale(c.generation) || stale(number(live, "status", "observedGeneration")):
		return fmt.Sprintf("condition %s is from before the latest change", conditionType)
	case !strings.EqualFold(c.status, value):
		return explain(fmt.Sprintf("condition %s is %s, not %s", conditionType, c.status, value), explain(c.reason, c.message))
	}
	return ""
}

// stall returns the condition that says a rollout is stuck: ProgressDeadlineExceeded or Stalled, if either is set.
func stall(live *unstructured.Unstructured) condition {
	if c := findCondition(live, "Progressing"); c.reason == "ProgressDeadlineExceeded" {
		return c
	}
	if c := findCondition(live, "Stalled"); c.isTrue() {
		return c
	}
	return condition{}
}
