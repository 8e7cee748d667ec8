package plan

import (
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kdeploy/kdeploy/internal/consent"
	"github.com/kdeploy/kdeploy/internal/kube"
	"github.com/kdeploy/kdeploy/internal/object"
	"github.com/kdeploy/kdeploy/internal/state/inventory"
)

func ownerOf(live *unstructured.Unstructured) string { return live.GetLabels()[kube.OwnerLabel] }

func (p *Planner) hasOwnerLabel(live *unstructured.Unstructured) bool {
	return live != nil && ownerOf(live) == p.Deployment
}

// isOurs requires more than the owner label, because controllers copy labels to objects of their own.
// The inventory must know that such an object exists, or kdeploy must have applied it.
func (p *Planner) isOurs(live *unstructured.Unstructured, entry inventory.Entry) bool {
	return p.hasOwnerLabel(live) && (entry.UID != "" || slices.ContainsFunc(live.GetManagedFields(), IsOurApply))
}

// owns is also true for an object that has the inventory's UID and has only lost its label,
// and for one that was a hook of this deployment so far.
func (p *Planner) owns(step *Step) bool {
	mayBeANamesakes := len(p.Namesakes) > 0 && !step.listed && step.Entry.UID == ""
	return p.isOurs(step.Live, step.Entry) && !mayBeANamesakes || ownerOf(step.Live) == "" &&
		(step.Live.GetUID() == step.Entry.UID || !step.Entry.Implicit && step.Live.GetLabels()[kube.HookLabel] == p.Deployment)
}

// foreignError refuses to touch an object that exists and is not this deployment's.
func (p *Planner) foreignError(live *unstructured.Unstructured) error {
	reason := "it exists and is not this deployment's"
	if p.isOurs(live, inventory.Entry{}) && len(p.Namesakes) > 0 {
		return NeedsConsent(object.IDOf(live), consent.Adopt, fmt.Sprintf("this environment's state does not list it, so it may belong to the environment %s, "+
			"which is also named %q; give each environment its own name, or, if this state was lost, {consent}", strings.Join(p.Namesakes, " or "), p.Deployment))
	} else if p.hasOwnerLabel(live) {
		reason += ", although it has a copy of its label"
	} else if owner := ownerOf(live); owner != "" {
		reason = fmt.Sprintf("it belongs to the deployment %q", owner)
	} else if release, _ := helmRelease(live); release != "" {
		reason = fmt.Sprintf("it exists and belongs to the Helm release %q", release)
	}
	return NeedsConsent(object.IDOf(live), consent.Adopt, reason+"; {consent} to take it over, or take it out of the config")
}

func helmRelease(live *unstructured.Unstructured) (name, namespace string) {
	annotations := live.GetAnnotations()
	return annotations["meta.helm.sh/release-name"], annotations["meta.helm.sh/release-namespace"]
}

func (p *Planner) adoptionWarning(live *unstructured.Unstructured) string {
	if owner := ownerOf(live); owner != "" && owner != p.Deployment {
		return fmt.Sprintf("%s is taken from the deployment %q; take it out of that one's config", object.IDOf(live), owner)
	}
	return ""
}

// IsOurApply reports whether an entry holds the fields that kdeploy applied.
func IsOurApply(entry metav1.ManagedFieldsEntry) bool {
	return entry.Manager == kube.Manager && entry.Operation == metav1.ManagedFieldsOperationApply
}
