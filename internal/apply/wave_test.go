package apply

import (
	"testing"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kdeploy/kdeploy/internal/object"
)

func TestAnObjectComesAfterWhatItRefersTo(t *testing.T) {
	waves := [][]string{
		{"Namespace", "CustomResourceDefinition.apiextensions.k8s.io"},
		{"ResourceQuota", "LimitRange"},
		{
			"ServiceAccount", "PersistentVolume", "StorageClass.storage.k8s.io", "IngressClass.networking.k8s.io",
			"PriorityClass.scheduling.k8s.io", "RuntimeClass.node.k8s.io", "ServiceCIDR.networking.k8s.io",
		},
		{"ConfigMap", "Secret", "Service", "PersistentVolumeClaim", "Role.rbac.authorization.k8s.io", "ClusterRole.rbac.authorization.k8s.io"},
		{"RoleBinding.rbac.authorization.k8s.io", "ClusterRoleBinding.rbac.authorization.k8s.io"},
		{"Pod", "ReplicationController", "Deployment.apps", "Job.batch", "HorizontalPodAutoscaler.autoscaling", "Ingress.networking.k8s.io"},
		{"MutatingWebhookConfiguration.admissionregistration.k8s.io", "APIService.apiregistration.k8s.io"},
		// The group decides, also where it ends in k8s.io or the kind has a built-in one's name.
		{"Certificate.cert-manager.io", "Gateway.gateway.networking.k8s.io", "RoleBinding.example.com", "Namespace.example.com"},
	}
	for want, kinds := range waves {
		for _, text := range kinds {
			kind := schema.ParseGroupKind(text)
			if got := WaveOf(object.ID{Group: kind.Group, Kind: kind.Kind}); got != Wave(want) {
				t.Errorf("%s is in wave %d, want %d", text, got, want)
			}
		}
	}
}
