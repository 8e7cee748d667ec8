package localcluster

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
)

const (
	// AutopilotLabel on a namespace puts its workloads under the stand-in: "true" for creates and updates,
	// "create" for creates only.
	AutopilotLabel = "kdeploy.test/autopilot"

	// BurstingLabel set to "false" on such a namespace selects the rules of clusters without bursting.
	BurstingLabel = "kdeploy.test/bursting"
)

// InstallAutopilot installs a stand-in for the admission of GKE Autopilot, and returns once it is in effect.
// It follows Google's documentation and was never compared with GKE itself.
func (c *Cluster) InstallAutopilot(ctx context.Context) error {
	const create, update = admissionregistrationv1.Create, admissionregistrationv1.Update
	return c.installWebhooks(ctx, "autopilot",
		workloadWebhook("true", true, create, update), workloadWebhook("true", false, create, update),
		workloadWebhook("create", true, create), workloadWebhook("create", false, create))
}

func workloadWebhook(mode string, bursting bool, operations ...admissionregistrationv1.OperationType) webhook {
	class, operator := "fixed", metav1.LabelSelectorOpIn
	if bursting {
		class, operator = "bursting", metav1.LabelSelectorOpNotIn
	}
	hook := webhook{admit: func(workload *unstructured.Unstructured) error { return admitWorkload(workload, bursting) }}
	hook.Name = mode + "." + class + ".autopilot"
	hook.Rules = rules([]string{"", "apps", "batch"},
		[]string{"pods", "deployments", "statefulsets", "daemonsets", "jobs", "cronjobs"}, operations...)
	hook.NamespaceSelector = &metav1.LabelSelector{
		MatchLabels:      map[string]string{AutopilotLabel: mode},
		MatchExpressions: []metav1.LabelSelectorRequirement{{Key: BurstingLabel, Operator: operator, Values: []string{"false"}}},
	}
	return hook
}

func admitWorkload(workload *unstructured.Unstructured, bursting bool) error {
	path := podSpecPath(workload.GetKind())
	fields, _, err := unstructured.NestedMap(workload.Object, path...)
	if err != nil {
		return err
	}
	var pod corev1.PodSpec
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(fields, &pod); err != nil {
		return err
	}
	if err := checkAllowed(&pod); err != nil {
		return fmt.Errorf("GKE Warden rejected the request: %w", err)
	}

	declared := resourcesByContainer(&pod)
	adjustResources(&pod, workload.GetKind() == "DaemonSet", bursting)
	harden(&pod)
	if err := annotate(workload, declared, resourcesByContainer(&pod)); err != nil {
		return err
	}
	if fields, err = runtime.DefaultUnstructuredConverter.ToUnstructured(&pod); err != nil {
		return err
	}
	return unstructured.SetNestedMap(workload.Object, fields, path...)
}

func podSpecPath(kind string) []string {
	switch kind {
	case "Pod":
		return []string{"spec"}
	case "CronJob":
		return []string{"spec", "jobTemplate", "spec", "template", "spec"}
	default:
		return []string{"spec", "template", "spec"}
	}
}

func checkAllowed(pod *corev1.PodSpec) error {
	if pod.HostPID {
		return errors.New("hostPID is not allowed in Autopilot")
	}
	for _, container := range allContainers(pod) {
		if security := container.SecurityContext; security != nil && security.Privileged != nil && *security.Privileged {
			return fmt.Errorf("container %s is privileged, which is not allowed in Autopilot", container.Name)
		}
	}
	for _, volume := range pod.Volumes {
		if volume.HostPath != nil && !strings.HasPrefix(volume.HostPath.Path+"/", "/var/log/") {
			return fmt.Errorf("hostPath volume %s is outside /var/log, which is not allowed in Autopilot", volume.Name)
		}
	}
	return nil
}

func harden(pod *corev1.PodSpec) {
	if !slices.ContainsFunc(pod.Tolerations, func(t corev1.Toleration) bool { return t.Key == corev1.LabelArchStable }) {
		pod.Tolerations = append(pod.Tolerations, corev1.Toleration{
			Key: corev1.LabelArchStable, Operator: corev1.TolerationOpEqual, Value: "amd64", Effect: corev1.TaintEffectNoSchedule,
		})
	}
	if pod.SecurityContext == nil {
		pod.SecurityContext = &corev1.PodSecurityContext{}
	}
	if pod.SecurityContext.SeccompProfile == nil {
		pod.SecurityContext.SeccompProfile = &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault}
	}
	for _, container := range allContainers(pod) {
		if container.SecurityContext == nil {
			container.SecurityContext = &corev1.SecurityContext{}
		}
		if container.SecurityContext.Capabilities == nil {
			container.SecurityContext.Capabilities = &corev1.Capabilities{Drop: []corev1.Capability{"NET_RAW"}}
		}
	}
}

func annotate(workload *unstructured.Unstructured, declared, adjusted map[string]corev1.ResourceRequirements) error {
	const prefix = "autopilot.gke.io/"
	if !equality.Semantic.DeepEqual(declared, adjusted) {
		adjustment, err := json.Marshal(map[string]any{"input": declared, "output": adjusted, "modified": true})
		if err != nil {
			return err
		}
		if err := unstructured.SetNestedField(workload.Object, string(adjustment), "metadata", "annotations", prefix+"resource-adjustment"); err != nil {
			return err
		}
	}
	return unstructured.SetNestedField(workload.Object, "stand-in", "metadata", "annotations", prefix+"warden-version")
}

func resourcesByContainer(pod *corev1.PodSpec) map[string]corev1.ResourceRequirements {
	resources := map[string]corev1.ResourceRequirements{}
	for _, container := range allContainers(pod) {
		resources[container.Name] = *container.Resources.DeepCopy()
	}
	return resources
}

func allContainers(pod *corev1.PodSpec) []*corev1.Container {
	var all []*corev1.Container
	for _, containers := range [][]corev1.Container{pod.InitContainers, pod.Containers} {
		for i := range containers {
			all = append(all, &containers[i])
		}
	}
	return all
}
