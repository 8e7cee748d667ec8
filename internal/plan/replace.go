package plan

import (
	"context"
	"fmt"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kdeploy/kdeploy/internal/consent"
	"github.com/kdeploy/kdeploy/internal/kube"
	"github.com/kdeploy/kdeploy/internal/object"
	"github.com/kdeploy/kdeploy/stacks/report"
)

// failsValidation reports whether the kind's own rules refuse the object. A policy can answer with the same status.
func failsValidation(err error) bool { return apierrors.IsInvalid(err) && !kube.IsAdmissionDenied(err) }

// checkCreate says whether the server would accept the manifest once the live object is gone.
func (p *Planner) checkCreate(ctx context.Context, step *Step) error {
	err := p.Client.CheckCreate(ctx, withoutAllocations(step.manifest, step.Live))
	// Deleting the old object frees its share of a quota, which the server checks last.
	if kube.IsQuotaExceeded(err) {
		return nil
	}
	return err
}

// withoutAllocations takes out the addresses and ports that the live Service holds. The server
// would refuse them as taken before it looks at anything else.
func withoutAllocations(manifest, live *unstructured.Unstructured) *unstructured.Unstructured {
	if !object.IDOf(manifest).Is("", "Service") {
		return manifest
	}
	held := map[string]bool{}
	eachAllocation(live, func(parent map[string]any, key string) { held[fmt.Sprint(parent[key])] = true })
	manifest = manifest.DeepCopy()
	eachAllocation(manifest, func(parent map[string]any, key string) {
		if held[fmt.Sprint(parent[key])] {
			delete(parent, key)
		}
	})
	return manifest
}

// eachAllocation visits the fields for which the server allocates something to a Service of that type.
func eachAllocation(service *unstructured.Unstructured, visit func(parent map[string]any, key string)) {
	spec, _ := service.Object["spec"].(map[string]any)
	if spec["type"] != "ExternalName" && spec["clusterIP"] != "None" {
		visit(spec, "clusterIP")
		visit(spec, "clusterIPs")
	}
	if spec["type"] != "NodePort" && spec["type"] != "LoadBalancer" {
		return
	}
	visit(spec, "healthCheckNodePort")
	ports, _ := spec["ports"].([]any)
	for _, port := range ports {
		fields, _ := port.(map[string]any)
		visit(fields, "nodePort")
	}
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

	_, ownsClaim, err := newClaimOwners(p.Client).claimOf(ctx, step.Live)
	if err != nil {
		return err
	}
	id, holdsData := step.Entry.ID, ownsClaim || object.HoldsData(step.Live)
	switch {
	case step.Entry.Keep || object.HasKeepPolicy(step.Live):
		return finalError{fmt.Errorf("%s, and it is marked to be kept; undo the change, or delete the object yourself", step.Reason)}
	case step.keepsData && holdsData:
		return finalError{fmt.Errorf("%s, and replacing it would delete its data", step.Reason)}
	case holdsData && !p.Consent.Has(consent.AllowReplace|consent.DeleteData):
		return NeedsConsent(id, consent.AllowReplace|consent.DeleteData,
			step.Reason+"; undo the change, or {consent} to delete it with its data")
	case !p.Consent.Has(consent.AllowReplace) && !id.IsJob() && !id.IsSecret() && !id.Is("", "ConfigMap"):
		return NeedsConsent(id, consent.AllowReplace,
			step.Reason+"; undo the change, or {consent} to delete the object and make it again")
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
