package impact

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kdeploy/kdeploy/internal/kube"
	"github.com/kdeploy/kdeploy/internal/object"
)

var (
	refusalPrefix = regexp.MustCompile(`^(pods|Pod) "` + kube.DryRunPodName + `" is (forbidden|invalid): (error looking up service account \S+ )?`)
	parentheses   = regexp.MustCompile(` \([^()]*\)`)
)

// admit gives a candidate its verdict. The server judges by the cluster as it is, so a refusal counts only if the run leaves its cause alone.
func (c *checker) admit(ctx context.Context, w *candidate, policies podSecurity) {
	pod := kube.PodOf(w.After.Unstructured)
	_, hasNewPolicy := policies[pod.Namespace]
	// A Pod has had a dry run of its own.
	if !c.createsNamespace(pod.Namespace) && !w.ID.Is("", "Pod") {
		admitted, isAltered, err := c.dryRun(ctx, pod.DeepCopy())
		switch {
		case err == nil:
			w.admitted, pod = admitted, admitted
		case kube.IsPodSecurityDenied(err):
			if !hasNewPolicy {
				w.refusal = parentheses.ReplaceAllString(refusalText(err), "")
			}
		case kube.IsQuotaExceeded(err): // checkQuotas knows what the old pods free
		case kube.IsNamespaceNotReady(err), apierrors.IsNotFound(err), apierrors.IsAlreadyExists(err):
		case strings.Contains(err.Error(), "status unknown for quota"):
		case kube.IsAdmissionDenied(err) && (isAltered || c.changesPolicyIn(err)):
			w.unchecked = fmt.Errorf("a policy refuses those of %s so far, which this run may change", w.ID)
		case kube.IsBuiltInAdmissionDenied(err) && c.changesLimitsIn(err, pod.Namespace):
		case kube.IsInvalid(err), kube.IsBuiltInAdmissionDenied(err):
			w.refusal = refusalText(err)
		default:
			w.unchecked = err
		}
	}
	if hasNewPolicy && w.refusal == "" {
		w.refusal = policies.refusalOf(pod, c.client.Version)
	}
}

func refusalText(err error) string { return refusalPrefix.ReplaceAllString(err.Error(), "") }

// dryRun takes out of the pod what the run has yet to create, so that the server gets to its other checks.
func (c *checker) dryRun(ctx context.Context, pod *corev1.Pod) (admitted *corev1.Pod, isAltered bool, err error) {
	for spec := &pod.Spec; ; isAltered = true {
		if admitted, err = c.client.DryRunPod(ctx, pod); err == nil {
			return admitted, isAltered, nil
		}
		awaits := func(id object.ID, message string) bool {
			return id.Name != "" && strings.Contains(err.Error(), fmt.Sprintf(message, id.Name)) && c.MayCreate(id)
		}
		if spec.ServiceAccountName == "" {
			spec.ServiceAccountName = spec.DeprecatedServiceAccount
		}
		switch {
		case awaits(object.ID{Kind: "ServiceAccount", Namespace: pod.Namespace, Name: spec.ServiceAccountName}, "serviceaccount %q not found"):
			spec.ServiceAccountName, spec.DeprecatedServiceAccount = "", ""
		case awaits(object.ID{Group: "scheduling.k8s.io", Kind: "PriorityClass", Name: spec.PriorityClassName}, "no PriorityClass with name %s was found"):
			spec.PriorityClassName, spec.Priority, spec.PreemptionPolicy = "", nil, nil
		case spec.RuntimeClassName != nil && awaits(object.ID{Group: "node.k8s.io", Kind: "RuntimeClass", Name: *spec.RuntimeClassName}, "RuntimeClass %q not found"):
			spec.RuntimeClassName, spec.Overhead = nil, nil
		default:
			return nil, isAltered, err
		}
	}
}

// changesPolicyIn reports whether the run writes the webhook, the policy or the binding that a refusal names.
func (c *checker) changesPolicyIn(refusal error) bool {
	return slices.ContainsFunc(c.Changes, func(change Change) bool {
		if change.Before == nil || !change.writes() || change.ID.Group != "admissionregistration.k8s.io" {
			return false
		}
		webhooks, _, _ := unstructured.NestedSlice(change.Before.Object, "webhooks")
		return strings.Contains(refusal.Error(), "'"+change.ID.Name+"'") || slices.ContainsFunc(webhooks, func(webhook any) bool {
			fields, _ := webhook.(map[string]any)
			return strings.Contains(refusal.Error(), fmt.Sprintf("webhook %q", fields["name"]))
		})
	})
}

// changesLimitsIn reports whether a refusal is about resources, while the run writes a LimitRange or a quota that may lift it.
func (c *checker) changesLimitsIn(refusal error, namespace string) bool {
	byQuota := strings.Contains(refusal.Error(), "failed quota")
	byRange := strings.Contains(refusal.Error(), " per Container") || strings.Contains(refusal.Error(), " per Pod")
	return (byQuota || byRange) && len(c.written("LimitRange", namespace)) > 0 || byQuota && len(c.written("ResourceQuota", namespace)) > 0
}
