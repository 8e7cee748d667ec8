package ready

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kdeploy/kdeploy/internal/kube"
	"github.com/kdeploy/kdeploy/internal/object"
)

const (
	maxLogLines = 10
	// More lines are read than shown, so that a secret of many lines, such as a private key, is seen whole.
	logLinesRead = 200
	maxLogBytes  = 4 << 20
	// logTimeout keeps a node that does not answer from using up the time for events.
	logTimeout = 2 * time.Second
)

// podReport is a pod's problem and the end of its log, for the error about its workload.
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
	// severity ranks problems: starting, stuck or crashing. It is zero for a healthy pod.
	severity int
}

const (
	starting = iota + 1
	stuck
	crashing
)

func (w *waiter) reportPod(ctx context.Context, pod *corev1.Pod) podReport {
	r := podReport{id: object.ID{Kind: "Pod", Namespace: pod.Namespace, Name: pod.Name}, uid: pod.UID, podProblem: problemOf(pod)}
	if r.container == "" {
		return r
	}
	ctx, cancel := context.WithTimeout(ctx, logTimeout)
	defer cancel()
	log, err := w.client.Typed.CoreV1().Pods(pod.Namespace).GetLogs(pod.Name, &corev1.PodLogOptions{
		Container: r.container, Previous: r.previous, TailLines: new(int64(logLinesRead)), LimitBytes: new(int64(maxLogBytes)),
	}).DoRaw(ctx)
	if err != nil {
		return r
	}
	lines := slices.Collect(strings.Lines(w.mask(string(log))))
	if len(log) >= maxLogBytes {
		lines = lines[:len(lines)-1] // the server may have cut it inside a secret
	}
	r.log = lines[max(0, len(lines)-maxLogLines):]
	return r
}

// worstPod returns the workload's pod with the most severe problem, the newest if
// several tie, or nil. For a Pod it returns that Pod.
func worstPod(ctx context.Context, client *kube.Client, live *unstructured.Unstructured) *corev1.Pod {
	id := object.IDOf(live)
	if isPod(id) {
		var pod corev1.Pod
		if runtime.DefaultUnstructuredConverter.FromUnstructured(live.Object, &pod) != nil {
			return nil
		}
		return &pod
	}
	if id.Group != "apps" && !id.IsJob() {
		return nil
	}
	fields, _, _ := unstructured.NestedMap(live.Object, "spec", "selector")
	var selector metav1.LabelSelector
	if len(fields) == 0 || runtime.DefaultUnstructuredConverter.FromUnstructured(fields, &selector) != nil {
		return nil
	}
	pods, err := client.Typed.CoreV1().Pods(id.Namespace).List(ctx, metav1.ListOptions{LabelSelector: metav1.FormatLabelSelector(&selector)})
	if err != nil || len(pods.Items) == 0 {
		return nil
	}
	worst := slices.MaxFunc(pods.Items, func(a, b corev1.Pod) int {
		return cmp.Or(cmp.Compare(problemOf(&a).severity, problemOf(&b).severity), a.CreationTimestamp.Compare(b.CreationTimestamp.Time))
	})
	// A Job's pod is reported even if it is healthy, because the Job is waiting for it to finish.
	if problemOf(&worst).severity == 0 && !id.IsJob() {
		return nil
	}
	return &worst
}

func crashed(pod *corev1.Pod) bool { return problemOf(pod).severity == crashing }

func problemOf(pod *corev1.Pod) podProblem {
	var worst podProblem
	for _, c := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		if t := containerProblem(c); t.severity > worst.severity {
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

func containerProblem(c corev1.ContainerStatus) podProblem {
	exit := func(end *corev1.ContainerStateTerminated) string {
		return fmt.Sprintf("%s, exit code %d", cmp.Or(end.Reason, "Error"), end.ExitCode)
	}
	waiting, ended, before := c.State.Waiting, c.State.Terminated, c.LastTerminationState.Terminated
	switch {
	case ended != nil && ended.ExitCode != 0:
		return podProblem{reason: exit(ended), message: ended.Message, container: c.Name, severity: crashing}
	case waiting != nil && before != nil:
		return podProblem{reason: fmt.Sprintf("%s (%s)", waiting.Reason, exit(before)), message: before.Message, container: c.Name, previous: true, severity: crashing}
	case waiting != nil && (waiting.Reason == "ContainerCreating" || waiting.Reason == "PodInitializing"):
		return podProblem{reason: waiting.Reason, severity: starting}
	case waiting != nil:
		return podProblem{reason: waiting.Reason, message: waiting.Message, severity: stuck}
	case ended == nil && !c.Ready:
		return podProblem{reason: fmt.Sprintf("container %s is running but not ready", c.Name), container: c.Name, severity: stuck}
	}
	return podProblem{}
}
