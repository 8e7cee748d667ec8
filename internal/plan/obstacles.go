package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kdeploy/kdeploy/internal/object"
	"github.com/kdeploy/kdeploy/stacks/report"
)

// Deletions come last, except for an obstacle: an object that the plan deletes, and that would stop or undo one of its writes.

// judgesWrites reports whether such an object can make the server refuse a write.
func judgesWrites(id object.ID) bool {
	return id.Group == "admissionregistration.k8s.io" && (strings.HasSuffix(id.Kind, "WebhookConfiguration") || strings.HasSuffix(id.Kind, "PolicyBinding"))
}

// leavingAutoscalers returns the autoscalers that the plan deletes, by the workloads that they scale.
func (plan *Plan) leavingAutoscalers() map[object.ID]*Removal {
	byTarget := map[object.ID]*Removal{}
	for _, removal := range plan.Removals {
		if removal.Action != report.Delete || removal.Live == nil {
			continue
		}
		if target, scales := object.ScaleTarget(removal.Live); scales {
			byTarget[target] = removal
		}
	}
	return byTarget
}

// clearObstacles moves ahead the deletions that a step needs. If one of them is the cause of refusal,
// it returns the reason to try the step again afterwards.
func (plan *Plan) clearObstacles(step *Step, refusal error) (reason string) {
	if step.TakesReplicas {
		step.autoscaler.goFirst("it scales " + step.Entry.String())
	}
	cause := cmp.Or(refusal, step.WebhookErr)
	if cause == nil {
		return ""
	}
	for _, removal := range plan.Removals {
		if removal.Action == report.Delete && judgesWrites(removal.ID) && removal.Live != nil && isNamedIn(removal.Live, cause.Error()) {
			removal.goFirst("it stops other writes")
			reason = fmt.Sprintf("%s refuses it so far, and is deleted first", removal.ID)
		}
	}
	return reason
}

func (r *Removal) goFirst(because string) {
	r.First, r.Reason = true, "before the writes, since "+because
}

// isNamedIn reports whether the server's message names the policy binding, or one of the configuration's webhooks.
func isNamedIn(judge *unstructured.Unstructured, message string) bool {
	webhooks, _, _ := unstructured.NestedSlice(judge.Object, "webhooks")
	return strings.Contains(message, "with binding '"+judge.GetName()+"'") || slices.ContainsFunc(webhooks, func(item any) bool {
		webhook, _ := item.(map[string]any)
		name, _ := webhook["name"].(string)
		return strings.Contains(message, "webhook "+strconv.Quote(name))
	})
}
