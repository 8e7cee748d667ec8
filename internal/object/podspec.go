package object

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
