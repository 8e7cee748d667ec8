package ready

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kdeploy/kdeploy/internal/kube"
	"github.com/kdeploy/kdeploy/internal/object"
)

// podReport is a pod's problem and the end of its log, for the error about its workload. Its id is empty if no pod could be created.
type podReport struct {
	id  object.ID
	uid types.UID
	podProblem
	log []string
}

type podProblem struct {
	reason, message string
	// container is the one whose log explains it, if one has run.
	container string
	// previous is set if that container waits for a restart, so the log to read is that of its previous run.
	previous bool
	// severity ranks problems. It is zero for a healthy pod.
	severity int
}

const (
	starting = iota + 1
	stuck
	crashing
	incurable
)

func reportOf(pod *corev1.Pod, problem podProblem) podReport {
	return podReport{id: object.ID{Kind: "Pod", Namespace: pod.Namespace, Name: pod.Name}, uid: pod.UID, podProblem: problem}
}

func (w *Waiter) reportPod(ctx context.Context, pod *corev1.Pod, problem podProblem) podReport {
	r := reportOf(pod, problem)
	if r.container != "" {
		r.log = w.readLog(ctx, pod, corev1.PodLogOptions{Container: r.container, Previous: r.previous}, maxLogLines)
	}
	return r
}

// runsPods reports whether podsOf knows the kind.
func runsPods(id object.ID) bool {
	return isPod(id) || id.IsJob() || id.Group == "apps" && id.PodSpecKeys() != nil
}

// podsOf returns a workload's pods. For a Pod it returns that Pod, without a request.
func podsOf(ctx context.Context, client *kube.Client, live *unstructured.Unstructured) ([]corev1.Pod, error) {
	id := object.IDOf(live)
	if isPod(id) {
		var pod corev1.Pod
		if err := runtime.DefaultUnstructuredConverter.FromUnstructured(live.Object, &pod); err != nil {
			return nil, err
		}
		return []corev1.Pod{pod}, nil
	}
	fields, _, _ := unstructured.NestedMap(live.Object, "spec", "selector")
	var selector metav1.LabelSelector
	if !runsPods(id) || len(fields) == 0 || runtime.DefaultUnstructuredConverter.FromUnstructured(fields, &selector) != nil {
		return nil, nil
	}
	pods, err := client.Typed.CoreV1().Pods(id.Namespace).List(ctx, metav1.ListOptions{LabelSelector: metav1.FormatLabelSelector(&selector)})
	if err != nil {
		return nil, err
	}
	// A chart often gives the pods of its hooks and tests the labels of its workload.
	return slices.DeleteFunc(pods.Items, func(pod corev1.Pod) bool {
		owner := metav1.GetControllerOfNoCopy(&pod)
		if owner != nil && id.Kind == "Deployment" {
			return owner.Kind != "ReplicaSet" || owner.Name != id.Name+"-"+pod.Labels[appsv1.DefaultDeploymentUniqueLabelKey]
		}
		return owner == nil || owner.UID != live.GetUID()
	}), nil
}

// worstOf returns the pod with the most severe problem, the newest if several tie, or nil if there is no pod.
func worstOf(pods []corev1.Pod) *corev1.Pod {
	if len(pods) == 0 {
		return nil
	}
	return new(slices.MaxFunc(pods, func(a, b corev1.Pod) int {
		return cmp.Or(cmp.Compare(problemOf(&a).severity, problemOf(&b).severity), a.CreationTimestamp.Compare(b.CreationTimestamp.Time))
	}))
}

// worstPod returns nil if a workload's pods are all healthy, or cannot be read.
// A healthy pod counts only for an object that is waiting for the pod to finish.
func worstPod(ctx context.Context, client *kube.Client, live *unstructured.Unstructured) *corev1.Pod {
	pods, _ := podsOf(ctx, client, live)
	worst := worstOf(pods)
	if worst != nil && problemOf(worst).severity == 0 && !object.IDOf(live).RunsOnce() {
		return nil
	}
	return worst
}

func crashed(pod *corev1.Pod) bool { return problemOf(pod).severity == crashing }

func problemOf(pod *corev1.Pod) podProblem {
	keepsRunning := pod.Spec.RestartPolicy == corev1.RestartPolicyAlways
	// A rollout stops the old pods, and their exit codes are no crash.
	if keepsRunning && pod.DeletionTimestamp != nil {
		return podProblem{reason: "Terminating", severity: starting}
	}
	var worst podProblem
	for i, c := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		if t := containerProblem(c, keepsRunning && i >= len(pod.Status.InitContainerStatuses)); t.severity > worst.severity {
			worst = t
		}
	}
	if pod.Status.Reason != "" { // such as Evicted
		worst.reason, worst.message, worst.severity = pod.Status.Reason, pod.Status.Message, max(worst.severity, stuck)
	}
	if worst.severity > 0 {
		return worst
	}
	for _, c := range pod.Status.Conditions {
		if c.Type == corev1.PodScheduled && c.Status == corev1.ConditionFalse {
			return podProblem{reason: c.Reason, message: c.Message, severity: stuck}
		}
	}
	switch {
	case pod.DeletionTimestamp != nil:
		return podProblem{reason: "Terminating", severity: starting}
	case pod.Status.Phase == corev1.PodPending:
		return podProblem{reason: "Pending", severity: starting}
	case pod.Status.Phase == corev1.PodFailed:
		return podProblem{reason: "Failed", container: pod.Spec.Containers[0].Name, severity: crashing}
	}
	return podProblem{reason: string(pod.Status.Phase), container: pod.Spec.Containers[0].Name}
}

func exitOf(end *corev1.ContainerStateTerminated) string {
	return fmt.Sprintf("%s, exit code %d", cmp.Or(end.Reason, "Error"), end.ExitCode)
}

// containerProblem takes whether the container is restarted even after an exit with 0.
func containerProblem(c corev1.ContainerStatus, mustRun bool) podProblem {
	waiting, ended, before := c.State.Waiting, c.State.Terminated, c.LastTerminationState.Terminated
	switch {
	case ended != nil && (ended.ExitCode != 0 || mustRun):
		return podProblem{reason: exitOf(ended), message: ended.Message, container: c.Name, severity: crashing}
	case waiting != nil && before != nil:
		return podProblem{reason: fmt.Sprintf("%s (%s)", waiting.Reason, exitOf(before)), message: before.Message, container: c.Name, previous: true, severity: crashing}
	case waiting != nil && (waiting.Reason == "ContainerCreating" || waiting.Reason == "PodInitializing"):
		return podProblem{reason: waiting.Reason, severity: starting}
	case waiting != nil:
		return podProblem{reason: waiting.Reason, message: waiting.Message, severity: stuck}
	case ended == nil && !c.Ready:
		return podProblem{reason: fmt.Sprintf("container %s is running but not ready", c.Name), container: c.Name, severity: stuck}
	}
	return podProblem{}
}
