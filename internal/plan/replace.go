package plan

import (
	"context"
	"fmt"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kdeploy/kdeploy/internal/kube"
	"github.com/kdeploy/kdeploy/internal/object"
	"github.com/kdeploy/kdeploy/stacks/report"
)

// failsValidation reports whether the kind's own rules refuse the object. A policy can answer with the same status.
func failsValidation(err error) bool { return apierrors.IsInvalid(err) && !kube.IsAdmissionDenied(err) }

// checkCreate says whether the server would accept the manifest once the live object is gone.
func (p *Planner) checkCreate(ctx context.Context, step *Step) error {
	err := p.Client.CheckCreate(ctx, step.manifest)
	// Deleting the old object frees its IP address and its share of a quota.
	if err != nil && (strings.Contains(err.Error(), "already allocated") || strings.Contains(err.Error(), "exceeded quota")) {
		return nil
	}
	return err
}

// planReplace handles an update that is invalid whatever is handed over. If the server would accept the manifest
// as a new object, the cause is an immutable field and the object is replaced; otherwise it is a bad value.
func (p *Planner) planReplace(ctx context.Context, step *Step, invalid error) error {
	err := p.checkCreate(ctx, step)
	if err != nil && !kube.IsWebhookDown(err) {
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

func refusedFields(invalid error) string {
	var fields []string
	for _, cause := range causesOf(invalid) {
		fields = append(fields, fmt.Sprintf("%s (%s)", cause.Field, detailOf(cause)))
	}
	return strings.Join(fields, ", ")
}

// detailOf leaves out the value, which the server prints whole.
func detailOf(cause metav1.StatusCause) string {
	detail := cause.Message
	if strings.HasPrefix(detail, "Invalid value") {
		detail = detail[strings.LastIndex(detail, ": ")+len(": "):]
	}
	detail, _, _ = strings.Cut(strings.TrimPrefix(detail, "Forbidden: "), "\n")
	return detail
}
