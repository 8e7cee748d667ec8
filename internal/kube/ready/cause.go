package ready

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/kdeploy/kdeploy/internal/kube"
)

// explainAfter keeps the log of a pod that starts normally out of the progress.
const explainAfter = 5 * time.Second

// findCauses looks at the pods of the first few workloads that are not ready. It fails those that cannot heal.
func (w *Waiter) findCauses(ctx context.Context) {
	workloads := w.those(func(t *target) bool { return !t.status.Ready && runsPods(t.id) && t.live.GetResourceVersion() != "" })
	workloads = workloads[:min(len(workloads), maxDescribed)]
	w.forEach(workloads, func(t *target) { w.findCause(ctx, t) })
	if time.Since(w.started) >= explainAfter {
		w.explainOnce(ctx, slices.DeleteFunc(workloads, func(t *target) bool { return t.cause.severity == 0 || t.status.Failed }))
	}
}

func (w *Waiter) findCause(ctx context.Context, t *target) {
	pods, _ := podsOf(ctx, w.client, t.live) // what may not be read is left out
	template := kube.TemplateOf(t.live)
	for _, pod := range pods {
		if problem := incurableIn(&pod, template); problem.severity > 0 {
			t.cause, t.status.Failed = reportOf(&pod, problem), true
			return
		}
	}
	t.cause = podReport{}
	if pod := worstOf(pods); pod != nil {
		t.cause = reportOf(pod, problemOf(pod))
	}
	// A pod of the earlier template may be crashing while those of the new one are refused.
	refusal := w.refusalOfPods(ctx, t)
	if refusal != "" && t.cause.severity == 0 {
		t.cause = podReport{podProblem: podProblem{reason: refusal, severity: stuck}}
	}
	if strings.Contains(refusal, kube.PodSecurityText) && w.isStillRefused(ctx, t) {
		t.status = Status{Failed: true, Reason: "Pod Security refuses its pods; correct their securityContext, or the level in the namespace's labels"}
	}
}

// refusalOfPods says why the workload's controller could not create a pod, if it has said so.
func (w *Waiter) refusalOfPods(ctx context.Context, t *target) string {
	if isPod(t.id) {
		return ""
	}
	if t.id.Kind == "Deployment" || t.id.Kind == "ReplicaSet" {
		if c := findCondition(t.live, string(appsv1.DeploymentReplicaFailure)); c.isTrue() {
			return explain(c.reason, c.message)
		}
		return ""
	}
	events := eventsOf(ctx, w.client, t.id, t.live.GetUID())
	slices.SortStableFunc(events, byTime)
	for _, e := range slices.Backward(events) {
		switch e.Reason {
		case "SuccessfulCreate":
			return ""
		case "FailedCreate":
			return explain(e.Reason, e.Message)
		}
	}
	return ""
}

// isStillRefused asks the server in a dry run, since the refusal may have been of an earlier template or an earlier level.
// Without the permission for that it is sure only of a workload that this run has created.
func (w *Waiter) isStillRefused(ctx context.Context, t *target) bool {
	_, err := w.client.DryRunPod(ctx, kube.PodOf(t.live))
	if kube.IsRBACForbidden(err) {
		return w.opts.Changed[t.id] && t.live.GetGeneration() == 1
	}
	return kube.IsPodSecurityDenied(err)
}

// incurableIn returns a problem that only another template can end. A pod of an earlier template has none, since the run is about to replace it.
func incurableIn(pod *corev1.Pod, template corev1.PodTemplateSpec) podProblem {
	for _, c := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		waiting, has, wants := c.State.Waiting, containerNamed(pod.Spec, c.Name), containerNamed(template.Spec, c.Name)
		if waiting == nil || wants.Image == "" || has.Image != wants.Image || pod.DeletionTimestamp != nil {
			continue
		}
		runsAsRoot := waiting.Reason == "CreateContainerConfigError" &&
			(strings.Contains(waiting.Message, "has runAsNonRoot") || strings.Contains(waiting.Message, "breaks non-root policy")) &&
			equality.Semantic.DeepEqual(has.SecurityContext, wants.SecurityContext) && equality.Semantic.DeepEqual(pod.Spec.SecurityContext, template.Spec.SecurityContext)
		if waiting.Reason == "InvalidImageName" || runsAsRoot {
			return podProblem{reason: waiting.Reason, message: waiting.Message, severity: incurable}
		}
	}
	return podProblem{}
}

func containerNamed(spec corev1.PodSpec, name string) corev1.Container {
	for _, c := range slices.Concat(spec.InitContainers, spec.Containers) {
		if c.Name == name {
			return c
		}
	}
	return corev1.Container{}
}

// explainOnce tells the caller what is wrong with each target, unless it has already told of such a problem.
func (w *Waiter) explainOnce(ctx context.Context, targets []*target) {
	news := slices.DeleteFunc(slices.Clone(targets), func(t *target) bool { return t.explained >= t.cause.severity })
	if w.opts.Explain == nil || len(news) == 0 {
		return
	}
	news = news[:min(len(news), maxDescribed)]
	for i, text := range w.explainAll(ctx, news, fmt.Sprintf(" is not %s yet", w.goal)) {
		news[i].explained = news[i].cause.severity
		w.opts.Explain(text)
	}
}
