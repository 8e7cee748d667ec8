package plan

import (
	"context"
	"fmt"
	"strings"

	"github.com/kdeploy/kdeploy/internal/kube"
	"github.com/kdeploy/kdeploy/internal/object"
	"github.com/kdeploy/kdeploy/stacks/report"
)

// planReplace tells an immutable field from a bad value: the server accepts the first in a new object.
func (p *Planner) planReplace(ctx context.Context, step *Step, invalid error) error {
	err := p.Client.CheckCreate(ctx, step.manifest)
	// The old object's address and its share of a quota are free once it is deleted.
	if kube.IsInvalid(err) && !strings.Contains(err.Error(), "already allocated") || kube.IsRBACForbidden(err) ||
		kube.IsBuiltInAdmissionDenied(err) && !strings.Contains(err.Error(), "exceeded quota") {
		return err
	}
	p.planLocally(step, "cannot be changed in place: "+refusedFields(invalid))
	step.Action, step.Send, step.Force, step.Verified = report.Replace, step.manifest, false, true
	if kube.IsWebhookDown(err) {
		step.Verified, step.Deferred, step.Obstacle = false, true, err
	}

	id := step.Entry.ID
	switch {
	case step.Entry.Keep || object.HasKeepPolicy(step.Live):
		return fmt.Errorf("%s, and it is marked to be kept; undo the change, or delete the object yourself", step.Reason)
	case holdsData(step.Live) && (!p.AllowReplace || !p.DeleteData):
		return fmt.Errorf("%s; undo the change, or pass --allow-replace and --delete-data to delete it with its data", step.Reason)
	case !p.AllowReplace && !id.IsJob() && !id.IsSecret() && !id.Is("", "ConfigMap"):
		return fmt.Errorf("%s; undo the change, or pass --allow-replace to delete the object and make it again", step.Reason)
	}
	return nil
}

// refusedFields leaves out the values, which the server prints whole.
func refusedFields(invalid error) string {
	var fields []string
	for _, cause := range causesOf(invalid) {
		detail := cause.Message
		if strings.HasPrefix(detail, "Invalid value") {
			detail = detail[strings.LastIndex(detail, ": ")+len(": "):]
		}
		detail, _, _ = strings.Cut(strings.TrimPrefix(detail, "Forbidden: "), "\n")
		fields = append(fields, fmt.Sprintf("%s (%s)", cause.Field, detail))
	}
	return strings.Join(fields, ", ")
}
