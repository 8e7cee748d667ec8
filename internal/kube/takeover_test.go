package kube

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

func TestOnlyADeploymentToolTakesAnObjectOver(t *testing.T) {
	const replicas, release = `{"f:spec":{"f:replicas":{}}}`, `{"f:metadata":{"f:annotations":{"f:meta.helm.sh/release-name":{}}}}`
	for _, test := range []struct {
		manager, subresource, fields string
		takesOver                    bool
	}{
		{"helm", "", replicas, true},
		{"kustomize-controller", "", replicas, true},
		{"argocd-controller", "", replicas, true},
		{"terraform-provider-helm_v3", "", release, true},
		{"helm-controller", "status", `{"f:status":{}}`, false},
		{"kube-controller-manager", "", replicas, false},
		{"kubectl-edit", "", replicas, false},
		{Manager, "", release, false},
		{LeftByPrefix + "helm", "", release, false},
	} {
		live := &unstructured.Unstructured{}
		live.SetManagedFields([]metav1.ManagedFieldsEntry{{Manager: test.manager, Subresource: test.subresource, FieldsV1: metav1.NewFieldsV1(test.fields)}})
		if got := TakenOverBy(live); (got == test.manager) != test.takesOver {
			t.Errorf("%+v: got %q", test, got)
		}
	}
}
