package plan

import (
	"context"
	"fmt"
	"strings"

	"github.com/kdeploy/kdeploy/internal/kube"
	"github.com/kdeploy/kdeploy/internal/object"
	"github.com/kdeploy/kdeploy/stacks/report"
)

// planReplace handles an invalid update. If the server would accept the manifest as a new object, the
// cause is an immutable field and the object is replaced; otherwise it is a bad value.
func (p *Planner) planReplace(ctx context.Context, step *Step, invalid error) error {
	err := p.Client.CheckCreate(ctx, step.manifest)
	// A taken IP address or a full quota is no obstacle: deleting the old object frees its share.
	if kube.IsInvalid(err) && !strings.Contains(err.Error(), "already allocated") || kube.IsRBACForbidden(err) ||
		kube.IsBuiltInAdmissionDenied(err) && !strings.Contains(err.Error(), "exceeded quota") {
		return err
	}
	p.planLocally(step, "cannot be changed in place: "+refusedFields(invalid))
	step.Action, step.Send, step.Force, step.Verified = report.Replace, step.manifest, false, true
	if kube.IsWebhookDown(err) {
		step.Verified, step.Deferred, step.WebhookErr = false, true, err
	}

	id := step.Entry.ID
	switch {
	case step.Entry.Keep || object.HasKeepPolicy(step.Live):
		return fmt.Errorf("%s, and it is marked to be kept; undo the change, or delete the object yourself", step.Reason)
	case holdsData(step.Live) && (!p.Consent.AllowReplace || !p.Consent.DeleteData):
		return &ConsentError{id, Consent{AllowReplace: true, DeleteData: true},
			step.Reason + "; undo the change, or pass --allow-replace and --delete-data to delete it with its data"}
	case !p.Consent.AllowReplace && !id.IsJob() && !id.IsSecret() && !id.Is("", "ConfigMap"):
		return &ConsentError{id, Consent{AllowReplace: true},
			step.Reason + "; undo the change, or pass --allow-replace to delete the object and make it again"}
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
