// Package ready says whether live objects are ready, waits until they are, and
// explains why they are not.
package ready

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/fluxcd/cli-utils/pkg/kstatus/status"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kdeploy/kdeploy/internal/object"
)

// Status is the readiness of one live object. With neither Ready nor Failed it is
// still in progress.
type Status struct {
	Ready, Failed bool
	// Reason says why the object is not ready.
	Reason string
	// Note is what a user should know about a ready object.
	Note string
}

// health is the status by the built-in rules.
func health(live *unstructured.Unstructured) Status {
	id := object.IDOf(live)
	// The outcome comes first: a finished Job with ttlSecondsAfterFinished may already be terminating.
	if result := outcome(live); result.Ready || result.Failed {
		return result
	}
	if live.GetDeletionTimestamp() != nil {
		return Status{Reason: "is being deleted"}
	}
	switch {
	case id.IsJob():
		if flag(live, "spec", "suspend") {
			return Status{Ready: true, Note: "is suspended"}
		}
		return outcome(live)
	case isPod(id):
		// Unlike kstatus, give a crash loop or a full cluster time to recover.
		if findCondition(live, "Ready").isTrue() {
			return Status{Ready: true}
		}
		return outcome(live)
	case isClaim(id):
		return claimHealth(live)
	case id.IsSecret():
		return secretHealth(live)
	case id.Is("", "Service"):
		return serviceHealth(live)
	case id.Is("apps", "Deployment"):
		return deploymentHealth(live)
	case id.Is("apps", "StatefulSet"):
		return setHealth(live, number(live, "spec", "replicas"), "readyReplicas", "updatedReplicas")
	case id.Is("apps", "DaemonSet"):
		return setHealth(live, number(live, "status", "desiredNumberScheduled"), "numberAvailable", "updatedNumberScheduled")
	case isAPIService(id):
		reason := unmet(live, "Available")
		return Status{Ready: reason == "", Reason: reason}
	case isCustom(id.GroupKind()):
		return customHealth(live)
	}
	return kstatus(live)
}

// outcome says whether a Job or a Pod has succeeded, has failed or is still running.
// For other kinds it is the zero Status.
func outcome(live *unstructured.Unstructured) Status {
	switch id := object.IDOf(live); {
	case id.IsJob():
		if findCondition(live, "Complete").isTrue() {
			return Status{Ready: true}
		}
		// FailureTarget is as final as Failed, and comes while the pods still exist.
		for _, name := range []string{"Failed", "FailureTarget"} {
			if c := findCondition(live, name); c.isTrue() {
				return Status{Failed: true, Reason: explain(c.reason, c.message)}
			}
		}
		if flag(live, "spec", "suspend") {
			return Status{Reason: "is suspended"}
		}
		return Status{Reason: fmt.Sprintf("%d/%d completions",
			number(live, "status", "succeeded"), cmp.Or(number(live, "spec", "completions"), 1))}
	case isPod(id):
		phase := cmp.Or(text(live, "status", "phase"), "Pending")
		if phase == "Succeeded" {
			return Status{Ready: true}
		}
		return Status{Failed: phase == "Failed", Reason: "phase " + phase}
	}
	return Status{}
}

func kstatus(live *unstructured.Unstructured) Status {
	result, err := status.Compute(live)
	if err != nil {
		// kstatus cannot parse this kind's status, and waiting would not change that.
		return Status{Ready: true, Note: "has a status that follows no convention, so its health is unknown"}
	}
	if result.Status == status.CurrentStatus {
		return Status{Ready: true}
	}
	reason := result.Message
	if reason == "" && len(result.Conditions) > 0 {
		reason = result.Conditions[0].Reason
	}
	return Status{Failed: result.Status == status.FailedStatus, Reason: cmp.Or(reason, "its controller gives no reason")}
}

func deploymentHealth(live *unstructured.Unstructured) Status {
	if flag(live, "spec", "paused") {
		return Status{Ready: true, Note: "is paused, so changes are not rolled out"}
	}
	result := rollout(live, number(live, "spec", "replicas"), "availableReplicas", "updatedReplicas")
	if result.Failed {
		result.Reason += ", progress deadline exceeded"
	}
	return result
}

// setHealth returns the status of a StatefulSet or a DaemonSet.
func setHealth(live *unstructured.Unstructured, wanted int64, readyField, updatedField string) Status {
	if text(live, "spec", "updateStrategy", "type") != "OnDelete" {
		return rollout(live, wanted, readyField, updatedField)
	}
	// No pod is updated until someone deletes it, but the pods must still run.
	if ready := number(live, "status", readyField); !observed(live) || ready < wanted {
		return Status{Reason: replicas(live, ready, wanted)}
	}
	if old := wanted - number(live, "status", updatedField); old > 0 {
		return Status{Ready: true, Note: fmt.Sprintf("updates on delete: %d of %d pods keep the old template until they are deleted", old, wanted)}
	}
	return Status{Ready: true}
}

// rollout returns kstatus's result, with a reason that reads the same for all kinds of workload.
func rollout(live *unstructured.Unstructured, wanted int64, readyField, updatedField string) Status {
	result := kstatus(live)
	if result.Ready {
		return result
	}
	ready, updated := number(live, "status", readyField), number(live, "status", updatedField)
	switch {
	case ready < wanted || !observed(live):
		result.Reason = replicas(live, ready, wanted)
	case updated < wanted:
		result.Reason = fmt.Sprintf("%d/%d replicas updated", updated, wanted)
	default:
		result.Reason = "the rollout has not finished"
	}
	return result
}

func replicas(live *unstructured.Unstructured, ready, wanted int64) string {
	if !observed(live) {
		return notObservedReason
	}
	return fmt.Sprintf("%d/%d replicas", ready, wanted)
}

func observed(live *unstructured.Unstructured) bool {
	return number(live, "status", "observedGeneration") >= live.GetGeneration()
}

func serviceHealth(live *unstructured.Unstructured) Status {
	addresses, _, _ := unstructured.NestedSlice(live.Object, "status", "loadBalancer", "ingress")
	if text(live, "spec", "type") == "LoadBalancer" && len(addresses) == 0 {
		return Status{Ready: true, Note: "has no load balancer address yet"}
	}
	return Status{Ready: true}
}

func secretHealth(live *unstructured.Unstructured) Status {
	if account, isToken := object.TokenAccount(live); isToken && text(live, "data", "token") == "" {
		return Status{Reason: fmt.Sprintf("holds no token of %s yet", account)}
	}
	return Status{Ready: true}
}

func claimHealth(live *unstructured.Unstructured) Status {
	phase := cmp.Or(text(live, "status", "phase"), "Pending")
	switch {
	case phase == "Bound":
		return Status{Ready: true}
	case unprovisioned(live):
		return Status{Ready: true, Note: "gets its volume when a pod first uses it"}
	}
	return Status{Reason: "not bound to a volume: phase " + phase}
}

// unprovisioned reports whether neither the scheduler nor a provisioner has acted on
// the claim. That is how a claim looks while it waits for its first consumer.
func unprovisioned(claim *unstructured.Unstructured) bool {
	annotations := claim.GetAnnotations()
	return text(claim, "spec", "storageClassName") != "" && text(claim, "spec", "volumeName") == "" &&
		annotations["volume.kubernetes.io/selected-node"] == "" &&
		annotations["volume.kubernetes.io/storage-provisioner"] == ""
}

func isPod(id object.ID) bool   { return id.Is("", "Pod") }
func isClaim(id object.ID) bool { return id.Is("", "PersistentVolumeClaim") }

func isAPIService(id object.ID) bool { return id.Is("apiregistration.k8s.io", "APIService") }

func text(live *unstructured.Unstructured, path ...string) string {
	value, _, _ := unstructured.NestedString(live.Object, path...)
	return value
}

func number(live *unstructured.Unstructured, path ...string) int64 {
	value, _, _ := unstructured.NestedInt64(live.Object, path...)
	return value
}

func flag(live *unstructured.Unstructured, path ...string) bool {
	value, _, _ := unstructured.NestedBool(live.Object, path...)
	return value
}

// explain joins a reason and a message, either of which can be empty.
func explain(reason, message string) string {
	message = strings.TrimSpace(message)
	if reason == "" || message == "" {
		return reason + message
	}
	return reason + ": " + message
}
