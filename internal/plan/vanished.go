package plan

import (
	"context"
	"fmt"

	"github.com/kdeploy/kdeploy/internal/fault"
	"github.com/kdeploy/kdeploy/internal/kube"
	"github.com/kdeploy/kdeploy/internal/object"
	"github.com/kdeploy/kdeploy/stacks/report"
)

// CheckWritten reads the objects that the run has written, and fails the steps of those that are gone again.
// It leaves out CRDs, which were just seen to be served, and Jobs that remove themselves.
func (p *Planner) CheckWritten(ctx context.Context, plan *Plan) (warnings []string, _ error) {
	var steps []*Step
	var reads []*read
	for _, step := range plan.Steps {
		if step.Status != report.Done || step.Live == nil || step.Unowned || step.Entry.IsCRD() {
			continue
		}
		if _, expires := object.JobTTL(step.Live); !expires {
			steps, reads = append(steps, step), append(reads, &read{id: step.Entry.ID, version: step.Entry.Version, detail: kube.Metadata})
		}
	}
	p.readAll(ctx, reads)
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	var errs []error
	for i, r := range reads {
		switch step := steps[i]; {
		case r.err != nil:
			warnings = append(warnings, fmt.Sprintf("%s: %s was applied, but cannot be read back: %v", step.Entry.Source, r.id, r.err))
		case r.live == nil || r.live.GetUID() != step.Live.GetUID() || r.live.GetDeletionTimestamp() != nil:
			step.Status = report.Failed
			errs = append(errs, fault.WithSource(step.Entry.Source, fmt.Errorf("%s was applied, and then deleted; %s", r.id, deletionAdvice(step))))
		}
	}
	return warnings, fault.Join(errs...)
}

func deletionAdvice(step *Step) string {
	if account, isToken := object.TokenAccount(step.Live); isToken {
		return fmt.Sprintf("check that %s exists, and has the UID in the annotation kubernetes.io/service-account.uid if there is one", account)
	}
	if owners := step.Live.GetOwnerReferences(); len(owners) > 0 {
		return fmt.Sprintf("check that its owner %s/%s exists with the UID in its ownerReferences", owners[0].Kind, owners[0].Name)
	}
	return "find the controller or the hook that deletes it, or take it out of the config"
}
