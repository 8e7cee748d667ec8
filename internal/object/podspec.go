package object

import "k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

// PodTemplate returns a workload's pod template, or a Pod itself. It is nil for other kinds.
func PodTemplate(workload *unstructured.Unstructured) map[string]any {
	keys := IDOf(workload).PodSpecKeys()
	if keys == nil {
		return nil
	}
	found, _, _ := unstructured.NestedFieldNoCopy(workload.Object, keys[:len(keys)-1]...)
	template, _ := found.(map[string]any)
	return template
}

// PodSpecKeys returns the path to a workload's pod spec, or nil for other kinds.
func (id ID) PodSpecKeys() []string {
	switch id.GroupKind().String() {
	case "Pod":
		return []string{"spec"}
	case "Deployment.apps", "StatefulSet.apps", "DaemonSet.apps", "ReplicaSet.apps", "ReplicationController", "Job.batch":
		return []string{"spec", "template", "spec"}
	case "CronJob.batch":
		return []string{"spec", "jobTemplate", "spec", "template", "spec"}
	default:
		return nil
	}
}
