package ready

import (
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// condition is an entry of status.conditions. The zero value is a missing one.
type condition struct {
	found                         bool
	name, status, reason, message string
	updated, changed              string
	generation                    int64
}

func (c condition) isTrue() bool { return c.status == "True" }

// isPlaceholder is true for a condition that a CRD's defaults have set, and no controller. The Gateway API dates those to 1970.
func (c condition) isPlaceholder() bool {
	return c.status == "Unknown" && strings.HasPrefix(c.changed, "1970-01-01T")
}

// mapsAt returns the maps in the list at path, without copying them.
func mapsAt(live *unstructured.Unstructured, path ...string) (maps []*unstructured.Unstructured) {
	field, _, _ := unstructured.NestedFieldNoCopy(live.Object, path...)
	entries, _ := field.([]any)
	for _, entry := range entries {
		fields, _ := entry.(map[string]any)
		maps = append(maps, &unstructured.Unstructured{Object: fields})
	}
	return maps
}

func conditionsAt(live *unstructured.Unstructured, path ...string) (all []condition) {
	for _, c := range mapsAt(live, path...) {
		all = append(all, condition{
			found: true, name: text(c, "type"), status: text(c, "status"), reason: text(c, "reason"), message: text(c, "message"),
			updated: text(c, "lastUpdateTime"), changed: text(c, "lastTransitionTime"), generation: number(c, "observedGeneration"),
		})
	}
	return all
}

// findCondition ignores the case of the type, as kubectl wait does.
func findCondition(live *unstructured.Unstructured, conditionType string) condition {
	for _, c := range conditionsAt(live, "status", "conditions") {
		if strings.EqualFold(c.name, conditionType) {
			return c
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
		return staleReason(conditionType)
	case !strings.EqualFold(c.status, value):
		return c.isNot(conditionType, value)
	}
	return ""
}

func staleReason(conditionType string) string {
	return fmt.Sprintf("condition %s is from before the latest change", conditionType)
}

func (c condition) isNot(conditionType, value string) string {
	return explain(fmt.Sprintf("condition %s is %s, not %s", conditionType, c.status, value), explain(c.reason, c.message))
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
