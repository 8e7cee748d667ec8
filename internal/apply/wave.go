package apply

import (
	"slices"
	"strings"

	"k8s.io/client-go/kubernetes/scheme"

	"github.com/kdeploy/kdeploy/internal/object"
)

// Wave orders the objects of one source: each finds what it refers to in an earlier wave.
type Wave int

// The waves, in the order of up.
const (
	Definitions Wave = iota
	// Limits are quotas and LimitRanges, which apply only to what is written after them.
	Limits
	// Accounts come with classes and volumes: what settings such as a token Secret or a claim refer to.
	Accounts
	Settings
	// Bindings follow their roles, or only users who may bind any role could make them.
	Bindings
	Workloads
	// Webhooks and APIServices follow the workloads that serve them, and so cannot block those.
	Webhooks
	CustomResources
	waveCount
)

// WaveOf returns an object's wave.
func WaveOf(id object.ID) Wave {
	switch {
	case id.IsNamespace() || id.IsCRD():
		return Definitions
	case id.Group == "admissionregistration.k8s.io" || id.Group == "apiregistration.k8s.io":
		return Webhooks
	case !scheme.Scheme.IsGroupRegistered(id.Group):
		return CustomResources
	case id.Kind == "ResourceQuota" || id.Kind == "LimitRange":
		return Limits
	case strings.HasSuffix(id.Kind, "Class"),
		slices.Contains([]string{"ServiceAccount", "PersistentVolume", "CSIDriver", "ServiceCIDR", "PriorityLevelConfiguration"}, id.Kind):
		return Accounts
	case id.Kind == "RoleBinding" || id.Kind == "ClusterRoleBinding":
		return Bindings
	case slices.Contains([]string{"apps", "batch", "autoscaling"}, id.Group),
		slices.Contains([]string{"Pod", "ReplicationController", "Ingress"}, id.Kind):
		return Workloads
	default:
		return Settings
	}
}
