package apply

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/kdeploy/kdeploy/internal/kube"
	"github.com/kdeploy/kdeploy/internal/object"
)

// StuckPods ends the deadlock of a StatefulSet whose controller waits for a broken pod to become ready
// before it replaces that pod. It serves one wait.
type StuckPods struct {
	Client *kube.Client
	// OnDelete is told of each pod that it deletes, which it does once for each name.
	OnDelete func(set, pod object.ID)
	deleted  []object.ID
}

// Replace deletes an object's stuck pods, if it is a StatefulSet. It returns what the user must do in its place.
// Other failures are left for the next call.
func (s *StuckPods) Replace(ctx context.Context, live *unstructured.Unstructured) (advice string) {
	var set appsv1.StatefulSet
	id := object.IDOf(live)
	if !id.IsStatefulSet() || runtime.DefaultUnstructuredConverter.FromUnstructured(live.Object, &set) != nil ||
		set.Spec.UpdateStrategy.Type != appsv1.RollingUpdateStatefulSetStrategyType || set.Status.ObservedGeneration < set.Generation {
		return ""
	}
	pods, err := s.Client.Typed.CoreV1().Pods(set.Namespace).List(ctx, metav1.ListOptions{LabelSelector: metav1.FormatLabelSelector(set.Spec.Selector)})
	if err != nil {
		return ""
	}
	// The pods may be newer than live, and a pod of a revision that live does not know yet is not stuck.
	if now, _ := s.Client.Get(ctx, id, "v1", kube.Metadata); now == nil || now.GetGeneration() != set.Generation {
		return ""
	}
	for _, pod := range pods.Items {
		podID := object.ID{Kind: "Pod", Namespace: pod.Namespace, Name: pod.Name}
		if !isStuck(&set, &pod) || slices.Contains(s.deleted, podID) {
			continue
		}
		if err := s.Client.Delete(ctx, podID, pod.UID); apierrors.IsForbidden(err) {
			advice = fmt.Sprintf("%s has an earlier template and holds up the rollout; delete it, or allow kdeploy to delete pods", podID)
		} else if err == nil {
			s.deleted = append(s.deleted, podID)
			s.OnDelete(id, podID)
		}
	}
	return advice
}

func isStuck(set *appsv1.StatefulSet, pod *corev1.Pod) bool {
	revision := pod.Labels[appsv1.StatefulSetRevisionLabel]
	ordinal, _ := strconv.Atoi(strings.TrimPrefix(pod.Name, set.Name+"-")) // the controller has named it
	if rolling := set.Spec.UpdateStrategy.RollingUpdate; rolling != nil && rolling.Partition != nil {
		if set.Spec.Ordinals != nil {
			ordinal -= int(set.Spec.Ordinals.Start)
		}
		if ordinal < int(*rolling.Partition) {
			return false
		}
	}
	isReady := slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})
	if isReady || !metav1.IsControlledBy(pod, set) || pod.DeletionTimestamp != nil || revision == set.Status.UpdateRevision {
		return false
	}
	// A running pod of the revision that was rolled out last may only be slow, as a database is that recovers.
	return revision != set.Status.CurrentRevision || pod.Status.Phase == corev1.PodPending ||
		slices.ContainsFunc(pod.Status.ContainerStatuses, func(c corev1.ContainerStatus) bool { return c.State.Waiting != nil })
}
