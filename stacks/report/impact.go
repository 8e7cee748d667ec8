package report

// Impact is one consequence of a plan for a workload, or for a quota. A workload can have several.
type Impact struct {
	Type ImpactType `json:"type"`
	Object
	// Pods is the number of pods that it concerns.
	Pods   int    `json:"pods"`
	Reason string `json:"reason"`
}

// ImpactType is the kind of consequence. Later releases may add types.
type ImpactType string

const (
	// Restart is for a workload whose pods are replaced. A new workload is no restart.
	Restart ImpactType = "restart"
	// StaleConfig is for a workload whose pods keep the old content of a ConfigMap or a Secret that changes.
	StaleConfig ImpactType = "stale-config"
	// Downtime is for a workload that has no ready pod for a while.
	Downtime ImpactType = "downtime"
	// PodsRefused is for a workload whose pods admission will refuse.
	PodsRefused ImpactType = "pods-refused"
	// Quota is for pods that do not fit a ResourceQuota.
	Quota ImpactType = "quota"
)
