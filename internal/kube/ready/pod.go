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
	// logTimeout keeps a node that does not answer from using up the time for events.
	logTimeout = 2 * time.Second
)

// podReport is what one pod tells about its workload's trouble.
type podReport struct {
	id  object.ID
	uid types.UID
	trouble
	log []string
}

type trouble struct {
	reason, message string
	// container is the one whose log explains it, if one has run.
	container string
	// previous is set where that container waits to be started again.
	previous bool
	// severity orders pods by how much they explain; a healthy one has none.
	severity int
}

const (
	starting = iota + 1
	stuck
	crashing
)

func reportPod(ctx context.Context, client *kube.Client, pod *corev1.Pod) podReport {
	r := podReport{id: object.ID{Kind: "Pod", Namespace: pod.Namespace, Name: pod.Name}, uid: pod.UID, trouble: troubleOf(pod)}
	if r.container == "" {
		return r
	}
	ctx, cancel := context.WithTimeout(ctx, logTimeout)
	defer cancel()
	log, err := client.Typed.CoreV1().Pods(pod.Namespace).GetLogs(pod.Name, &corev1.PodLogOptions{
		Container: r.container, Previous: r.previous, TailLines: new(int64(maxLogLines)), LimitBytes: new(int64(1 << 20)),
	}).DoRaw(ctx)
	if err == nil {
		r.log = slices.Collect(strings.Lines(string(log)))
	}
	return r
}

// worstPod returns the workload's pod that explains most, the newest of equals,
// or nil. A Pod is its own.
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
		return cmp.Or(cmp.Compare(troubleOf(&a).severity, troubleOf(&b).severity), a.CreationTimestamp.Compare(b.CreationTimestamp.Time))
	})
	// A Job's pod can be healthy and still be what everyone waits for.
	if troubleOf(&worst).severity == 0 && !id.IsJob() {
		return nil
	}
	return &worst
}

func crashed(pod *corev1.Pod) bool { return troubleOf(pod).severity == crashing }

func troubleOf(pod *corev1.Pod) trouble {
	var worst trouble
	for _, c := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		if t := containerTrouble(c); t.severity > worst.severity {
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
			return trouble{reason: c.Reason, message: c.Message, severity: stuck}
		}
	}
	switch {
	case pod.DeletionTimestamp != nil:
		return trouble{reason: "Terminating", severity: starting}
	case pod.Status.Phase == corev1.PodPending:
		return trouble{reason: "Pending", severity: starting}
	case pod.Status.Phase == corev1.PodFailed:
		return trouble{reason: "Failed", container: pod.Spec.Containers[0].Name, severity: crashing}
	}
	return trouble{reason: string(pod.Status.Phase), container: pod.Spec.Containers[0].Name}
}

func containerTrouble(c corev1.ContainerStatus) trouble {
	exit := func(end *corev1.ContainerStateTerminated) string {
		return fmt.Sprintf("%s, exit code %d", cmp.Or(end.Reason, "Error"), end.ExitCode)
	}
	waiting, ended, before := c.State.Waiting, c.State.Terminated, c.LastTerminationState.Terminated
	switch {
	case ended != nil && ended.ExitCode != 0:
		return trouble{reason: exit(ended), message: ended.Message, container: c.Name, severity: crashing}
	case waiting != nil && before != nil:
		return trouble{reason: fmt.Sprintf("%s (%s)", waiting.Reason, exit(before)), message: before.Message, container: c.Name, previous: true, severity: crashing}
	case waiting != nil && (waiting.Reason == "ContainerCreating" || waiting.Reason == "PodInitializing"):
		return trouble{reason: waiting.Reason, severity: starting}
	case waiting != nil:
		return trouble{reason: waiting.Reason, message: waiting.Message, severity: stuck}
	case ended == nil && !c.Ready:
		return trouble{reason: fmt.Sprintf("container %s is running but not ready", c.Name), container: c.Name, severity: stuck}
	}
	return trouble{}
}
