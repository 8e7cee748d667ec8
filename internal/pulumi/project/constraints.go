package project

import (
	"regexp"

	"github.com/pulumi/pulumi/sdk/v3/go/common/apitype"
	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"
	"github.com/pulumi/pulumi/sdk/v3/go/common/resource/plugin"
	"github.com/pulumi/pulumi/sdk/v3/go/common/resource/sig"
)

// The engine announces a step only once it has begun. But it checks each step against an update plan before that.

// planViolation matches the errors with which the engine stops an update that departs from its plan.
var planViolation = regexp.MustCompile(`is not allowed by the plan|violates plan|no plan for resource|expected resource operations for`)

// constraintsOf makes an update plan that holds the engine to a preview's steps. It allows any value where one changes,
// since a program may well put the time or a token there. So it also holds no secret.
func constraintsOf(previewed apitype.DeploymentPlanV1) *apitype.DeploymentPlanV1 {
	constraints := &apitype.DeploymentPlanV1{Manifest: previewed.Manifest, ResourcePlans: map[resource.URN]apitype.ResourcePlanV1{}}
	for urn, planned := range previewed.ResourcePlans {
		if planned.Outputs = nil; planned.Goal != nil {
			planned.Goal = new(*planned.Goal)
			planned.Goal.InputDiff, planned.Goal.OutputDiff = withAnyValues(planned.Goal.InputDiff), withAnyValues(planned.Goal.OutputDiff)
		}
		constraints.ResourcePlans[urn] = planned
	}
	return constraints
}

func withAnyValues(diff apitype.PlanDiffV1) apitype.PlanDiffV1 {
	unknown := func(properties map[string]any) map[string]any {
		unknowns := map[string]any{}
		for key, value := range properties {
			unknowns[key] = plugin.UnknownStringValue
			// To the engine an unknown value matches a secret only if it is secret too.
			if fields, _ := value.(map[string]any); fields[sig.Key] == sig.Secret {
				unknowns[key] = map[string]any{sig.Key: sig.Secret, "plaintext": `"` + plugin.UnknownStringValue + `"`}
			}
		}
		return unknowns
	}
	return apitype.PlanDiffV1{Adds: unknown(diff.Adds), Updates: unknown(diff.Updates), Deletes: diff.Deletes}
}
