package kube

import (
	"cmp"
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/kdeploy/kdeploy/internal/object"
)

// DryRunPodName is the name of every pod from PodOf, so that equal refusals have equal words.
const DryRunPodName = "kdeploy-dry-run"

// TemplateOf returns a workload's pod template, or a Pod's own metadata and spec.
func TemplateOf(workload *unstructured.Unstructured) (template corev1.PodTemplateSpec) {
	_ = runtime.DefaultUnstructuredConverter.FromUnstructured(object.PodTemplate(workload), &template) // it has been validated
	return template
}

// PodOf returns a pod like those that the workload's controller creates.
func PodOf(workload *unstructured.Unstructured) *corev1.Pod {
	template := TemplateOf(workload)
	// A policy may forbid pods without a controller.
	owner := metav1.OwnerReference{
		APIVersion: workload.GetAPIVersion(), Kind: workload.GetKind(), Name: workload.GetName(), UID: cmp.Or(workload.GetUID(), DryRunPodName), Controller: new(true),
	}
	switch owner.Kind {
	case "Deployment":
		owner.Kind = "ReplicaSet"
	case "CronJob":
		owner.Kind = "Job"
	}
	pod := &corev1.Pod{Spec: template.Spec, ObjectMeta: metav1.ObjectMeta{
		Name: DryRunPodName, Namespace: workload.GetNamespace(), Labels: template.Labels, Annotations: template.Annotations, OwnerReferences: []metav1.OwnerReference{owner},
	}}
	claims, _, _ := unstructured.NestedSlice(workload.Object, "spec", "volumeClaimTemplates")
	for _, claim := range claims {
		fields, _ := claim.(map[string]any)
		name, _, _ := unstructured.NestedString(fields, "metadata", "name")
		source := corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: name}}
		pod.Spec.Volumes = slices.DeleteFunc(pod.Spec.Volumes, func(volume corev1.Volume) bool { return volume.Name == name })
		pod.Spec.Volumes = append(pod.Spec.Volumes, corev1.Volume{Name: name, VolumeSource: source})
	}
	return pod
}

// DryRunPod returns a pod as admission would leave it.
func (c *Client) DryRunPod(ctx context.Context, pod *corev1.Pod) (*corev1.Pod, error) {
	return c.Typed.CoreV1().Pods(pod.Namespace).Create(ctx, pod, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}, FieldManager: Manager})
}
